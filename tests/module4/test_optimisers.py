import math

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import expect_operator, forbid
from bowdrill.testing.tensors import counting_calls, memory_of, tensor_of
from bowdrill.testing.views import numbers, samples, shapes
from module4_nn import optimisers as task
from module4_nn.given.optim.algorithms import Adam
from module4_nn.optimisers import adam_descend, adam_update, blend, sgd_update, warmth

quarters = st.integers(-20, 20).map(lambda n: n / 4)
rates = st.sampled_from([0.125, 0.5, 0.001, 1.0])


@st.composite
def weights_and_gradient(draw):
    shape = draw(shapes(max_size=3))
    return draw(samples(shape, overlap=False)), draw(samples(shape))


@settings(max_examples=25)
@given(weights_and_gradient(), rates, st.booleans())
def test_sgd_steps_downhill_in_place(pair, lr, lr_is_a_tensor):
    weights, slopes = pair
    parameter, grad = tensor_of(weights, requires_grad=True), tensor_of(slopes)
    memory = memory_of(parameter)
    sgd_update(parameter, grad, tensor_of(lr) if lr_is_a_tensor else lr)
    weights.expect_holds(memory, weights.array - lr * slopes.array, "update the memory in place")
    slopes.expect_unchanged(memory_of(grad))
    assert parameter.is_leaf and parameter.requires_grad, "an update must leave no history"


@given(quarters, quarters, rates)
def test_blending_is_a_weighted_mean(average, value, rate):
    expect_operator(blend, lambda a, v, r: (1 - r) * a + r * v, (average, value, rate), unit=10.0)


@given(rates, st.integers(1, 40))
def test_warmth_is_what_an_average_of_ones_has_reached(rate, steps):
    expect(warmth(rate, steps), sum(rate * (1 - rate) ** age for age in range(steps)))


def test_warmth_needs_no_loop():
    expect(warmth(1e-12, 10**12), 1 - 1 / math.e, rtol=1e-3)


@given(quarters, quarters, quarters.map(abs), rates, rates, rates, rates)
@example(0.0, 1.0, 0.0, 1.0, 0.25, 1.0, 1.0)  # eps belongs outside the root
def test_adam_steps_by_the_mean_over_the_root_mean_square(weight, mean, square, lr, eps, w1, w2):
    def oracle(weight, mean, square, lr, eps, w1, w2):
        return weight - lr * mean / w1 / (math.sqrt(square / w2) + eps)

    expect_operator(adam_descend, oracle, (weight, mean, square, lr, eps, w1, w2), unit=100.0)


@settings(max_examples=20)
@given(weights_and_gradient())
def test_adam_updates_both_averages_and_then_the_weights(pair):
    weights, slopes = pair
    old_mean, old_square = numbers(weights.shape, seed=3), numbers(weights.shape)
    parameter, grad = tensor_of(weights, requires_grad=True), tensor_of(slopes)
    mean, square, memory = tensor_of(old_mean), tensor_of(old_square), memory_of(parameter)
    knobs = {"lr": 0.3, "eps": 0.2, "rate1": 0.1, "rate2": 0.4, "warmth1": 0.5, "warmth2": 0.8}
    with counting_calls() as calls:
        adam_update(parameter, grad, mean, square, **{k: tensor_of(v) for k, v in knobs.items()})
    expect(calls["download"], 0, "pass the settings to `compute.map`, without reading them")

    m, s = 0.9 * old_mean + 0.1 * slopes.array, 0.6 * old_square + 0.4 * slopes.array**2
    expect(mean, m, "`mean` must be updated in place")
    expect(square, s, "`square` must be updated in place")
    weights.expect_holds(memory, weights.array - 0.3 * (m / 0.5) / (np.sqrt(s / 0.8) + 0.2))
    slopes.expect_unchanged(memory_of(grad))


def test_a_steady_gradient_of_any_size_moves_adam_by_the_learning_rate():
    parameter = tensor_of([0.0, 0.0, 0.0], requires_grad=True)
    optimiser = Adam([parameter], lr=0.5)
    for step in range(1, 6):
        parameter.grad = tensor_of([1000.0, -0.1, 0.0])
        optimiser.step()
        expect(parameter, [-0.5 * step, 0.5 * step, 0.0], f"after step {step}")


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
