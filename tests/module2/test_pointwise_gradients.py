import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import counting_calls, expect_gradients, memory_of, tensor_of
from bowdrill.testing.views import FLOATS, Sample, numbers, samples, shapes, stretchable_to
from module1_autodiff.rules import MUL, Rule
from module2_tensors import pointwise_gradients as task
from module2_tensors.pointwise_gradients import pointwise_gradient, sum_to_shape

THREE_INPUTS = Rule(
    lambda a, b, c: a * b - c * c, lambda grad, a, b, c: (grad * b, grad * a, -2 * grad * c)
)


def summed(grad, shape):
    """Add each element of `grad` to the one from which broadcasting would have copied it."""
    total = np.zeros(shape)
    origins = np.broadcast_to(np.arange(total.size).reshape(shape), np.shape(grad))
    np.add.at(total.reshape(-1), origins, grad)
    return total


@st.composite
def broadcast_together(draw, count):
    shape = draw(shapes(max_size=3))
    return [draw(samples(stretchable_to(shape))) for _ in range(count)]


@given(
    samples(dtype=st.sampled_from(FLOATS)).flatmap(
        lambda grad: st.tuples(st.just(grad), stretchable_to(grad.shape))
    )
)
@example((Sample([1.0, 1.0]), (1,)))  # a sum, not a mean
@example((Sample(numbers((2, 2))), (2,)))  # the missing axis is the first
@example((Sample(numbers((1, 3))), (3,)))  # an axis was added, but nothing was stretched
@example((Sample(numbers((2, 3, 2))), (3, 1)))
@example((Sample(numbers((0, 2))), (1, 2)))  # stretched to 0, so never used
@example((Sample(numbers((2, 2))), ()))
def test_sum_to_shape_adds_up_every_use(grad_and_shape):
    values, shape = grad_and_shape
    grad = tensor_of(values)
    result = sum_to_shape(grad, shape)
    expect(result, summed(values.array, shape), "each element needs the sum over all its uses")
    expect(str(result.dtype), values.dtype, "the dtype must stay as it is")
    values.expect_unchanged(memory_of(grad))
    assert result is grad or shape != grad.shape, "nothing was broadcast, so return `grad` itself"


@given(broadcast_together(3))
def test_each_input_gets_its_own_part_of_the_rule(inputs):
    grad_out = numbers(np.broadcast_shapes(*(x.shape for x in inputs)), seed=1)
    for n, part in enumerate(THREE_INPUTS.backward(grad_out, *(x.array for x in inputs))):
        shape, tensors = inputs[n].shape, [tensor_of(x) for x in inputs]
        grad = pointwise_gradient(THREE_INPUTS, n, shape, tensor_of(grad_out), tensors)
        why = f"wrong gradient for input {n} of a * b - c * c, with grad_out {grad_out.tolist()}"
        expect(grad, summed(part, shape), why, rtol=1e-13, atol=0)


def test_an_input_that_is_never_read_may_be_a_stand_in():
    inputs = [tensor_of(0.0), tensor_of([2.0, 3.0])]
    grad = pointwise_gradient(MUL, 0, (2,), tensor_of([10.0, 100.0]), inputs)
    expect(grad, [20.0, 300.0], "the result must have the `shape` that was given")


@pytest.mark.parametrize(
    "function",
    [lambda a, b: a + b, lambda a, b: a * b - a, lambda a, b: a / (b * b + 1)],
    ids=["add", "reuse", "divide"],
)
@settings(max_examples=15)
@given(broadcast_together(2))
def test_arithmetic_agrees_with_finite_differences(function, inputs):
    expect_gradients(function, *inputs, twin=function)


def test_the_primitives_do_the_work():
    grad_out, inputs = tensor_of(numbers((4, 5, 6))), [tensor_of(numbers((5, 1))), tensor_of(2.0)]
    with counting_calls() as calls:
        pointwise_gradient(MUL, 0, (5, 1), grad_out, inputs)
    assert calls["download"] == 0 and calls["map"] + calls["reduce"] <= 5, (
        f"build on map and reduce, with no NumPy and no loop over elements; calls: {dict(calls)}"
    )


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
