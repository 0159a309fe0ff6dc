import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.sequences import noise, randomise
from bowdrill.testing.tensors import expect_gradients, tensor_of
from bowdrill.testing.views import Sample, numbers, samples
from module0_operators.given.dtypes import DType
from module4_nn import attention as task
from module4_nn.attention import (
    SelfAttention,
    attention_weights,
    causal_mask,
    merge_heads,
    penalty,
    split_heads,
)

sizes, seeds = st.integers(1, 3), st.integers(0, 99)
batches = st.sampled_from([(), (2,), (2, 1)])


def weights_of(query, key, shown=1.0):
    odds = np.exp(query @ key.swapaxes(-1, -2) / np.sqrt(key.shape[-1])) * shown
    return odds / odds.sum(-1, keepdims=True)


def test_a_query_may_see_itself_and_the_past():
    expect([penalty(1, key) for key in range(3)], [0, 0, -np.inf])


@pytest.mark.parametrize("dtype", [DType.float32, DType.float64])
@pytest.mark.parametrize(("queries", "keys"), [(1, 1), (3, 3), (2, 4), (3, 2)])
def test_the_causal_mask_hides_what_is_above_the_diagonal(queries, keys, dtype):
    mask = causal_mask(queries, keys, dtype, "cpu")
    expect(mask, np.where(np.tri(queries, keys), 0, -np.inf))
    expect(mask.dtype, dtype, "the mask must have the dtype that was asked for")


@settings(max_examples=12)
@given(batches, sizes, sizes, sizes, seeds)
@example((), 2, 3, 4, 0)
def test_weights_are_a_softmax_of_scaled_dot_products(batch, queries, keys, size, seed):
    query, key = noise(*batch, queries, size, seed=seed), noise(*batch, keys, size, seed=seed + 1)
    expect_gradients(attention_weights, query, key, twin=weights_of)


def test_the_mask_is_added_after_the_scaling_and_before_the_softmax():
    mask = np.array([[0, -np.inf, 1], [-2, 0.5, -np.inf]])
    expect_gradients(
        lambda query, key: attention_weights(query, key, tensor_of(mask)),
        noise(2, 2, 4),
        noise(2, 3, 4),
        twin=lambda query, key: weights_of(query, key, np.exp(mask)),
    )


def test_a_perfect_match_does_not_overflow():
    query, key = tensor_of(np.array([[100.0]])), tensor_of(np.array([[100.0], [-100.0]]))
    expect(attention_weights(query, key), [[1, 0]], "use your own softmax")


@settings(max_examples=20)
@given(samples(st.sampled_from([(3, 6), (2, 2, 6), (1, 2, 3, 6)])), st.sampled_from([1, 2, 3]))
@example(Sample(numbers((2, 6))), 2)
def test_each_head_gets_a_chunk_of_every_position(x, heads):
    chunks = np.stack(np.split(x.array, heads, axis=-1), axis=-3)
    expect(split_heads(tensor_of(x), heads), chunks, "this is split_heads")
    expect(merge_heads(tensor_of(chunks)), x.array, "this is merge_heads")


@pytest.mark.parametrize(("shape", "heads"), [((1, 2), 1), ((3, 4), 2), ((2, 3, 6), 3)])
def test_self_attention_is_each_head_looking_back_alone(shape, heads):
    layer = SelfAttention(shape[-1], heads)
    p = randomise(layer)

    def twin(x):
        parts = np.split(x @ p["project.weight"].T + p["project.bias"], 3 * heads, axis=-1)
        answers = [
            weights_of(query, key, np.tri(shape[-2])) @ value
            for query, key, value in (parts[head::heads] for head in range(heads))
        ]
        return np.concatenate(answers, axis=-1) @ p["combine.weight"].T + p["combine.bias"]

    expect_gradients(layer, noise(*shape), twin=twin)


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch", "bowdrill")
