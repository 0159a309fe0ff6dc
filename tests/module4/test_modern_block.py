from dataclasses import replace

import numpy as np
import pytest

from bowdrill.testing import expect, llamas
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import expect_gradients, largest_buffer, tensor_of
from module4_nn import modern_block as task
from module4_nn.modern_block import Llama, grouped_attention, rms_norm, rotated, swiglu


def numbers(*shape, seed=0):
    return np.random.default_rng(seed).integers(-4, 5, shape) / 2


def test_the_norm_and_its_gradients():
    expect_gradients(
        lambda x, gain: rms_norm(x, gain, 0.5), numbers(2, 3), numbers(3, seed=1),
        twin=lambda x, gain: gain * x / np.sqrt((x**2).mean(-1, keepdims=True) + 0.5),
    )  # fmt: skip


def test_the_gate_is_the_first_half():
    expect_gradients(
        swiglu, numbers(2, 4), twin=lambda x: x[:, :2] / (1 + np.exp(-x[:, :2])) * x[:, 2:]
    )


def test_points_turn_as_complex_numbers_do():
    x, angles = numbers(2, 3, 4), numbers(3, 2, seed=1)
    points = (x[..., :2] + 1j * x[..., 2:]) * np.exp(1j * angles)
    found = rotated(*map(tensor_of, (x, np.cos(angles), np.sin(angles))))
    expect(found, np.concatenate([points.real, points.imag], -1))


@pytest.mark.parametrize(
    ("batch", "heads", "groups", "places"),
    [
        ((), 1, 1, [0, 1, 2]),
        ((), 1, 1, [1]),
        ((), 4, 2, [2]),
        ((), 2, 1, [1, 2]),
        ((2,), 6, 2, [1]),
    ],
    ids=str,
)
def test_neighbouring_heads_share_a_group_and_no_query_sees_ahead(batch, heads, groups, places):
    query = numbers(*batch, heads, len(places), 2)
    key, value = (numbers(*batch, groups, 3, 2, seed=seed) for seed in (1, 2))
    found = grouped_attention(*map(tensor_of, (query, key, value, np.array(places))))
    expect(found, llamas.attention(query, key, value, places))


def test_keys_are_not_repeated_for_each_head():
    inputs = [tensor_of(x) for x in (numbers(4, 1, 8), *numbers(2, 1, 9, 8), np.array([8]))]
    largest = largest_buffer(lambda: grouped_attention(*inputs))
    assert largest <= 72, f"the keys are 72 numbers, and it made a tensor of {largest}"


@pytest.mark.parametrize(
    ("changes", "tokens"),
    [
        ({"depth": 0}, [3]),
        ({"depth": 1}, [3]),
        ({"depth": 1}, [3, 1]),
        ({"is_tied": False}, [3, 1, 4]),
    ],
    ids=str,
)
def test_the_model_s_logits(changes, tokens):
    config, parts = replace(llamas.TINY, **changes), llamas.Drawn()
    found = Llama(config, parts)(tensor_of(np.array([tokens])))
    expect(found[0].detach(), llamas.logits(config, parts.weights, tokens), rtol=1e-3, atol=1e-4)


def test_each_block_gives_its_number_and_turns_by_the_places_that_it_is_given():
    model, calls = Llama(llamas.TINY, llamas.Drawn()), []

    def attend(number, query, key, value):
        calls.append((number, query.shape, key.detach().numpy().copy()))
        return query * 0

    for place in 0, 3:
        model.read(tensor_of(np.array([2])), tensor_of(np.array([place])), attend)
    expect([call[:2] for call in calls[:2]], [(0, (4, 1, 4)), (1, (4, 1, 4))])
    first, later = (key[..., 0] + 1j * key[..., 2] for _, _, key in calls[::2])
    expect(np.angle(later / first), [[3], [3]], "the first point turns by 1 a place", rtol=1e-4)


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch", "bowdrill")
