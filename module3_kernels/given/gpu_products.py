"""A matmul nest on a GPU: tiles in shared memory, sums in registers, then the nest's statements.

A block's 16 x 16 threads each keep `each` x `each` sums. Those lie in runs of four, so that one
wide load from shared memory can fetch a run. Rows, columns and the inner axis may each be several
axes with any strides, so a convolution's windows are read where they lie.
"""

import math
from dataclasses import replace

from module0_operators.given.expression import constant, expr
from module2_tensors.given.geometry import span
from module3_kernels.given.gpu_text import count, element
from module3_kernels.given.graph import input_number
from module3_kernels.given.kernel import restricted
from module3_kernels.given.nest import Nest
from module3_kernels.given.tables import Product
from module3_kernels.merge_axes import merge_axes
from module3_kernels.render_c import statements, unravel

BUSY = 128  # About how many blocks it takes to fill a GPU.
SCRATCH = 1 << 16  # The most results that a product may have and be split along its inner axis.

MATMUL = """\
enum {{ EACH = {each}, TILE = 16 * EACH, RUN = EACH < 4 ? EACH : 4 }};
__shared__ __align__(16) {dtype} a[16][TILE + 4], b[16][TILE + 4];
int64 rows = {rows}, inner = {inner}, columns = {columns};
unsigned down = (rows + TILE - 1) / TILE, across = (columns + TILE - 1) / TILE;
int64 top = blockIdx.x / across % down * (int64)TILE, side = blockIdx.x % across * (int64)TILE;
int64 matrix = blockIdx.x / across / down; {at_matrix}
int x = threadIdx.x % 16 * RUN, y = threadIdx.x / 16 * RUN;
{dtype} sums[EACH][EACH] = {{0}};
#define REPEAT(i, times) _Pragma("unroll") for (int i = 0; i < times; i++)
#define SPOT(first, i) (first + i / 4 * 64 + i % 4)
for (int64 done = 16 * blockIdx.y; done < inner; done += 16 * gridDim.y) {{
    REPEAT(turn, EACH) {{ int e = 256 * turn + threadIdx.x, {walk[0]};
        int64 row = top + t, k = done + d; {at_row} {at_k}
        a[d][t] = row < rows && k < inner ? {left} : 0; }}
    REPEAT(turn, EACH) {{ int e = 256 * turn + threadIdx.x, {walk[1]};
        int64 column = side + t, k = done + d; {at_column} {at_k}
        b[d][t] = column < columns && k < inner ? {right} : 0; }}
    __syncthreads();
    REPEAT(d, 16) REPEAT(i, EACH) REPEAT(j, EACH)
        sums[i][j] = {fma}(a[d][SPOT(y, i)], b[d][SPOT(x, j)], sums[i][j]);
    __syncthreads();
}}
REPEAT(i, EACH) REPEAT(j, EACH) {{
    int64 row = top + SPOT(y, i), column = side + SPOT(x, j); {at_row} {at_column}
    {dtype} product = sums[i][j];
    if (row < rows && column < columns) {{ {finish} }}
}}"""


def _product(nest: Nest) -> Product:
    return Product(nest.layouts[0], *(factor.layout for factor in nest.factors))


def tiling(nest: Nest) -> tuple[int, int, int]:
    """Return `each`, the number of tiles, and how many blocks should share a tile's inner axis."""
    batch, rows, inner, columns = _product(nest).sizes()
    for each in (8, 4, 2) if nest.factors[0].itemsize == 4 else (4, 2):  # What registers can hold.
        tiles = batch * math.ceil(rows / 16 / each) * math.ceil(columns / 16 / each)
        if tiles >= BUSY and min(rows, columns) > 8 * each:
            break
    is_thin = inner >= 1024 and span(nest.layouts[0]) <= SCRATCH
    return each, tiles, max(1, min(2 * BUSY // tiles, inner // 128)) if is_thin else 1


def in_parts(nest: Nest, scratch: int) -> list[Nest]:
    """Return a split product as three nests: zero the scratch, add the parts into it, finish."""
    if not nest.factors or tiling(nest)[2] == 1:
        return [nest]
    sums, (batch, rows, _, columns) = nest.operands[0], _product(nest).axes()
    first, second = (input_number(n, sums.dtype) for n in (0, 1))
    operands = sums._replace(address=scratch), *nest.operands[1:]
    plus = expr("add", sums.dtype, first, second)
    add = Nest((sums, operands[0]), ((1, first),), plus, factors=nest.factors)
    layouts = restricted(tuple(nest.layouts), batch + rows + columns)
    finish = Nest(operands, nest.stores).with_layouts(layouts)
    return [Nest(finish.operands[:1], ((0, constant(0, sums.dtype)),)), add, finish]


def render_matmul(nest: Nest) -> tuple[Nest, list[str]]:
    """Return the nest with its factors as two more operands, and the body of its kernel."""
    each, dtype = tiling(nest)[0], nest.factors[0].dtype
    nest = replace(nest, operands=nest.operands + nest.factors)
    nest = nest.with_layouts(merge_axes(nest.layouts))
    out, *_, left, right = nest.layouts
    groups = _, rows, inner, columns = Product(out, left, right).axes()
    names = zip(("matrix", "row", "k", "column"), groups, strict=True)
    # Neighbouring threads should load neighbouring elements, whichever way those run.
    walks = "t = e % TILE, d = e / TILE", "d = e % 16, t = e / 16"
    walk = [walks[bool(inner) and one.strides[inner[-1]] == 1] for one in (left, right)]
    return nest, MATMUL.format(
        each=each, dtype=dtype, fma="fmaf" if dtype == "float32" else "fma", walk=walk,
        finish="\n        ".join(statements(nest)),
        rows=count(rows), inner=count(inner), columns=count(columns),
        left=element(nest, len(nest.operands) - 2), right=element(nest, len(nest.operands) - 1),
        **{f"at_{name}": " ".join(unravel(name, axes)) for name, axes in names},
    ).splitlines()  # fmt: skip
