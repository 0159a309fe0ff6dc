"""In which precision operations work: halves inside one operation, `autocast`, and TF32."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, cast

from module0_operators.given.dtypes import DType
from module2_tensors.given import compute
from module2_tensors.given.tensor import Tensor

Function = TypeVar("Function", bound=Callable[..., Any])


class Autocasting(threading.local):
    """The half dtype in which products are made, on each kind of device where that is on."""

    def __init__(self) -> None:
        self.cpu: DType | None = None
        self.gpu: DType | None = None
        self._before: list[tuple[DType | None, DType | None]] = []

    def begin(self, cpu: DType | None, gpu: DType | None) -> None:
        self._before.append((self.cpu, self.gpu))
        self.cpu, self.gpu = cpu, gpu

    def end(self) -> None:
        self.cpu, self.gpu = self._before.pop()

    def dtype_for(self, device: str) -> DType | None:
        return self.cpu if device == "cpu" else self.gpu


@dataclass
class Matmuls:
    """Whether a GPU may round float32 factors to 10 bits of fraction, to use its tensor cores."""

    allow_tf32: bool = False


autocasting, matmuls = Autocasting(), Matmuls()


def settings() -> tuple[object, ...]:
    """Return all that is set here, on which a step's kernels may depend."""
    return autocasting.cpu, autocasting.gpu, matmuls.allow_tf32


def set_float32_matmul_precision(precision: str) -> None:
    """Allow TF32 on a GPU by "high" or "medium", or forbid it by "highest"."""
    if precision not in ("highest", "high", "medium"):
        raise ValueError(f"the precision is highest, high or medium, and not {precision!r}")
    matmuls.allow_tf32 = precision != "highest"


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Return whether products on this kind of device are being made in a half dtype."""
    return autocasting.dtype_for(device_type) is not None


def _under_autocast(choose: Callable[[str, DType], DType | None]) -> Callable[[Function], Function]:
    """Make a decorator, by which floats other than float64 come in as `choose(device, half)`."""

    def converted(x: Any) -> Any:
        if isinstance(x, list | tuple) and any(isinstance(item, Tensor) for item in x):
            return [converted(item) for item in x]
        if not isinstance(x, Tensor) or x.dtype.arithmetic is not DType.float32:
            return x
        half = autocasting.dtype_for(x.storage.device)
        return x.to(half and choose(x.storage.device, half))

    def decorate(function: Function) -> Function:
        @wraps(function)
        def casting(*args: Any, **options: Any) -> Any:
            if not (autocasting.cpu or autocasting.gpu):
                return function(*args, **options)
            args, options = (*map(converted, args),), {k: converted(x) for k, x in options.items()}
            autocasting.begin(None, None)
            try:
                return function(*args, **options)
            finally:
                autocasting.end()

        return cast(Function, casting)

    return decorate


# PyTorch's three lists: products, losses, and sums and powers.
autocast_to_half = _under_autocast(lambda device, half: half)
autocast_to_float32 = _under_autocast(lambda device, half: DType.float32)
autocast_to_float32_on_gpus = _under_autocast(
    lambda device, half: None if device == "cpu" else DType.float32
)


def is_half(x: object) -> bool:
    return isinstance(x, Tensor) and x.storage.dtype.is_half


def widened(x: Any) -> Any:
    """Return a half-precision tensor as float32, and anything else as it is."""
    return x.float() if is_half(x) else x


def in_float32(function: Function) -> Function:
    """Let a function work on float32 copies of half tensors, and round only its result.

    The mean of 70,000 ones is 1, although their sum is too large for a float16.
    """

    @wraps(function)
    def wide_function(*args: Any, **options: Any) -> Any:
        given = *args, *options.values()
        if not any(map(is_half, given)):
            return function(*args, **options)
        out = function(*map(widened, args), **{name: widened(x) for name, x in options.items()})
        if out.dtype is not DType.float32 or any(isinstance(x, DType) for x in given):
            return out
        return out.to(compute.result_dtype(*(x for x in given if isinstance(x, Tensor))))

    return cast(Function, wide_function)
