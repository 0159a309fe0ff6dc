"""What `import bowdrill as torch` offers: the framework's parts, under PyTorch's names.

`bowdrill/__init__.py` chooses the tree first, and then looks names up here.
"""

import math
from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np

from bowdrill import course
from module0_operators.given.dtypes import DType
from module2_tensors.given import (
    autograd,
    creation,
    distributions,
    joining,
    logic,
    products,
    randomness,
)
from module2_tensors.given.later import from_module4, with_numpy_names
from module2_tensors.given.tensor import Device, Size, Tensor

# `torch.name(input, ...)` is `input.name(...)`.
METHODS = """
    abs add addcdiv addcmul all allclose amax amin any argmax argmin argsort bernoulli bmm ceil
    chunk clamp clip clone cos cumprod cumsum detach diagonal div dot eq equal erf exp flatten flip
    floor floor_divide gather ge gt index_select is_floating_point isclose isfinite isinf isnan le
    lerp log log10 log1p log2 log_softmax logical_and logical_not logical_or logical_xor logsumexp
    lt masked_fill matmul max maximum mean min minimum mm mul multinomial mv narrow ne neg nonzero
    norm numel outer permute prod reciprocal relu remainder repeat_interleave reshape round rsqrt
    scatter scatter_add select sigmoid sign sin softmax sort split sqrt square squeeze std sub
    sum t tanh topk transpose tril triu unbind unflatten unsqueeze var
"""
FUNCTIONS = {
    creation: "tensor as_tensor from_numpy full zeros ones empty arange linspace eye "
    "full_like zeros_like ones_like empty_like FloatTensor LongTensor",
    distributions: "rand randn randint randperm normal rand_like randn_like",
    randomness: "Generator default_generator manual_seed",
    autograd: "no_grad enable_grad inference_mode set_grad_enabled is_grad_enabled",
    logic: "where",
    products: "einsum",
}
# Loaded on first use, so that unfinished work in a later module does not get in the way.
LATER = {
    "jit": "module3_kernels.given.api",
    "explain": "bowdrill.explaining",
    "save": "module4_nn.given.checkpoints",
    "load": "module4_nn.given.checkpoints",
}


def _as_function(name: str) -> Callable[..., Any]:
    def function(input: Tensor, *args: Any, **options: Any) -> Any:
        if not isinstance(input, Tensor):
            raise TypeError(f"{name}: expected a tensor, got {type(input).__name__}")
        return getattr(input, name)(*args, **options)

    function.__name__ = function.__qualname__ = name
    return function


def _from_softmax_task(name: str, x: Tensor, dim: int) -> Tensor:
    return getattr(import_module("module4_nn.softmax"), name)(x, dim)


NAMES: dict[str, Any] = {
    **{name: _as_function(name) for name in METHODS.split()},
    **{name: getattr(file, name) for file, names in FUNCTIONS.items() for name in names.split()},
    **{dtype.value: dtype for dtype in DType},
    **{"long": DType.int64, "float": DType.float32, "double": DType.float64, "dtype": DType},
    **{"Tensor": Tensor, "Size": Size, "device": Device},
    **{"pi": math.pi, "inf": math.inf, "nan": math.nan, "finfo": np.finfo},
    **dict.fromkeys(("cat", "concat", "concatenate"), with_numpy_names(joining.cat)),
    "stack": with_numpy_names(joining.stack),
    "pow": lambda input, exponent: input**exponent,
    "backends": SimpleNamespace(mps=SimpleNamespace(is_available=lambda: False)),
    "is_tensor": lambda obj: isinstance(obj, Tensor),
}


def __getattr__(name: str) -> Any:
    if name in LATER:
        return getattr(import_module(LATER[name]), name)
    if name not in NAMES:
        raise AttributeError(f"torch.{name} is not supported; docs/pytorch.md lists what is")
    return NAMES[name]


from_module4.update({n: partial(_from_softmax_task, n) for n in ("softmax", "log_softmax")})
if course.is_released(3):  # Until then, tensors run on the plain Python back end.
    import_module("module3_kernels.given.devices").install()
