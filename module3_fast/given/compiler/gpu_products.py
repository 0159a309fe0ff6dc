"""A matmul nest on a GPU: tiles in shared memory, sums in registers, then the nest's statements.

A block's 16 x 16 threads each keep `each` x `each` sums. Those lie in runs of four, so that one
wide load from shared memory can fetch a run. Rows, columns and the inner axis may each be several
axes with any strides, so a convolution's windows are read where they lie.
"""

import math
from dataclasses import replace

from module0_operators.given.dtypes import DType
from module2_tensors.given.long_sums import LONGEST_SUM, is_too_long
from module3_fast.given.gpu_text import count, element
from module3_fast.given.loops import Product, Sizes
from module3_fast.given.nest import Nest
from module3_fast.merge_axes import merge_axes
from module3_fast.render_c import statements, unravel

BUSY = 128  # About how many blocks it takes to fill a GPU.

MATMUL = """\
enum {{ EACH = {each}, TILE = 16 * EACH, RUN = EACH < 4 ? EACH : 4 }};
__shared__ __align__(16) {dtype} a[16][TILE + 4], b[16][TILE + 4];
int64 rows = {row_count}, inner = {k_count}, columns = {column_count};
unsigned down = (rows + TILE - 1) / TILE, across = (columns + TILE - 1) / TILE;
int64 top = blockIdx.x / across % down * (int64)TILE, side = blockIdx.x % across * (int64)TILE;
int64 matrix = blockIdx.x / across / down; {at_matrix}
int x = threadIdx.x % 16 * RUN, y = threadIdx.x / 16 * RUN;
{dtype} sums[EACH][EACH] = {{0}}; {totals}
#define REPEAT(i, times) _Pragma("unroll") for (int i = 0; i < times; i++)
#define SPOT(first, i) (first + i / 4 * 64 + i % 4)
for (int64 done = 0; done < inner; done += 16) {{
    REPEAT(turn, EACH) {{ int e = 256 * turn + threadIdx.x, {left_walk};
        int64 row = top + t, k = done + d; {at_row} {at_k}
        a[d][t] = row < rows && k < inner ? {left} : 0; }}
    REPEAT(turn, EACH) {{ int e = 256 * turn + threadIdx.x, {right_walk};
        int64 column = side + t, k = done + d; {at_column} {at_k}
        b[d][t] = column < columns && k < inner ? {right} : 0; }}
    __syncthreads();
    REPEAT(d, 16) REPEAT(i, EACH) REPEAT(j, EACH)
        sums[i][j] = {fma}(a[d][SPOT(y, i)], b[d][SPOT(x, j)], sums[i][j]);
    __syncthreads(); {carry}
}}
REPEAT(i, EACH) REPEAT(j, EACH) {{
    int64 row = top + SPOT(y, i), column = side + SPOT(x, j); {at_row} {at_column}
    {dtype} product = {product};
    if (row < rows && column < columns) {{ {finish} }}
}}"""
SHORT_SUMS = {"totals": "", "carry": "", "product": "sums[i][j]"}
# A long sum is moved into a second total now and then.
# `volatile` keeps those out of the registers.
LONG_SUMS = {
    "totals": "volatile {total} totals[EACH][EACH] = {{0}};",
    "carry": f"""if (done % {LONGEST_SUM} == {LONGEST_SUM} - 16)
        REPEAT(i, EACH) REPEAT(j, EACH) {{
            totals[i][j] = totals[i][j] + sums[i][j]; sums[i][j] = 0;
        }}""",
    "product": "totals[i][j] + sums[i][j]",
}


def _tiling(sizes: Sizes, dtype: DType) -> tuple[int, int]:
    """Return `each` and the number of blocks: the largest tiles that still fill the GPU."""
    for each in (8, 4, 2) if dtype.itemsize == 4 else (4, 2):  # What registers can hold.
        tile = 16 * each
        blocks = sizes.batch * math.ceil(sizes.rows / tile) * math.ceil(sizes.columns / tile)
        if blocks >= BUSY and min(sizes.rows, sizes.columns) > tile // 2:
            break
    return each, blocks


def render_matmul(nest: Nest) -> tuple[Nest, int, list[str]]:
    """Return the nest with its factors as two more operands, its blocks, and its kernel's body."""
    sizes, dtype = nest.product.sizes(), nest.factors[0].dtype
    each, blocks = _tiling(sizes, dtype)
    nest = replace(nest, operands=nest.operands + nest.factors)
    nest = nest.with_layouts(merge_axes(nest.layouts))
    out, *_, left, right = nest.layouts
    groups = dict(zip(("matrix", "row", "k", "column"), Product(out, left, right).axes()))
    parts = {f"at_{name}": " ".join(unravel(name, axes)) for name, axes in groups.items()}
    parts |= {f"{name}_count": count(axes) for name, axes in groups.items()}
    for name, n in ("left", len(nest.operands) - 2), ("right", len(nest.operands) - 1):
        # Neighbouring threads should load neighbouring elements, whichever way those run.
        along_k = any(nest.layouts[n].strides[axis] == 1 for axis in groups["k"][-1:])
        walk = "d = e % 16, t = e / 16" if along_k else "t = e % TILE, d = e / TILE"
        parts |= {name: element(nest, n), f"{name}_walk": walk}
    parts |= LONG_SUMS if is_too_long(sizes.inner, dtype) else SHORT_SUMS
    total = dtype.accumulator if is_too_long(sizes.inner // LONGEST_SUM, dtype) else dtype
    parts["totals"] = parts["totals"].format(total=total)
    finish, fma = " ".join(statements(nest)), "fmaf" if dtype == "float32" else "fma"
    body = MATMUL.format(each=each, dtype=dtype, fma=fma, finish=finish, **parts)
    return nest, blocks, body.splitlines()
