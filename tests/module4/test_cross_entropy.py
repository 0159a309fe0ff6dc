import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import expect_operator, forbid
from bowdrill.testing.tensors import counting_calls, expect_gradients, tensor_of
from bowdrill.testing.views import Sample, numbers, samples
from module4_nn import cross_entropy as task
from module4_nn.cross_entropy import cross_entropy, surprise


@st.composite
def problems(draw, among=None):
    examples, classes = draw(st.integers(0, 3)), draw(st.integers(1, 4))
    logits = draw(samples((examples, classes), among=among))
    return logits, draw(samples((examples,), "int64", among=range(classes)))


def losses(logits, target):
    return np.logaddexp.reduce(logits, 1) - logits[np.arange(len(target)), target]


@pytest.mark.parametrize("log_p", [-2.5, 0.0, -math.inf])
def test_only_the_target_is_a_surprise(log_p):
    for label in 0, 1, 2:
        expect_operator(surprise, lambda x, a, b: -x if a == b else 0.0, (log_p, label, 1))


@settings(max_examples=30)
@given(problems())
@example((Sample(numbers((2, 2), seed=1)), Sample([1, 1])))  # a square hides a wrong axis
def test_the_loss_is_minus_the_log_probability_of_the_target(problem):
    expect_gradients(cross_entropy, *problem, twin=losses)


@settings(max_examples=25)
@given(problems(among=(0.0, 710.0, -1000.0, 5000.0)))
@example((Sample([[0.0, -1000.0]]), Sample([1])))  # the right class has a probability of 0.0
@example((Sample([[0.0, -math.inf]]), Sample([0])))  # a class that is ruled out
@example((Sample(np.float32([[200.0, 0.0]])), Sample([1])))
def test_confident_answers_have_finite_losses_and_gradients(problem):
    x, target = problem
    logits = tensor_of(x, requires_grad=True)
    out = cross_entropy(logits, tensor_of(target))
    expect(out, losses(x.array, target.array))
    expect(out.dtype, x.dtype)
    out.sum().backward()
    p = np.exp(x.array - np.logaddexp.reduce(x.array, 1, keepdims=True))
    expect(logits.grad, p - np.eye(x.shape[1])[target.array], "the gradient is wrong")


def test_it_is_one_rule_that_compares_rather_than_indexes():
    logits = tensor_of(numbers((2, 3)), requires_grad=True)
    with counting_calls() as calls:
        out = cross_entropy(logits, tensor_of([0, 2]))
        inputs = list(out.owner.edge.node.inputs)
        out.backward(tensor_of([1.0, 1.0]))
    assert inputs == [logits.edge], "compute on `detach(logits)`, and `record` one rule"
    expect(calls["gather"] + calls["scatter_add"], 0, "compare `labels` with `targets` instead")


@pytest.mark.parametrize("target", [3, -1])
def test_a_class_that_does_not_exist_is_an_error(target):
    with pytest.raises(IndexError, match="cross_entropy"):
        cross_entropy(tensor_of(numbers((1, 3))), tensor_of([target]))


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
