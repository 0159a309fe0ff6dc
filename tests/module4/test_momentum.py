import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import expect_operator, forbid
from bowdrill.testing.tensors import counting_calls, memory_of, tensor_of
from bowdrill.testing.views import Sample, numbers, samples, shapes
from module4_nn import momentum as task
from module4_nn.given.optim.algorithms import AdamW
from module4_nn.momentum import clip_gradients, clipped, decayed, momentum_direction, speed_up

quarters = st.integers(-20, 20).map(lambda n: n / 4)
fractions = st.sampled_from([0.5, 0.0, 0.875])


@given(quarters, fractions, fractions)
def test_the_operators_follow_their_formulas(x, a, b):
    expect_operator(speed_up, lambda velocity, grad, kept: velocity * kept + grad, (x, a, b))
    expect_operator(decayed, lambda weight, lr, decay: weight - weight * lr * decay, (x, a, b))


@settings(max_examples=20)
@given(shapes(max_size=3), fractions, st.booleans())
@example((2,), 0.5, True)
@example((2,), 0.5, False)
def test_the_velocity_is_a_sum_of_gradients_that_fade_with_age(shape, momentum, nesterov):
    velocity, past = tensor_of(np.zeros(shape)), []
    for seed in 1, 2, 3:
        past.insert(0, numbers(shape, seed=seed))
        grad = tensor_of(past[0])
        direction = momentum_direction(velocity, grad, tensor_of(momentum), nesterov)
        wanted = sum(momentum**age * old for age, old in enumerate(past))
        expect(velocity, wanted, "the velocity must be updated in place, and only once")
        expect(direction, past[0] + momentum * wanted if nesterov else wanted, "the direction")
        expect(grad, past[0], "the gradient must not change")


def test_adamw_shrinks_weights_that_have_no_reason_to_stay():
    parameter = tensor_of([8.0, -2.0], requires_grad=True)
    parameter.grad = tensor_of([0.0, 0.0])
    AdamW([parameter], lr=0.5, weight_decay=0.25).step()
    expect(parameter, [7.0, -1.75])


@pytest.mark.parametrize("norm", [0.0, 0.5, 2.0, 8.0, math.inf, math.nan])
def test_clipping_only_ever_shortens(norm):
    def oracle(grad, norm, limit):
        return float(grad * np.minimum(limit / (norm + 1e-6), 1))

    expect_operator(clipped, oracle, (-3.0, norm, 2.0))


@settings(max_examples=25)
@given(
    st.lists(samples(shapes(max_size=3), overlap=False), min_size=1, max_size=3),
    st.sampled_from([1.0, 4.0, 1000.0]),
)
@example([Sample([3.0]), Sample([4.0])], 4.0)  # neither is too long alone
@example([Sample([0.0])], 1.0)
def test_the_gradients_are_clipped_as_one_vector(given_grads, limit):
    grads = [tensor_of(grad) for grad in given_grads]
    with counting_calls() as calls:
        norm = clip_gradients(grads, limit)
    expect(calls["download"], 0, "read no tensor's value in Python")
    length = np.linalg.norm(np.concatenate([grad.array.ravel() for grad in given_grads]))
    expect(norm, length, "return the norm from before clipping")
    for before, grad in zip(given_grads, grads):
        before.expect_holds(memory_of(grad), before.array * min(1, limit / (length + 1e-6)))


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
