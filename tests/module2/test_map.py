import math

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operands import Map, expect_writes, maps
from bowdrill.testing.operators import forbid
from bowdrill.testing.plain import on_plain_buffers
from bowdrill.testing.views import NUMBERS, Sample, numbers, samples, shapes, stored
from module2_tensors import map as task
from module2_tensors.layout import Layout
from module2_tensors.map import map_views

SQUARE = numbers((2, 2))
WHY = "`out` is wrong, for the operator 7 + a + 10 * b + 100 * c (as far as there are inputs)"


def weigh(*values):
    """An operator for any number of inputs, in which their order matters."""
    return 7 + sum(10**n * value for n, value in enumerate(values))


def mapping(operator, **options):
    return on_plain_buffers(lambda out, *inputs: map_views(operator, out, list(inputs), **options))


@given(maps(shapes(), st.integers(0, 3), st.sampled_from(NUMBERS)))
@example(Map(Sample(SQUARE), [Sample(SQUARE, stored((2, 2), (1, 0)))]))  # a transposed input
@example(Map(Sample(SQUARE, stored((2, 2), (1, 0))), [Sample(SQUARE)]))
@example(Map(Sample(SQUARE, stored((2, 2), offset=1)), [Sample(SQUARE, stored((2, 2), offset=2))]))
@example(Map(Sample(SQUARE, stored((2, 2), gap=1)), [Sample(SQUARE, stored((2, 2), gap=1))]))
@example(Map(Sample(1.0), [Sample(2.0), Sample(3.0), Sample(4.0)]))
@example(Map(Sample(SQUARE), []))
@example(Map(Sample(numbers((2, 0))), [Sample(numbers((2, 0)))]))
@example(Map(Sample([math.nan]), [Sample([2.0])]))  # what `out` held must not matter
def test_map_stores_the_result_at_every_index(views):
    expected = np.broadcast_to(weigh(*views.arrays), views.out.shape)
    expect_writes(mapping(weigh), views.out, views.inputs, expected, WHY)


@given(maps(shapes(), st.integers(0, 2), st.sampled_from(NUMBERS), overlap=True))
@example(Map(Sample([5.0, 5.0], Layout((2,), (0,))), [Sample([1.0, 2.0])]))
@example(Map(Sample(SQUARE, Layout((2, 2), (1, 1))), [Sample(SQUARE)]))
def test_add_keeps_what_was_there_and_loses_no_result(views):
    expected = views.out.plus(weigh(*views.arrays))
    expect_writes(mapping(weigh, add=True), views.out, views.inputs, expected, WHY)


@given(samples(overlap=False))
def test_an_input_may_be_out_itself(x):
    in_place = on_plain_buffers(lambda view: map_views(weigh, view, [view, view]))
    expect_writes(in_place, x, [], weigh(x.array, x.array))


def test_the_operator_is_called_once_for_each_index():
    seen = []
    out, x = Sample(SQUARE), Sample(SQUARE, stored((2, 2), step=2))
    expect_writes(mapping(lambda value: seen.append(value) or value), out, [x], SQUARE)
    expect(sorted(seen), [1.0, 2.0, 3.0, 4.0], "these are the values that the operator was given")


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
