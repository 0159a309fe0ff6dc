"""Each kernel that eager code launches costs Python time, so these counts must not grow."""

import numpy as np

from bowdrill.testing import expect
from bowdrill.testing.tensors import counting_calls
from module2_tensors.given.creation import ones, tensor
from module2_tensors.given.joining import stack


def maps_in_backward(loss):
    gradient = ones(loss.shape)
    with counting_calls() as calls:
        loss.backward(gradient)
    return calls["map"]


def test_a_gradient_passes_through_a_sum_uncopied_and_each_leaf_gets_its_own():
    a, b = ones(2, requires_grad=True), ones(2, requires_grad=True)
    expect(maps_in_backward(a + b + 1), 2, "one copy for each leaf")
    a.grad.zero_()
    expect(b.grad, [1.0, 1.0])


def test_a_gradient_that_is_shared_is_not_added_into():
    a, b = ones(2, requires_grad=True), ones(2, requires_grad=True)
    gradient = tensor([1.0, 10.0])
    (a + b + a + a[0] + a).backward(gradient)
    expect([a.grad, b.grad, gradient], [np.array([14, 30]), np.array([1, 10]), np.array([1, 10])])


def test_two_gradients_meet_in_one_pass():
    x = ones(2, requires_grad=True)
    expect(maps_in_backward(stack([x, x])), 2, "one sum, and the leaf's copy")
    expect(x.grad, [2.0, 2.0])


def test_arithmetic_in_place_needs_no_temporary():
    x, y = ones(2), ones(2)
    with counting_calls() as calls:
        x += y
        x.mul_(3)
    expect((calls["map"], calls["allocate"]), (2, 0))
    expect(x, [6.0, 6.0])
