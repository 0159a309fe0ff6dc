import math
from operator import add, mul

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing.operands import Reduction, expect_writes, reductions
from bowdrill.testing.operators import forbid
from bowdrill.testing.plain import on_plain_buffers
from bowdrill.testing.views import NUMBERS, Sample, numbers, shapes, stored
from module2_tensors import reduce as task
from module2_tensors.reduce import reduce_view


def expect_fold(views, operator, start, expected):
    fold = on_plain_buffers(lambda out, source: reduce_view(operator, start, out, source))
    expect_writes(fold, views.out, [views.source], expected, f"wrong result from start={start}")


@given(reductions(shapes(max_axes=4, max_size=3), st.sampled_from(NUMBERS)))
@example(Reduction(Sample(9.0), Sample(2.0)))
@example(Reduction(Sample(numbers((1, 3, 1))), Sample(numbers((2, 3, 2)))))  # two axes at once
@example(
    Reduction(Sample([[9.0], [9.0]]), Sample(numbers((2, 3)), stored((2, 3), (1, 0), 2, 1, 3)))
)
@example(Reduction(Sample([[9.0, 9.0]], stored((1, 2), step=2, offset=1)), Sample(numbers((3, 2)))))
@example(Reduction(Sample(numbers((0, 1))), Sample(numbers((0, 2)))))
def test_a_sum_takes_in_each_element_once(views):
    expect_fold(views, add, 0, views.folded(np.add, 0))


@given(reductions(shapes(max_size=3), among=(1.0, -1.0, 2.0, 0.5)))
@example(Reduction(Sample([9.0]), Sample(numbers((0,)))))  # the product of nothing is 1
@example(Reduction(Sample([[9.0], [9.0]]), Sample(numbers((2, 0)))))
def test_a_product_begins_at_start(views):
    expect_fold(views, mul, 1, views.folded(np.multiply, 1))


@given(reductions(shapes()))
@example(Reduction(Sample([9.0]), Sample([-1.0])))
def test_a_maximum_may_be_negative(views):
    expect_fold(views, max, -math.inf, views.folded(np.maximum, -math.inf))


@given(reductions(shapes()))
@example(Reduction(Sample([9.0]), Sample([2.0])))  # even one element is folded in, not copied
@example(Reduction(Sample([[9.0]]), Sample(numbers((2, 2)))))
def test_the_total_comes_first_and_start_counts_once(views):
    squares = Reduction(views.out, Sample(views.source.array**2))
    expect_fold(views, lambda total, x: total + x * x, 100, squares.folded(np.add, 100))


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
