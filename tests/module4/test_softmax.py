import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import expect_gradients, expect_stale, overwrite, tensor_of
from bowdrill.testing.views import Sample, numbers, samples, shapes
from module4_nn import softmax as task
from module4_nn.softmax import log_softmax, softmax

SHAPES = shapes(min_axes=1, min_size=1, max_size=3)
BOTH = pytest.mark.parametrize("function", [softmax, log_softmax])


@st.composite
def with_axis(draw, values):
    x = draw(values)
    return x, draw(st.integers(-len(x.shape), len(x.shape) - 1))


def textbook(x, dim):
    return np.exp(x) / np.exp(x).sum(dim, keepdims=True)


@settings(max_examples=25)
@given(with_axis(samples(SHAPES)))
@example((Sample(numbers((2, 2), seed=1)), 0))
@example((Sample(np.zeros((0, 2))), 1))
def test_softmax_and_its_gradient_follow_the_formula(x_and_dim):
    x, dim = x_and_dim
    expect_gradients(lambda x: softmax(x, dim), x, twin=lambda a: textbook(a, dim))


@settings(max_examples=25)
@given(with_axis(samples(SHAPES)))
@example((Sample(numbers((2, 2), seed=1)), 0))
def test_log_softmax_and_its_gradient_follow_the_formula(x_and_dim):
    x, dim = x_and_dim
    expect_gradients(lambda x: log_softmax(x, dim), x, twin=lambda a: np.log(textbook(a, dim)))


@settings(max_examples=25)
@given(with_axis(samples(SHAPES, among=(0.0, 1.0, 710.0, -1000.0, 5000.0))))
@example((Sample([710.0]), 0))  # where the textbook formula overflows
@example((Sample([-1000.0, -1000.0]), 0))  # and where it gives 0 / 0
@example((Sample([[0.0, 0.0], [5000.0, 5000.0]]), 1))  # each row needs its own shift
@example((Sample(np.float32([100.0, 0.0, -200.0])), 0))
@example((Sample([0.0, -math.inf]), 0))
def test_extreme_scores_are_no_trouble(x_and_dim):
    x, dim = x_and_dim
    log_p = x.array - np.logaddexp.reduce(x.array.astype(float), dim, keepdims=True)
    for function, wanted in (softmax, np.exp(log_p)), (log_softmax, log_p):
        scores = tensor_of(x, requires_grad=True)
        out = function(scores, dim)
        expect(out, wanted, f"{function.__name__} is wrong", atol=1e-7)
        expect(out.dtype, x.dtype)
        out.backward(tensor_of(numbers(x.shape, x.dtype)))
        assert np.isfinite(scores.grad.numpy()).all(), f"{function.__name__}'s gradient overflows"


@BOTH
def test_the_history_is_one_rule(function):
    x = tensor_of([1.0, 2.0], requires_grad=True)
    inputs = list(function(x, 0).edge.node.inputs)
    assert inputs == [x.edge], "compute on `detach(x)`, and `record` one rule for the whole"


@BOTH
def test_the_result_is_saved(function):
    out = function(tensor_of([1.0, 2.0], requires_grad=True), 0)
    overwrite(out)
    expect_stale(out, "the result")


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
