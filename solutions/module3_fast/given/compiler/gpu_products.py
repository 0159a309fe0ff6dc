"""Chooses a GPU matmul's tiles and its way to multiply, and puts your parts together."""

from importlib import import_module

from module0_operators.given.dtypes import DType
from module3_fast import render_matmul
from module3_fast.given import gpu_tiles, mma_text
from module3_fast.given.gpu_text import Launchable, function_source
from module3_fast.given.gpu_tiles import Tiling
from module3_fast.given.loops import Product, Sizes
from module3_fast.given.mma_text import Capability
from module3_fast.given.nest import Nest
from module3_fast.given.written import is_written

BUSY = 128  # About how many blocks it takes to fill a GPU.


def for_tensor_cores(capability: Capability, allows_tf32: bool) -> frozenset[DType]:
    """Return the dtypes whose products go to tensor cores."""
    if not is_written("tensor_cores"):
        return frozenset()
    found = {dtype for dtype, first in mma_text.FIRST_WITH.items() if capability >= first}
    return frozenset(dtype for dtype in found if dtype.is_half or allows_tf32)


def is_stored_by_columns(product: Product) -> bool:
    """Return whether a result is a matrix that would be stored transposed, and so flipped."""
    axes, strides = product.axes(), product.out.strides
    is_a_matrix = len(axes.rows) == len(axes.columns) == 1
    return is_a_matrix and strides[axes.rows[0]] < strides[axes.columns[0]]


def _each(sizes: Sizes, dtype: DType) -> int:
    """Return the largest tiles that still fill the GPU."""
    for each in (4, 2) if dtype is DType.float64 else (8, 4, 2):  # What registers can hold.
        is_mostly_full = min(sizes.rows, sizes.columns) > 8 * each
        if is_mostly_full and gpu_tiles.blocks_for(sizes, each) >= BUSY:
            break
    return each


def render(tiling: Tiling, capability: Capability = (9, 0)) -> Launchable:
    """Return the kernel for a tiling."""
    definitions = gpu_tiles.definitions(tiling)
    if tiling.on_tensor_cores:
        definitions += mma_text.definitions(tiling.dtype, capability)
        multiplier = import_module("module3_fast.tensor_cores").multiply_on_tensor_cores(tiling)
    else:
        multiplier = render_matmul.multiply(tiling)
    before, step, after = gpu_tiles.without_drift(tiling, multiplier.lines)
    loop, finish = render_matmul.main_loop(tiling, step), render_matmul.finish(tiling, multiplier)
    body = [*gpu_tiles.opening(tiling), *before, *loop, *after, *finish]
    # With 128 registers a thread, two blocks fit in a core. Some kernels need more than that.
    is_lean = tiling.each < 8 or (tiling.left.is_wide and tiling.right.is_wide and not before)
    source = function_source(tiling.nest, body, None, definitions, 1 + is_lean, fixes_sizes=True)
    return Launchable(tiling.nest, source, tiling.blocks)


def plan(nest: Nest, capability: Capability, allows_tf32: bool) -> Launchable:
    dtype = DType(nest.factors[0].dtype)
    each = _each(nest.product.sizes(), dtype)
    tiling = gpu_tiles.tiled(nest, each, dtype in for_tensor_cores(capability, allows_tf32))
    return render(tiling, capability)
