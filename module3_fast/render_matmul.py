"""The matmul that `jit` writes for a GPU, in parts: load, multiply, and finish.

It must take a convolution's windows where they lie, and end with whatever was fused into it, so it
is generated. Each function here returns lines of C. Only `multiply` knows how products are made,
so tensor cores can take its place later, and the other parts stay as they are.

Read `given/gpu_tiles.py` first: it lists the names that your C may use. Put each part's own
variables inside braces, since a part may appear twice in one kernel.
"""

from module3_fast.given.gpu_text import THREADS, count
from module3_fast.given.gpu_tiles import Factor, Multiplier, Tiling
from module3_fast.given.source import indented
from module3_fast.render_c import statements, unravel


def position(factor: Factor, n: str) -> str:
    """Declare `along` and `depth`: where in a tile this thread's `held.at[n]` belongs.

    Count through the tile in the direction of the factor's memory. If the factor `is_wide`, each
    thread has RUN neighbours. If not, it is neighbouring threads that have neighbours, for each n.
    The text `n` may be any expression.
    """
    raise NotImplementedError("position")


def fetch(factor: Factor, start: str) -> list[str]:
    """Load this thread's share of the tile that begins at depth `start` into `{name}_held`.

    Beyond the factor's edges, read nothing and hold 0. A wide Run never crosses an edge, and must
    be loaded in one piece. `unravel` makes the indices that `factor.element` needs.
    """
    raise NotImplementedError("fetch")


def stash(factor: Factor, buffer: str) -> list[str]:
    """Store `{name}_held` in a tile: in one piece, if its elements are neighbours there too."""
    raise NotImplementedError("stash")


def multiply(tiling: Tiling) -> Multiplier:
    """Return the plain way to multiply tiles, in which each thread has EACH rows and EACH columns.

    At each depth, read those from the tiles a Strip at a time, with no bank conflict, and make all
    EACH x EACH products from registers. Nothing is fused unless you ask: use `fmaf(a, b, sum)`, or
    `fma` if `tiling.dtype` is float64. Which results a thread has is your choice.
    """

    raise NotImplementedError("multiply")


def main_loop(tiling: Tiling, step: list[str]) -> list[str]:
    """Go along the whole inner axis, and run `step` on each pair of tiles, in the buffer `now`.

    The next pair must be on its way from memory while `step` runs, and there may be only one
    `__syncthreads()` for each pair. Declare `now` yourself.
    """
    raise NotImplementedError("main_loop")


def finish(tiling: Tiling, multiplier: Multiplier) -> list[str]:
    """Run the nest's `statements` on each of this thread's sums that lies inside the result.

    They read it from a variable `product`, of the dtype of the nest's operand 0.
    """
    raise NotImplementedError("finish")
