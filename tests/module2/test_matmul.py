import math

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing.operands import Product, expect_writes, products
from bowdrill.testing.operators import forbid
from bowdrill.testing.plain import on_plain_buffers
from bowdrill.testing.views import NUMBERS, Sample, numbers, shapes, stored
from module2_tensors import matmul as task
from module2_tensors.layout import Layout
from module2_tensors.matmul import matmul_views


def transposed(*shape):
    return Sample(numbers(shape), stored(shape, (2, 1, 0), gap=1, offset=2))


@given(products(shapes(4, 4), st.sampled_from(NUMBERS)))
@example(Product(transposed(2, 3, 5), transposed(2, 3, 4), transposed(2, 4, 5)))
@example(Product(transposed(1, 2, 2), transposed(1, 2, 0), transposed(1, 0, 2)))  # empty sums
@example(
    Product(transposed(2, 1, 1), transposed(2, 1, 1), Sample(3.0, Layout((2, 1, 1), (0,) * 3)))
)
@example(Product(Sample([[[math.nan]]]), Sample([[[2.0]]]), Sample([[[3.0]]])))
@example(Product(Sample([[[9.0]]]), Sample([[[0.0]]]), Sample([[[math.inf]]])))  # 0 * inf is NaN
@example(
    Product(Sample([[[9]]]), Sample([[[2**60, 1]]]), Sample([[[1], [1]]]))
)  # no float holds it
def test_each_element_is_a_row_times_a_column(views):
    with np.errstate(invalid="ignore"):
        expected = views.left.array @ views.right.array
    expect_writes(on_plain_buffers(matmul_views), views.out, views[1:], expected)


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
