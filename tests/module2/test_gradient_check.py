import math
import random

import numpy as np
import pytest
from hypothesis import given, settings

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import memory_of, tensor_of
from bowdrill.testing.views import Sample, numbers, samples, shapes, stored
from module2_tensors import gradient_check as task
from module2_tensors.given.randomness import manual_seed
from module2_tensors.gradient_check import gradcheck, numeric_gradient
from module2_tensors.recording import record

A = Sample(numbers((3, 3), seed=1), stored((3, 3), (1, 0), step=2, offset=1))
B = Sample(numbers((3, 3), seed=2))
LAST = np.arange(9).reshape(3, 3) == 8


def product(backward, scale=1.0):
    """Return `scale * a * b`, with a backward rule that works on NumPy arrays."""

    def function(a, b):
        x, y = a.detach().numpy().copy(), b.detach().numpy().copy()

        def rule(grad_out):
            grads = backward(grad_out.numpy() * scale, x, y)
            return [None if grad is None else tensor_of(grad) for grad in grads]

        return record("product", tensor_of(scale * x * y), [a, b], rule)

    return function


RIGHT = {
    "a product": product(lambda g, a, b: (g * b, g * a)),
    "a large product": product(lambda g, a, b: (g * b, g * a), scale=1e6),
    "a tiny product": product(lambda g, a, b: (g * b, g * a), scale=1e-5),
    "right to six digits": product(lambda g, a, b: (g * b * 1.000001, g * a)),
    "one input is not used": lambda a, b: a * a,
    "the gradient is zero but for rounding": lambda a, b: (a + b) / 7 - a / 7,
    "a single number": lambda a, b: (a * b).tanh().sum(),
    "views and a matrix product": lambda a, b: a[1:].T @ b[:2, :1],
    "a result with no elements": lambda a, b: (a * b)[:0],
}
WRONG = {
    "ignores grad_out": product(lambda g, a, b: (b, a)),
    "transposes grad_out": product(lambda g, a, b: (g.T * b, g.T * a)),
    "averages grad_out": product(lambda g, a, b: (g.mean() * b, g.mean() * a)),
    "swaps the gradients": product(lambda g, a, b: (g * a, g * b)),
    "has the wrong sign": product(lambda g, a, b: (-g * b, g * a)),
    "is wrong for the second input only": product(lambda g, a, b: (g * b, g * b)),
    "is wrong in the last element only": product(lambda g, a, b: (g * b, g * a * (1 + LAST))),
    "has its elements out of order": product(lambda g, a, b: ((g * b).T, g * a)),
    "is 0.1% too large": product(lambda g, a, b: (g * b * 1.001, g * a)),
    "is 0.1% too small": product(lambda g, a, b: (g * b * 0.999, g * a)),
    "doubles a tiny gradient": product(lambda g, a, b: (2 * g * b, g * a), scale=1e-5),
    "gives NaN": product(lambda g, a, b: (g * b, np.where(LAST, math.nan, g * a))),
    "gives None for an input that matters": product(lambda g, a, b: (g * b, None)),
}


@pytest.fixture(autouse=True)
def seeded():
    manual_seed(0)
    random.seed(0)


@settings(max_examples=25)
@given(samples(shapes(max_size=3)))
def test_numeric_gradient_finds_the_slope_along_each_element(values):
    x, weights = tensor_of(values), numbers(values.shape) / 8
    slopes = numeric_gradient(lambda x: (x.tanh() * tensor_of(weights)).sum(), x)
    expect(slopes, weights / np.cosh(values.array) ** 2, "for sum(tanh(x) * weights)", atol=1e-7)
    values.expect_unchanged(memory_of(x))


def test_the_differences_are_central_and_move_one_element_at_a_time():
    x = tensor_of([0.0, 2.0], requires_grad=True)
    slopes = numeric_gradient(lambda x: x.sum() * x.sum() + (x * x * x).sum(), x, step=0.5)
    expect(slopes, [4.25, 16.25], "for sum(x)**2 + sum(x**3) at [0, 2], with step 0.5")
    expect(x.grad, None, "call no `backward`")


@pytest.mark.parametrize("function", RIGHT)
def test_right_gradients_are_accepted(function):
    expect(gradcheck(RIGHT[function], [tensor_of(A), tensor_of(B)]), True, "these are right")


@pytest.mark.parametrize("rule", WRONG)
def test_wrong_rules_are_rejected(rule):
    verdict = gradcheck(WRONG[rule], [tensor_of(A), tensor_of(B)])
    expect(verdict, False, f"this rule for a * b {rule}")


def test_the_inputs_and_their_gradients_stay_as_they_are():
    leaf, constant = tensor_of(A, requires_grad=True), tensor_of(B)
    leaf.grad = tensor_of(B)
    expect(gradcheck(RIGHT["a product"], [leaf, constant]), True, "an old `grad` must not count")
    expect([leaf.grad, constant.grad], [B.array, None], "an input's `grad` was changed")
    expect([leaf.requires_grad, constant.requires_grad], [True, False], "`requires_grad` changed")
    A.expect_unchanged(memory_of(leaf))
    B.expect_unchanged(memory_of(constant))


def test_one_tensor_may_be_given_twice():
    x = tensor_of(A)
    expect(gradcheck(RIGHT["a product"], [x, x]), True, "each input needs a leaf of its own")


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
