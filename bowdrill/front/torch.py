"""What `import bowdrill as torch` offers: the framework's parts, under PyTorch's names.

`bowdrill/__init__.py` chooses the tree first, and then looks names up here. Editors and type
checkers read `bowdrill/__init__.pyi` instead, which is generated from this table.
"""

import math
from collections.abc import Callable
from importlib import import_module
from typing import Any

from bowdrill.front import PARTS, limits, modules
from bowdrill.front.refusals import Refused, refusal
from module0_operators.given.dtypes import DType
from module2_tensors.given import joining
from module2_tensors.given.later import File, with_numpy_names
from module2_tensors.given.methods import AlsoFunctions
from module2_tensors.given.tensor import Device, Size, Tensor

for method in "softmax", "log_softmax":  # Module 2 may not import these from module 4.
    setattr(AlsoFunctions, method, getattr(File("module4_nn.given.layers.activations"), method))
for method in "to_sparse", "to_sparse_csr", "cfloat", "cdouble":
    setattr(Tensor, method, Refused(f"Tensor.{method}"))
if modules.is_present(3):  # Until then, tensors run on the plain Python back end.
    import_module("module3_fast.given.devices").install()

# `torch.name(input, ...)` is `input.name(...)`.
METHODS = [name for name in vars(AlsoFunctions) if not name.startswith("_")]
METHODS += "is_floating_point", "numel"
# Each file is loaded on first use, so that unfinished work in it does not get in the way.
FILES = {
    "module2_tensors.given.creation": """arange as_tensor empty empty_like eye FloatTensor
        BoolTensor ByteTensor DoubleTensor IntTensor logspace randint_like from_numpy full full_like
        linspace LongTensor normal ones ones_like rand rand_like randint randn randn_like
        randperm tensor zeros zeros_like""",
    "module2_tensors.given.randomness": """default_generator Generator get_rng_state initial_seed
        manual_seed set_rng_state""",
    "module2_tensors.given.arranging": "broadcast_tensors column_stack hstack meshgrid vstack",
    "module2_tensors.given.linalg": "cdist tensordot",
    "module2_tensors.given.reductions": "std_mean var_mean",
    "module2_tensors.given.shapes": "channels_last contiguous_format preserve_format",
    "module2_tensors.given.selecting": "bucketize searchsorted",
    "module2_tensors.given.autograd": """enable_grad inference_mode is_grad_enabled no_grad
        set_grad_enabled""",
    "module2_tensors.given.launching": "launch",
    "module2_tensors.given.logic": "where",
    "module2_tensors.given.opaque": "Opaque",
    "module2_tensors.given.precision": "is_autocast_enabled set_float32_matmul_precision",
    "module2_tensors.given.products": "einsum",
    "module3_fast.given.devices": "jit",
    "module4_nn.given.amp": "autocast GradScaler",
    "module4_nn.given.checkpoints": "load save",
    "module4_nn.given.compiling": "compile",
    "bowdrill.front.settings": """get_default_dtype get_num_threads set_default_dtype
        set_num_threads""",
    "bowdrill.front.explaining": "explain",
}
TORCHSCRIPT = "export", "load", "save", "script", "trace"
LATER = {name: file for file, names in FILES.items() for name in names.split()}


def _as_function(name: str) -> Callable[..., Any]:
    def function(input: Tensor, *args: Any, **options: Any) -> Any:
        if not isinstance(input, Tensor):
            raise TypeError(f"{name}: expected a tensor, got {type(input).__name__}")
        return getattr(input, name)(*args, **options)

    function.__name__ = function.__qualname__ = name
    return function


def pow(input: Tensor | float, exponent: Tensor | float) -> Tensor:
    """Return `input ** exponent`, of which at least one is a tensor."""
    if not isinstance(power := input**exponent, Tensor):
        raise TypeError("pow: expected a tensor, got two numbers")
    return power


def is_tensor(obj: object) -> bool:
    """Return whether something is a tensor."""
    return isinstance(obj, Tensor)


NAMES: dict[str, Any] = {
    **{name: _as_function(name) for name in METHODS},
    **{dtype.value: dtype for dtype in DType},
    **{"int": DType.int32, "long": DType.int64},
    **{"half": DType.float16, "float": DType.float32, "double": DType.float64},
    **{"Tensor": Tensor, "Size": Size, "device": Device, "dtype": DType},
    **{"e": math.e, "pi": math.pi, "inf": math.inf, "nan": math.nan},
    **{"finfo": limits.finfo, "iinfo": limits.iinfo, "pow": pow, "is_tensor": is_tensor},
    **dict.fromkeys(("cat", "concat", "concatenate"), with_numpy_names(joining.cat)),
    "stack": with_numpy_names(joining.stack),
}


def look_up(name: str) -> Any:
    if name in NAMES:
        return NAMES[name]
    if name in LATER:
        found = getattr(import_module(LATER[name]), name)
        if name == "jit":
            vars(found).update({x: Refused(f"torch.jit.{x}") for x in TORCHSCRIPT})
        return found
    if name in PARTS:
        return import_module(f"bowdrill.{name}")
    raise AttributeError(refusal(f"torch.{name}"))
