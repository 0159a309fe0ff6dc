"""What the names `cuda` and `math` mean inside a kernel that is being checked."""

import dis
import math
import operator
from collections.abc import Callable
from functools import cache, partial
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import cuda

from bowdrill.course.manifest import PACKAGES
from bowdrill.kernelcheck.constants import worked_out_size
from bowdrill.kernelcheck.hardware import WARP
from bowdrill.kernelcheck.memory import Array, Memory, SharedMemory
from bowdrill.kernelcheck.report import KernelFault, Line
from bowdrill.kernelcheck.schedule import Schedule, kernel_frame

MOST_SHARED_BYTES = 48 * 1024
ATOMICS: dict[str, Any] = {"add": operator.add, "sub": operator.sub, "max": np.fmax, "min": np.fmin}
SHUFFLES = "shfl_sync", "shfl_up_sync", "shfl_down_sync", "shfl_xor_sync"


class Dim3(NamedTuple):
    x: int
    y: int
    z: int


class Cuda:
    """Stands in for the module `numba.cuda`, as the running thread sees it."""

    schedule: Schedule

    def __init__(self) -> None:
        self.shared = SimpleNamespace(array=self._shared_array)
        self.local = SimpleNamespace(array=self._local_array)
        self.atomic = SimpleNamespace(**{n: partial(self._atomic, f) for n, f in ATOMICS.items()})

    threadIdx = property(lambda self: Dim3(*self.schedule.thread.place))
    blockIdx = property(lambda self: Dim3(*self.schedule.thread.block))
    blockDim = property(lambda self: Dim3(*self.schedule.block))
    gridDim = property(lambda self: Dim3(*self.schedule.grid))
    laneid = property(lambda self: self.schedule.number % WARP)
    warpsize = WARP

    def grid(self, ndim: int) -> Any:
        (block, index), sizes = self.schedule.thread, self.schedule.block
        if ndim == 1:
            return block[0] * sizes[0] + index[0]
        return tuple(block[axis] * sizes[axis] + index[axis] for axis in range(ndim))

    def gridsize(self, ndim: int) -> Any:
        sizes = tuple(map(operator.mul, self.schedule.grid, self.schedule.block))
        return sizes[0] if ndim == 1 else sizes[:ndim]

    def syncthreads(self) -> None:
        self.schedule.barrier()

    def shfl_sync(self, mask: int, value: Any, lane: int) -> Any:
        return self._shuffle(mask, value, lane % WARP)

    def shfl_up_sync(self, mask: int, value: Any, delta: int) -> Any:
        return self._shuffle(mask, value, self.laneid - delta)

    def shfl_down_sync(self, mask: int, value: Any, delta: int) -> Any:
        return self._shuffle(mask, value, self.laneid + delta)

    def shfl_xor_sync(self, mask: int, value: Any, bits: int) -> Any:
        return self._shuffle(mask, value, self.laneid ^ bits)

    def _shuffle(self, mask: int, value: Any, source: int) -> Any:
        """A lane that asks beyond the ends of the warp gets its own value."""
        if isinstance(value, bool | np.bool_) or not isinstance(value, int | float | np.number):
            problem = f"a shuffle moves one number, and not a {type(value).__name__}"
            raise KernelFault("compile", problem, self.schedule.event("tries to"))
        lane = int(source) if 0 <= source < WARP else self.laneid
        return self.schedule.shuffle(int(mask), value, lane)

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        return a * b + c

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the kernel checker has no cuda.{name}; docs/cuda.md lists its names")

    def _atomic(self, combine: Callable[..., Any], array: Array, index: Any, value: Any) -> Any:
        if array.dtype.itemsize < 4:
            problem = f"a GPU has no atomics on {array.dtype}"
            raise KernelFault("compile", problem, self.schedule.event("uses one"))
        return array._update(index, lambda old: combine(old, array.dtype.type(value)))

    def _local_array(self, shape: Any, dtype: Any) -> Array:
        return self._declare(Memory, shape, dtype)

    def _shared_array(self, shape: Any, dtype: Any) -> Array:
        frame, arrays = kernel_frame(), self.schedule.shared
        site = frame.f_code, frame.f_lasti
        if site not in arrays:
            arrays[site] = self._declare(SharedMemory, shape, dtype)
            size = sum(array.size * array.dtype.itemsize for array in arrays.values())
            if size > MOST_SHARED_BYTES:
                problem = f"a block may have {MOST_SHARED_BYTES} bytes of shared arrays, not {size}"
                raise KernelFault("launch", problem, self.schedule.event("asks for them"))
        return arrays[site]

    def _declare(self, kind: type[Memory], shape: Any, dtype: Any) -> Array:
        frame = kernel_frame()
        if self.schedule.meter and (size := worked_out_size(frame.f_code, frame.f_lasti)):
            problem = f"a GPU needs a constant for an array's size, and `{size}` is not one"
            advice = "Work it out outside the kernel, and give it a name."
            raise KernelFault("compile", problem, self.schedule.event("uses it"), advice=advice)
        target = self.schedule.event("").line.text.partition("=")[0].strip()
        data = np.empty(shape, getattr(dtype, "name", dtype))  # Numba's types have NumPy's names.
        return Array(kind(target if target.isidentifier() else "array", data, self.schedule))


CUDA = Cuda()

# A GPU gives an infinity or a NaN where `math` would raise, and keeps a float32 a float32.
_AS_NUMPY = ["exp", "expm1", "log", "log1p", "log2", "sqrt", "sin", "cos", "tanh", "floor", "ceil"]
_AS_NUMPY += ["log10", "fmod"]
MATH = SimpleNamespace(**vars(math) | {n: getattr(np, n) for n in _AS_NUMPY} | {"pow": np.power})

_STAND_INS = [
    (cuda, CUDA),
    (math, MATH),
    *((getattr(math, name), getattr(MATH, name)) for name in (*_AS_NUMPY, "pow")),
    *(
        (getattr(cuda, name, cuda), getattr(CUDA, name))
        for name in ("grid", "gridsize", "syncthreads", "shared", "local", "atomic", *SHUFFLES)
    ),
]


@cache
def checked_copy(function: Any) -> Callable[..., Any]:
    """Return a kernel or device function that runs the same code, on the checker's names."""
    from module0_operators.given.rebind import rebind

    _refuse_imports(function.py_func.__code__)
    return rebind(function.py_func, _stand_in)


def _refuse_imports(code: CodeType) -> None:
    for step in dis.get_instructions(code):
        if step.opname == "IMPORT_NAME" and step.positions:
            line = Line(code.co_filename, step.positions.lineno or code.co_firstlineno)
            problem = f"a GPU cannot `import`, as {line} does"
            raise KernelFault("compile", problem, advice="Move that line to the top of the file.")


def _stand_in(value: Any) -> Any:
    if getattr(value, "is_wide_load", None) is True:
        return Array._load_four
    if hasattr(value, "py_func"):
        return checked_copy(value)
    if isinstance(value, FunctionType):
        return partial(_refuse, value.__name__)
    if isinstance(value, ModuleType) and (value is numba or value.__name__.startswith(PACKAGES)):
        return _Module(value)
    return next((ours for real, ours in _STAND_INS if value is real), value)


class _Module:
    """A module through which a kernel may reach `cuda`, or a device function."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return _stand_in(getattr(self._module, name))


def _refuse(name: str, *arguments: Any, **keywords: Any) -> None:
    problem = f"{name} is a plain Python function, which a GPU cannot run"
    advice = "Decorate it with @cuda.jit(device=True)."
    raise KernelFault("compile", problem, CUDA.schedule.event("calls it"), advice=advice)
