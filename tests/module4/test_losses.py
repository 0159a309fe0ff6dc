import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import expect_operator, forbid, one_gradient
from bowdrill.testing.tensors import expect_gradients, tensor_of
from bowdrill.testing.views import samples, shapes
from module4_nn import losses as task
from module4_nn.losses import (
    binary_cross_entropy_with_logits,
    binary_surprise,
    binary_surprise_backward,
    hinge,
    squared_error,
)

logits = st.floats(-8, 8) | st.floats(-2000, 2000)
targets = st.sampled_from([0.0, 1.0, 0.25])


@st.composite
def pairs(draw, predictions=None, among=None):
    shape = draw(shapes(max_size=3))
    return draw(samples(shape, among=predictions)), draw(samples(shape, among=among))


def log_loss(logit, target):
    return target * np.logaddexp(0, -logit) + (1 - target) * np.logaddexp(0, logit)


@settings(max_examples=15)
@given(pairs())
def test_squared_error(pair):
    expect_gradients(squared_error, *pair, twin=lambda a, b: (a - b) ** 2)


@settings(max_examples=15)
@given(pairs((0.5, -0.25, 0.0, 1.5, -3.0), among=(1.0, -1.0)))
def test_hinge(pair):
    expect_gradients(hinge, *pair, twin=lambda a, b: np.maximum(0, 1 - a * b))


def test_an_answer_exactly_on_the_margin_gets_no_gradient():
    prediction = tensor_of([1.0, -1.0], requires_grad=True)
    hinge(prediction, tensor_of([1.0, -1.0])).backward(tensor_of([1.0, 1.0]))
    expect(prediction.grad, [0.0, 0.0])


@given(logits, targets)
@example(20.0, 0.0)  # the probability rounds to 1 in float32
@example(50.0, 1.0)  # a tiny loss, which must not round to 0
@example(-1000.0, 1.0)
@example(1000.0, 1.0)
def test_binary_surprise_is_accurate_everywhere(logit, target):
    expect_operator(binary_surprise, lambda *both: float(log_loss(*both)), (logit, target))


@given(st.sampled_from([3.0, -0.5]), logits, targets)
@example(3.0, -1000.0, 1.0)  # a confident mistake must still be corrected
@example(3.0, 1000.0, 0.0)
def test_its_slopes_never_vanish_or_overflow(grad_out, logit, target):
    slopes = [lambda g, x, t: g * (0.5 + np.tanh(x / 2) / 2 - t), lambda g, x, t: -g * x]
    for n, slope in enumerate(slopes):
        rule = one_gradient(binary_surprise_backward, n)
        expect_operator(rule, slope, (grad_out, logit, target), unit=3.0)


@settings(max_examples=15)
@given(pairs(among=(0.0, 1.0, 0.25)))
def test_the_rule_works_on_tensors(pair):
    expect_gradients(binary_cross_entropy_with_logits, *pair, twin=log_loss)


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
