import math

import numpy as np
import pytest

from bowdrill.testing import expect
from bowdrill.testing.tensors import tensor_of
from module4_nn.given.module import Module, Parameter
from module4_nn.given.optim.algorithms import SGD, Adam
from module4_nn.mixed_precision import Mixed, Scale, next_scale, unscale


def floats(*numbers):
    return tensor_of(np.array(numbers, "float32"))


def test_the_scale_falls_at_once_and_rises_slowly():
    scale, seen = Scale(64.0, patience=3, growth=4.0, backoff=0.25), []
    for is_finite in 1, 1, 0, 1, 1, 1, 1, 1, 1, 0, 0:
        scale = next_scale(scale, bool(is_finite))
        seen.append(scale.value)
    expect(seen, [64, 64, 16, 16, 16, 64, 64, 64, 256, 64, 16], "the scale after each step")
    expect(next_scale(Scale(2.0**127, patience=1), True).value, 2.0**127, "it must stay finite")


@pytest.mark.parametrize("bad", [4.0, math.inf, -math.inf, math.nan])
@pytest.mark.parametrize("place", [0, 1])
def test_every_gradient_is_unscaled_and_examined(place, bad):
    grads = [floats(8, bad if n == place else 4) for n in range(2)]
    expect(bool(unscale(grads, 4.0)), bad == 4, "whether all are finite")
    expect([x[0] for x in grads], [2, 2], "the first element of each")


def training(start, make, scale):
    model = Module()
    model.weight, model.unused = Parameter(floats(start)), Parameter(floats(5))
    mixed = Mixed(model, make, scale)
    return model, mixed, lambda slope: mixed.step(model.weight.float().sum() * slope)


def test_the_masters_keep_every_digit():
    model, mixed, _ = training(1.0001, SGD, Scale())
    expect([p.dtype for p in model.parameters()], ["float16"] * 2, "the model's dtypes")
    expect(mixed.masters, [[1.0001], [5]], "the masters")


def test_steps_too_small_for_a_half_add_up():
    model, mixed, step = training(1, lambda ps: SGD(ps, lr=2**-13), Scale(4.0))
    expect([step(1) for _ in range(8)], [True] * 8, "whether each step was taken")
    expect(mixed.masters[0], [1 - 2**-10], "the master")
    expect([p.float() for p in model.parameters()], [[1 - 2**-10], [5]], "the model's weights")


def test_a_gradient_too_small_for_a_half_survives():
    _, mixed, step = training(0, lambda ps: SGD(ps, lr=2**30), Scale(2.0**20))
    step(2**-30)
    expect(mixed.masters[0], [-1], "the master")


def test_an_overflow_skips_the_step_and_is_forgotten():
    model, mixed, step = training(1, lambda ps: Adam(ps, lr=0.25), Scale(2.0**17))
    expect([step(1), step(1)], [False, False], "whether steps were taken at 2**17 and 2**16")
    expect([mixed.masters[0], mixed.scale.value], [[1], 2.0**15], "the master and the scale")
    left = [p.grad for p in [*model.parameters(), *mixed.masters] if p.grad is not None]
    assert not any(x.any() for x in left), "a gradient is left behind"
    expect([step(1), model.weight.float()], [True, [0.75]], "the first step that fits")
