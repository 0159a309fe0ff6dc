"""What a generated GPU matmul is written with: its factors, its tiles, and the names in its C.

A block of 256 threads works out TILE x TILE results, from row `top` and column `side`. It goes
along the inner axis, whose length is `inner`, DEPTH at a time. These exist in the C:

    Stored                 the type of a factor's elements
    Run, RUN               16 bytes of them, as `run.at[0]` to `run.at[RUN - 1]`
    Strip, STRIP           the same, but no longer than EACH
    Index                  a whole number that can hold any index
    left_held, right_held  a Run each, in registers
    sums[EACH * EACH]      this thread's results, which begin at 0
    AS(Run, place)         a whole Run, or any other type, that begins at an element's place
    REPEAT(n, times)       a loop that is written out in full, so that arrays stay in registers

A tile has TILE x DEPTH elements, which is just one Run for each thread. The indices along the
batch's axes exist already.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from module0_operators.given.dtypes import DType
from module2_tensors.given.long_sums import LONGEST_SUM, is_too_long
from module3_fast.given.gpu_text import THREADS, count, element
from module3_fast.given.loops import Axes, Product, Sizes
from module3_fast.given.nest import Nest
from module3_fast.merge_axes import merge_axes
from module3_fast.render_c import unravel

RUN_BYTES = 16  # The most that a thread can load in one instruction.
DEFINITIONS = """\
#define AS(Type, place) (*(Type *)&(place))
#define REPEAT(n, times) _Pragma("unroll") for (int n = 0; n < (times); n++)
typedef {dtype} Stored;
enum {{ EACH = {each}, TILE = 16 * EACH, RUN = {run}, STRIP = {strip}, DEPTH = {depth} }};
typedef struct __align__(16) {{ Stored at[RUN]; }} Run;
typedef struct __align__({strip_bytes}) {{ Stored at[STRIP]; }} Strip;"""


class Factor(NamedTuple):
    """The left or the right factor. Its `outer` axes are the rows, or else the columns."""

    name: str  # "left" or "right".
    first: str  # "top" or "side": the block's first row or column.
    outer: list[int]
    inner: list[int]
    element: str  # Its place in global memory, once the indices along those axes exist.
    runs_along_depth: bool  # Whether neighbours in memory differ in depth, or else in `outer`.
    is_wide: bool  # Whether a Run that begins at a multiple of RUN can be loaded in one piece.
    is_tile_depth_last: bool  # Whether neighbours in its tile differ in depth.

    def tile(self, buffer: str, along: str, depth: str) -> str:
        """Return a place in one of its two shared tiles, which are buffers 0 and 1."""
        first, last = (along, depth) if self.is_tile_depth_last else (depth, along)
        return f"{self.name}_tile[{buffer}][{first}][{last}]"

    def word(self, buffer: str, along: str, number: str) -> str:
        """Return 32 bits of a tile, counted along the depth: two halves, or one float32."""
        low, high = (self.tile(buffer, along, f"({number}) * RUN / 4{n}") for n in ("", " + 1"))
        if self.is_tile_depth_last:
            return f"for_tensor_cores(AS(unsigned, {low}))"
        return f"WORD_OF({low}, {high})"


class Multiplier(NamedTuple):
    """One way to multiply two tiles."""

    lines: list[str]  # Add the product of the tiles in the buffer `now` to `sums`.
    row: str  # Where `sums[n]` lies among the block's results, from `n` and `threadIdx.x`.
    column: str


class Tiling(NamedTuple):
    """A matmul nest, ready to be rendered. Its factors are its last two operands."""

    nest: Nest
    axes: Axes
    left: Factor
    right: Factor
    each: int
    on_tensor_cores: bool

    @property
    def sizes(self) -> Sizes:
        return Sizes(*(math.prod(self.nest.shape[axis] for axis in group) for group in self.axes))

    @property
    def blocks(self) -> int:
        return blocks_for(self.sizes, self.each)

    @property
    def dtype(self) -> DType:
        return DType(self.nest.factors[0].dtype)

    @property
    def depth(self) -> int:
        return THREADS * RUN_BYTES // self.dtype.itemsize // (16 * self.each)


def blocks_for(sizes: Sizes, each: int) -> int:
    return (
        sizes.batch * math.ceil(sizes.rows / (16 * each)) * math.ceil(sizes.columns / (16 * each))
    )


def _factor(nest: Nest, side: int, axes: Axes, on_tensor_cores: bool) -> Factor:
    name, first, outer = [("left", "top", axes.rows), ("right", "side", axes.columns)][side]
    number = len(nest.operands) - 2 + side
    operand = nest.operands[number]
    strides, run = operand.layout.strides, RUN_BYTES // operand.itemsize

    def last_step(group: list[int]) -> float:
        return strides[group[-1]] or math.inf if group else math.inf

    along_depth = last_step(axes.inner) < last_step(outer)
    is_wide = last_step(running := axes.inner if along_depth else outer) == 1
    if is_wide:
        others = [stride for axis, stride in enumerate(strides) if axis != running[-1]]
        is_whole = all(n % run == 0 for n in [nest.shape[running[-1]], *others])
        is_wide = is_whole and operand.address % RUN_BYTES == 0
    place, depth_last = element(nest, number), along_depth and on_tensor_cores
    return Factor(name, first, outer, axes.inner, place, along_depth, is_wide, depth_last)


def tiled(nest: Nest, each: int, on_tensor_cores: bool = False) -> Tiling:
    """Return the tiling in which each thread has `each` x `each` sums: 2, 4 or 8."""
    nest = replace(nest, operands=nest.operands + nest.factors)
    nest = nest.with_layouts(merge_axes(nest.layouts))
    axes = Product(nest.layouts[0], *nest.layouts[-2:]).axes()
    left, right = (_factor(nest, side, axes, on_tensor_cores) for side in (0, 1))
    return Tiling(nest, axes, left, right, each, on_tensor_cores)


def definitions(tiling: Tiling) -> list[str]:
    dtype, each = tiling.dtype, tiling.each
    run = RUN_BYTES // dtype.itemsize
    strip = min(run, each)
    sizes = {"run": run, "strip": strip, "strip_bytes": strip * dtype.itemsize}
    return DEFINITIONS.format(dtype=dtype, each=each, depth=tiling.depth, **sizes).splitlines()


def _declared(factor: Factor, tiling: Tiling) -> str:
    """The padding keeps each Run aligned, and spreads a tile's rows over the banks."""
    if factor.is_tile_depth_last:
        shape = "[TILE][DEPTH + RUN]"
    else:
        shape = "[DEPTH][TILE + 8]" if tiling.on_tensor_cores else "[DEPTH][TILE + RUN]"
    return f"__shared__ __align__(16) Stored {factor.name}_tile[2]{shape};"


