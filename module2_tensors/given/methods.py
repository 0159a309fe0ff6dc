"""Where each method of `Tensor` is written: as a plain function, whose first argument is a tensor.

Those files import `Tensor`, so each is loaded only when one of its methods is first used. That also
means that a half-written task breaks only the methods that stand on it.
"""

from collections.abc import Callable
from functools import cached_property, partialmethod, wraps
from importlib import import_module
from typing import Any

# These are both `x.name(...)` and `torch.name(x, ...)`.
FUNCTIONS = {
    "..recording": "detach",
    "..reduction_gradients": "clone",
    ".shapes": """diagonal flatten narrow permute reshape select squeeze t transpose unflatten
        unsqueeze""",
    ".joining": "chunk repeat_interleave split unbind",
    ".lookup": "argsort flip gather index_select nonzero scatter scatter_add sort topk",
    ".elementwise": """abs add addcdiv addcmul ceil clamp clip cos div erf exp floor floor_divide
        lerp log log10 log1p log2 maximum minimum mul neg pow reciprocal relu remainder round rsqrt
        sigmoid sign sin sqrt square sub tanh""",
    ".logic": """allclose bitwise_and bitwise_not bitwise_or bitwise_xor eq equal ge gt isclose
        isfinite isinf isnan le logical_and logical_not logical_or logical_xor lt masked_fill ne
        tril triu""",
    ".reductions": """all amax amin any argmax argmin cumprod cumsum logsumexp max mean min norm
        prod std sum var""",
    ".products": "bmm dot matmul mm mv outer",
    ".creation": "bernoulli multinomial",
}
ONLY_METHODS = {
    ".autograd": "backward requires_grad_",
    ".creation": "bernoulli_ new_empty new_full new_ones new_tensor new_zeros normal_ uniform_",
    ".conversion": "item numpy to tolist type type_as",
    ".shapes": "contiguous expand expand_as is_contiguous reshape_as size unfold view view_as",
    ".joining": "repeat",
    ".lookup": "scatter_ scatter_add_",
    ".mutation": "copy_ fill_ zero_",
}
# For each of these, `x.name_(...)` stores the result of `x.name(...)` in `x`.
IN_PLACE = """abs add addcdiv addcmul clamp div exp lerp log masked_fill mul neg pow relu sigmoid
    sqrt sub tanh tril triu"""

NUMPY_NAMES = {"axis": "dim", "keepdims": "keepdim"}


def with_numpy_names(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let a function take NumPy's `axis` and `keepdims` too, as PyTorch's do."""

    @wraps(function)
    def renaming(*args: Any, **options: Any) -> Any:
        return function(*args, **{NUMPY_NAMES.get(name, name): options[name] for name in options})

    return renaming


class Later:
    """A method that is a function in another file."""

    def __init__(self, file: str, name: str) -> None:
        self.file, self.name = file, name

    @cached_property
    def function(self) -> Any:
        function = getattr(import_module(self.file, __package__), self.name)
        return with_numpy_names(function) if self.file == ".reductions" else function

    def __get__(self, instance: object, owner: type) -> Any:
        return self.function.__get__(instance, owner)


def with_argument(file: str, name: str, argument: object) -> Any:
    """Return a method that is a function in another file, with its second argument filled in."""
    return partialmethod(Later(file, name), argument)


def operators(file: str, name: str) -> tuple[Any, Any, Any]:
    """Return the three methods behind one of Python's operators, as in `x - 2, 2 - x, x -= 2`."""
    method = Later(file, name)
    reflected = method if name in ("add", "mul") else lambda x, other: method.function(other, x)
    return method, reflected, with_argument(".mutation", "overwrite", name)


def with_methods(cls: Any) -> Any:
    """Give a class all the methods that are listed above."""
    for file, names in (*FUNCTIONS.items(), *ONLY_METHODS.items()):
        for name in names.split():
            setattr(cls, name, Later(file, name))
    for name in IN_PLACE.split():
        setattr(cls, f"{name}_", with_argument(".mutation", "overwrite", name))
    return cls
