"""Nothing is sampled here. Your code is run once for each way that its choices could fall."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest

from bowdrill.testing import expect
from bowdrill.testing.tensors import tensor_of
from module4_nn.speculative_decoding import chances, judge, speculate

# The chances of each next token, after each last one.
TARGET = np.array([[0.5, 0.25, 0.25], [0.0, 0.25, 0.75], [0.125, 0.625, 0.25]])
DRAFT = np.array([[0.125, 0.875, 0.0], [0.5, 0.25, 0.25], [0.125, 0.625, 0.25]])


def outcomes(run):
    """Return the probability of each result of `run(choose)`."""
    found, scripts = Counter(), [([], 1.0)]
    while scripts:
        script, chance = scripts.pop()
        taken = []

        def choose(weights, script=script, taken=taken):
            nonlocal chance
            if len(taken) < len(script):
                taken.append(script[len(taken)])
                return taken[-1]
            weights = np.array(weights.tolist())
            assert weights.min() >= 0 < weights.sum(), f"nothing can be drawn from {weights}"
            first, *others = np.flatnonzero(weights).tolist()
            scripts.extend(([*taken, n], chance * weights[n] / weights.sum()) for n in others)
            chance *= weights[first] / weights.sum()
            taken.append(first)
            return first

        result = run(choose)
        found[result] += chance
    return found


def model(table, calls=None):
    def after(tokens, count):
        if calls is not None:
            calls.append(count)
        return tensor_of(table[list(tokens)[-count:]])

    return after


@pytest.mark.parametrize(
    ("temperature", "top_k", "wanted"),
    [
        (1, None, [1, 4, 4, 2]),
        (0.5, None, [1, 16, 16, 4]),
        (1, 3, [0, 4, 4, 2]),
        (0, 2, [0, 1, 0, 0]),
    ],
)
def test_the_chances_of_each_token(temperature, top_k, wanted):
    found = chances(tensor_of(np.log([[1.0, 4, 4, 2]] * 2)), temperature, top_k)
    expect(found, [np.divide(wanted, sum(wanted))] * 2)


@pytest.mark.parametrize("last", range(3))
def test_a_judged_guess_has_the_target_s_distribution_and_is_kept_as_often_as_can_be(last):
    draft, target = tensor_of(DRAFT[last]), tensor_of(TARGET[last])
    found = outcomes(lambda choose: (guess := choose(draft), judge(guess, draft, target, choose)))
    shares = [sum(p for (_, token), p in found.items() if token == n) for n in range(3)]
    expect(shares, TARGET[last], f"the chance of each token, with guesses from {DRAFT[last]}")
    kept = sum(found[n, n] for n in range(3))
    expect(kept, np.minimum(DRAFT[last], TARGET[last]).sum(), "the chance that a guess is kept")


@pytest.mark.parametrize(("ahead", "length"), [(1, 1), (1, 2), (2, 2), (1, 3)])
def test_a_whole_text_has_the_target_s_distribution(ahead, length):
    def write(choose):
        writer = speculate(model(TARGET), model(DRAFT), [1, 0], ahead, choose)
        return tuple(itertools.islice(writer, length))

    found, texts = outcomes(write), list(itertools.product(range(3), repeat=length))
    wanted = [math.prod(TARGET[pair] for pair in zip((0, *text), text)) for text in texts]
    expect([found[text] for text in texts], wanted, "the chance of each text, from 0, 0... on")


@pytest.mark.parametrize(("shift", "calls"), [(1, 2), (2, 8)], ids=["right", "wrong"])
def test_a_good_draft_saves_calls_of_the_target(shift, calls):
    counts, prompt = [], [0]
    target, draft = model(np.roll(np.eye(3), 1, 1), counts), model(np.roll(np.eye(3), shift, 1))
    writer = speculate(target, draft, prompt, 3, lambda weights: int(np.argmax(weights.tolist())))
    expect(list(itertools.islice(writer, 8)), [1, 2, 0, 1, 2, 0, 1, 2], "the greedy text")
    expect(counts, [4] * calls, "the count that the target is asked for, at each call")
    expect(prompt, [0], "the prompt was changed")
