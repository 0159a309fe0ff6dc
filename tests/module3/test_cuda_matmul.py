import pytest
from hypothesis import given, settings

from bowdrill.testing.kernels import (
    at_most,
    expect_product,
    factors,
    huge_integers,
    products,
    smallest_product,
)
from module3_fast.cuda_matmul import naive_matmul


def test_the_smallest_product():
    expect_product(naive_matmul, smallest_product())


@settings(max_examples=30)
@given(products())
def test_any_strides_and_dtype(operands):
    expect_product(naive_matmul, operands)


@pytest.mark.parametrize("sizes", [(1, 16, 2, 16), (1, 1, 3, 257), (3, 11, 5, 9), (1, 300, 1, 1)])
def test_sizes_that_do_not_divide_a_block(sizes):
    expect_product(naive_matmul, factors(*sizes))


def test_integers_stay_exact():
    expect_product(naive_matmul, huge_integers())


def test_each_result_has_a_thread_and_is_written_once():
    counts = expect_product(naive_matmul, factors(2, 12, 10, 13))
    at_most(counts.launches, 1, "launches", "One grid can cover the whole batch.")
    at_most(counts.writes + counts.atomics, 2 * 12 * 13, "global writes", "Sum in a variable.")
    at_most(counts.depth, 2 * 10 + 1, "reads and writes in one thread", "Give it one result.")
