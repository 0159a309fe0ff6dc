import gc
import math
import weakref

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operands import Lookup, lookups
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import (
    counting_calls,
    expect_gradients,
    expect_stale,
    incoming_gradient,
    overwrite,
    tensor_of,
)
from bowdrill.testing.views import Sample, numbers, samples, shapes
from module2_tensors import reduction_gradients as task
from module2_tensors.reduction_gradients import gather_along, max_over, sum_over

OPERATIONS = {
    "sum_over": lambda x: sum_over(x, (1,)),
    "max_over": lambda x: max_over(x, (1,)),
    "gather_along": lambda x: gather_along(x, tensor_of([[1], [0]]), 1),
}


@st.composite
def with_axes(draw, values):
    x = draw(values)
    return x, tuple(axis for axis in range(len(x.shape)) if not draw(st.booleans()))


@given(with_axes(samples(shapes(max_size=3))))
@example((Sample(numbers((2, 2, 2))), (0, 2)))
@example((Sample(numbers((2, 0))), (1,)))
def test_each_element_gets_the_gradient_of_its_sum(x_and_axes):
    x, axes = x_and_axes
    expect_gradients(lambda x: sum_over(x, axes), x, twin=lambda a: a.sum(axes, keepdims=True))


@given(with_axes(samples(shapes(min_size=1), among=(-1.0, -2.0, 0.0, 3.0, -math.inf))))
@example((Sample([-1.0]), (0,)))  # a maximum may be negative
@example((Sample([-1e300, -2e300]), (0,)))
@example((Sample([1.0, 1.0]), (0,)))  # a tie shares the gradient
@example((Sample([[1.0, 1.0, 0.0], [0.0, 1.0, 2.0]]), (1,)))  # ties are counted row by row
@example((Sample([[1.0, 1.0], [1.0, 0.0]]), (0, 1)))
@example((Sample([1.0, 1.0 + 1e-12]), (0,)))  # nearly equal is no tie
def test_the_largest_elements_share_the_gradient(x_and_axes):
    values, axes = x_and_axes
    x, largest = tensor_of(values, requires_grad=True), values.array.max(axes, keepdims=True)
    out, grad_out = max_over(x, axes), incoming_gradient(largest.shape)
    expect(out, largest, "the maximum is wrong")
    out.backward(tensor_of(grad_out))
    winners = values.array == largest
    expected = winners * grad_out.array / winners.sum(axes, keepdims=True)
    expect(x.grad, expected, f"wrong gradient for grad_out {grad_out.array.tolist()}", rtol=1e-12)


def test_nan_passes_through_a_maximum():
    x = tensor_of([[math.nan, 1.0], [1.0, math.nan]])
    expect(max_over(x, (1,)), [[math.nan], [math.nan]], "use `maximum`, not Python's `max`")


@given(lookups(scatter=False))
@example(Lookup(Sample([5.0, 6.0]), Sample([0.0] * 3), Sample([1, 1, 1]), 0))  # chosen three times
def test_each_gradient_goes_back_to_where_its_value_came_from(views):
    expect_gradients(
        lambda x, index: gather_along(x, index, views.axis),
        *(views.table, views.choices),
        twin=lambda a, index: np.take_along_axis(a, index, views.axis),
    )


@pytest.mark.parametrize("name", OPERATIONS)
def test_the_primitives_do_the_work_and_keep_the_dtype(name):
    x = tensor_of(numbers((2, 20), "float32"), requires_grad=True)
    with counting_calls() as calls:
        out = OPERATIONS[name](x)
        out.backward(tensor_of(np.ones(out.shape, "float32")))
    expect(str(out.dtype), "float32", "the result must have the dtype of `x`")
    assert calls["download"] == 0 and calls["map"] < 20, (
        f"use tensor operations, with no NumPy and no loop over elements; the calls: {dict(calls)}"
    )


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_constant_gets_no_history(name):
    expect(OPERATIONS[name](tensor_of(numbers((2, 2)))).requires_grad, False, "use `record`")


@pytest.mark.parametrize("changed", ["x", "the result"])
def test_the_maximum_saves_what_it_reads(changed):
    x = tensor_of([1.0, 2.0], requires_grad=True)
    out = max_over(x, (0,))
    overwrite(x if changed == "x" else out)
    expect_stale(out, changed)


def test_gather_saves_its_index():
    index = tensor_of([1])
    out = gather_along(tensor_of([1.0, 2.0], requires_grad=True), index, 0)
    overwrite(index)
    expect_stale(out, "index")


def test_the_maximum_does_not_keep_itself_alive():
    gc.disable()
    try:
        result = weakref.ref(max_over(tensor_of([1.0, 2.0], requires_grad=True), (0,)))
        assert result() is None, "the rule holds the result, which holds the rule: `detach` it"
    finally:
        gc.enable()


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
