import itertools

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import tensor_of
from bowdrill.testing.views import Sample, samples, shapes
from module2_tensors.given import randomness
from module2_tensors.given.history import grad_mode
from module4_nn import sampling as task
from module4_nn.sampling import generate, gumbel, keep_top, sample

DRAWS = 1200  # A frequency then has a standard deviation of at most 0.0145.
logits = samples(shapes(2, 2, min_size=1), among=[-3.0, -2.0, -1.0, 0.5, 2.0])


@given(st.integers(1, 2**24 - 1).map(lambda n: n / 2**24))
def test_gumbel_inverts_its_distribution(noise):
    expect(np.exp(-np.exp(-gumbel(noise))), noise, "the chance of a lower value must be `noise`")


def test_gumbel_is_finite_at_zero():
    expect(np.exp(-np.exp(-gumbel(0.0))), 2.0**-25, "take 0 as 2**-25", atol=0)


@settings(max_examples=30)
@given(logits, st.integers(1, 5))
@example(Sample(np.array([[1.0, 2.0, 3.0], [-4.0, -5.0, -6.0]])), 2)
def test_keep_top_hides_a_logit_if_k_others_in_its_row_beat_it(logits, k):
    x, before = logits.array, tensor_of(logits)
    beaten_by = (x[:, None, :] > x[:, :, None]).sum(-1)
    expect(keep_top(before, k), np.where(beaten_by < k, x, -np.inf))
    expect(before, x, "the logits that you were given must not change")


def test_keep_top_works_along_the_last_of_any_number_of_axes():
    logits = tensor_of(np.array([[[1.0, 3.0, 2.0]]]))
    expect(keep_top(logits, 2), [[[-np.inf, 3.0, 2.0]]])


@settings(max_examples=20)
@given(logits)
def test_a_temperature_of_zero_takes_the_first_of_the_best(logits):
    expect(sample(tensor_of(logits), temperature=0), logits.array.argmax(1))


@pytest.mark.parametrize(
    ("temperature", "top_k", "odds"),
    [(1.0, None, [1, 9, 4, 1]), (2.0, None, [1, 3, 2, 1]), (2.0, 2, [0, 3, 2, 0])],
)
def test_each_token_is_drawn_as_often_as_softmax_says(temperature, top_k, odds):
    randomness.manual_seed(0)
    rows = tensor_of(np.log([1, 9, 4, 1]) - 5).expand(DRAWS, 4)
    tokens = sample(rows, temperature, top_k)
    expect(tokens.shape, (DRAWS,), "there must be one token for each row")
    found = np.bincount(tokens.numpy(), minlength=4) / DRAWS
    expect(found, np.divide(odds, sum(odds)), "these are the tokens' frequencies", atol=0.06)


def test_gumbel_noise_is_added_and_not_subtracted():
    randomness.manual_seed(0)
    tokens = sample(tensor_of(np.log([15.0] + [1.0] * 15)).expand(300, 16)).numpy()
    expect((tokens == 0).mean(), 0.5, "one token has half of the chance here", atol=0.12)


def summing_model(shown):
    """Return a model that expects the sum of the tokens so far, modulo 7."""

    def model(tokens):
        expect(grad_mode.enabled, False, "the model must run inside no_grad")
        shown.append(tokens.shape[1])
        return tensor_of(np.eye(7)[tokens.numpy().cumsum(1) % 7])

    return model


@pytest.mark.parametrize("options", [{"temperature": 0}, {"temperature": 9.0, "top_k": 1}])
@pytest.mark.parametrize("prompt", [[[1], [3]], [[6, 5, 1, 2, 4]]])
def test_generate_feeds_back_its_latest_tokens(prompt, options):
    text, shown = np.array(prompt), []
    writer = generate(summing_model(shown), tensor_of(text), 3, **options)
    for token in itertools.islice(writer, 5):
        expect(token, text[:, -3:].sum(1) % 7, f"this should follow the last 3 of {text.tolist()}")
        expect(grad_mode.enabled, True, "yield outside no_grad")
        text = np.column_stack([text, token.numpy()])
    expect(len(shown), 5, "run the model once for each token that is asked for")


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch", "bowdrill")