def opening(tiling: Tiling) -> list[str]:
    """Return the lines with which a kernel begins."""
    _, rows, inner, columns = map(count, tiling.axes)
    return [
        *(_declared(factor, tiling) for factor in (tiling.left, tiling.right)),
        f"Index down = ({rows} + TILE - 1) / TILE, across = ({columns} + TILE - 1) / TILE;",
        f"Index block = blockIdx.x, matrix = block / across / down, inner = {inner};",
        "Index top = block / across % down * TILE, side = block % across * TILE;",
        *unravel("matrix", tiling.axes.batch),
        "Run left_held, right_held;",
        f"{tiling.dtype.arithmetic} sums[EACH * EACH] = {{0}};",
    ]


def without_drift(tiling: Tiling, step: list[str]) -> tuple[list[str], list[str], list[str]]:
    """Return lines for before the loop, for each step, and for after it.

    A long sum is moved into a second total now and then. `volatile` keeps those totals out of the
    registers.
    """
    length, dtype = tiling.sizes.inner, tiling.dtype.arithmetic
    if not is_too_long(length, dtype):
        return [], step, []
    total = dtype.accumulator if is_too_long(length // LONGEST_SUM, dtype) else dtype
    carry = [
        f"if (++steps % ({LONGEST_SUM} / DEPTH) == 0)",
        "    REPEAT(n, EACH * EACH) { totals[n] = totals[n] + sums[n]; sums[n] = 0; }",
    ]
    before = [f"volatile {total} totals[EACH * EACH] = {{0}};", "int steps = 0;"]
    return before, step + carry, ["REPEAT(n, EACH * EACH) sums[n] += totals[n];"]
