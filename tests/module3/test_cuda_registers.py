"""Most of these use small blocks, since the checker is slow. The last uses the real size."""

from functools import partial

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
from module3_fast.cuda_registers import register_matmul

small = partial(register_matmul, side=2, each=3)


def test_the_smallest_product():
    expect_product(small, smallest_product())


def test_registers_cut_the_shared_reads():
    counts = expect_product(partial(register_matmul, side=4, each=4), factors(1, 32, 16, 32))
    multiplications = 32 * 16 * 32
    advice = "A block should copy each element that it needs into shared memory, once."
    at_most(counts.reads, 2 * multiplications / 16, "global reads", advice)
    advice = "For each k, read `each` numbers from either tile, and use them for all the products."
    at_most(counts.shared_reads, 2 * multiplications / 4, "shared reads", advice)
    at_most(counts.writes + counts.atomics, 32 * 32, "global writes", "Sum in a local array.")
    advice = "Share out the copying among all the threads."
    at_most(counts.depth, 260, "memory accesses that must follow one another", advice)


@pytest.mark.parametrize("sizes", [(1, 7, 5, 3), (1, 3, 5, 8), (1, 2, 19, 3), (3, 13, 9, 7)])
def test_tiles_may_hang_over_any_edge(sizes):
    expect_product(small, factors(*sizes))


@settings(max_examples=20)
@given(products(largest=7))
def test_any_strides_and_dtype(operands):
    expect_product(small, operands)


def test_a_block_may_have_more_threads_than_a_tile_has_elements():
    expect_product(partial(register_matmul, side=9, each=1), factors(1, 10, 3, 4))


def test_a_short_tile_keeps_nothing_from_the_one_before():
    expect_product(small, with_an_infinity(8))


def test_integers_stay_exact():
    expect_product(small, huge_integers())


def test_the_size_that_a_gpu_uses():
    expect_product(register_matmul, factors(1, 125, 7, 121))
