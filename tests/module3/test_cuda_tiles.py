import pytest
from hypothesis import given, settings

from bowdrill.testing.kernels import (
    at_most,
    expect_product,
    factors,
    huge_integers,
    products,
    smallest_product,
    with_an_infinity,
)
from module3_fast.cuda_tiles import tiled_matmul


def test_the_smallest_product():
    expect_product(tiled_matmul, smallest_product())


def test_tiles_cut_the_global_reads():
    counts = expect_product(tiled_matmul, factors(1, 32, 32, 32))
    advice = "A block should copy each element that it needs into shared memory, once."
    at_most(counts.reads, 2 * 32**3 / 16, "global reads for 32 x 32 matrices", advice)
    at_most(counts.writes + counts.atomics, 32 * 32, "global writes", "Sum in a variable.")
    advice = "Each thread should copy one element of each tile, and work out one result."
    at_most(counts.depth, 100, "memory accesses that must follow one another", advice)


@pytest.mark.parametrize("sizes", [(1, 17, 5, 3), (1, 3, 5, 18), (1, 2, 35, 3), (2, 19, 17, 18)])
def test_tiles_may_hang_over_any_edge(sizes):
    expect_product(tiled_matmul, factors(*sizes))


@settings(max_examples=12)
@given(products())
def test_any_strides_and_dtype(operands):
    expect_product(tiled_matmul, operands)


def test_a_short_tile_keeps_nothing_from_the_one_before():
    expect_product(tiled_matmul, with_an_infinity(16))


def test_integers_stay_exact():
    expect_product(tiled_matmul, huge_integers())
