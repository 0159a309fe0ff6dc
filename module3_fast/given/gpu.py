"""What the CUDA tasks share.

Where Numba's manual writes `kernel[grid, block](*arguments)`, these tasks write
`launch(kernel, grid, block, *arguments)`. On a GPU that does the same. On a laptop, `launch` is
the kernel checker's, which runs the same kernel and explains its faults.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import cuda

from module3_fast.given.source import define

Launch = Callable[..., None]
Kernel = Any  # A function under @cuda.jit.
DeviceFunction = Any  # A function under @cuda.jit(device=True), which kernels may call.
Number = Any  # A NumPy scalar type, such as np.float32: `number(0)` is a zero of that type.

THREADS = 256  # In a block, unless a task says otherwise.
WARP = 32  # Threads that run each instruction together. Each is one of its *lanes*.
WARPS, EVERY_LANE = THREADS // WARP, 0xFFFFFFFF


def blocks_for(size: int, each: int) -> int:
    """Return how many blocks cover `size` items, if each takes `each` and the last may be short."""
    return (size + each - 1) // each


def device_function(parameters: str, lines: list[str], scope: dict[str, Any]) -> DeviceFunction:
    source = "\n    ".join([f"def generated({parameters}):", *lines])
    return cuda.jit(device=True)(define("generated", source, scope))


@cache
def for_each_view(function: DeviceFunction, count: int) -> DeviceFunction:
    """Return `each(views, x)`, which gives the tuple of `function(view, x)` for `count` views.

    A kernel cannot loop over views whose dtypes differ, so this writes the loop out in full.
    """
    calls = "".join(f"function(views[{n}], x), " for n in range(count))
    return device_function("views, x", [f"return ({calls})"], {"function": function})
