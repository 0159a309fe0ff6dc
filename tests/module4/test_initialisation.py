import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from module2_tensors.given.randomness import manual_seed
from module4_nn import initialisation as task
from module4_nn.initialisation import fans, kaiming_normal, symmetric_uniform, xavier_uniform

SHAPES = [(20, 150), (150, 20), (25, 20, 2, 3)]  # 3,000 numbers each


@pytest.fixture(autouse=True)
def seeded():
    manual_seed(0)


def expect_spread(weights, variance, tails):
    """The limits are at least six standard errors wide, so right code passes on any draw."""
    values = weights.numpy().astype(float) / math.sqrt(variance)
    expect(values.mean(), 0.0, "the mean, in standard deviations, must be about 0", atol=0.12)
    expect(values.var() * variance, variance, "the variance is wrong", rtol=0.16)
    expect(bool(np.abs(values).max() > 1.7321), tails, "is the distribution uniform, or normal?")


@given(st.lists(st.integers(1, 5), min_size=2, max_size=5).map(tuple))
@example((2, 3, 5, 7))
def test_the_fans_count_the_weights_of_one_output_and_of_one_input(shape):
    weights = np.ones(shape)
    expect(fans(shape), (weights[0].size, weights[:, 0].size))


@pytest.mark.parametrize("bound", [0.01, 3.0])
def test_uniform_weights_fill_their_range(bound):
    weights = symmetric_uniform((3000,), bound)
    expect([weights.numpy().min(), weights.numpy().max()], [-bound, bound], rtol=0.02)
    expect_spread(weights, bound**2 / 3, tails=False)


@pytest.mark.parametrize(("shape", "gain"), [*zip(SHAPES, [1.0, 3.0, 0.5])])
def test_xavier_splits_the_difference_between_the_fans(shape, gain):
    weights = xavier_uniform(shape, gain)
    expect(weights.shape, shape)
    expect_spread(weights, gain**2 * 2 / sum(fans(shape)), tails=False)


@pytest.mark.parametrize("shape", SHAPES)
def test_kaiming_keeps_the_size_of_a_signal_through_a_relu(shape):
    weights = kaiming_normal(shape)
    expect(weights.shape, shape)
    expect_spread(weights, 2 / math.prod(shape[1:]), tails=True)


@pytest.mark.parametrize(
    "draw", [lambda s: symmetric_uniform(s, 1), xavier_uniform, kaiming_normal]
)
def test_draws_differ_but_a_seed_repeats_them(draw):
    manual_seed(5)
    first, second = draw((2, 3)), draw((2, 3))
    manual_seed(5)
    expect(draw((2, 3)), first, "the same seed must give the same weights: use `randomness`")
    assert first.tolist() != second.tolist(), "two draws gave the same weights"
    expect(first.dtype, "float32")


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
