import functools
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from module3_fast.given.compiling import compiled
from module3_fast.given.panels import LOWEST
from module3_fast.given.vector import WIDTH
from module3_fast.online_softmax import absorb, streamed_average

prepared = {"plain": lambda function: function, "compiled": functools.cache(compiled)}
scores = st.sampled_from([0.0, 1.0, 2.0, -1.0, -math.inf])


@given(st.lists(st.tuples(scores, st.integers(-9, 9)), max_size=6), st.sampled_from([0, 1e4, -1e4]))
@example([(0.0, 1), (1.0, 3)], 0)
@example([(-math.inf, 5), (0.0, 1)], 0)
@example([(-math.inf, 5)], 0)
@example([(0.0, 1), (1.0, 3)], -1e4)
@example([(0.0, 1), (2000.0, 3), (0.0, 5)], 0)
def test_it_is_the_average_by_softmax(pairs, shift):
    seen = np.array([pair for pair in pairs if pair[0] > -math.inf]).reshape(-1, 2)
    powers = np.exp(seen[:, 0] - seen[:, 0].max(initial=-math.inf))
    expected = powers @ seen[:, 1] / powers.sum() if len(seen) else 0.0
    expect(streamed_average((score + shift, float(value)) for score, value in pairs), expected)


def test_it_keeps_no_pairs():
    tracemalloc.start()
    try:
        found = streamed_average((n / 1e9, 2.0) for n in range(20_000))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    expect(found, 2.0)
    assert peak < 60_000, f"it took {peak:,} bytes for 20,000 pairs: a few numbers are enough"


@pytest.mark.parametrize("how", prepared)
@pytest.mark.parametrize("heights", [[1], [2], [1, 1], [3, 1, 2]])
def test_blocks_of_scores_add_up_to_one_softmax_in_each_lane(how, heights):
    every = np.float32(np.random.default_rng(1).integers(-3, 4, (sum(heights), WIDTH)))
    every[:, 1], every[:, 2], every[0, 3], every[:, 4] = every[:, 1] + 500, -500, -np.inf, -np.inf
    highest, total, shrink = (np.full(WIDTH, x, "float32") for x in (LOWEST, 0, np.nan))
    for start, stop in zip(np.cumsum([0, *heights]), np.cumsum(heights)):
        before, block = np.float64(highest), every[start:stop].copy()
        prepared[how](absorb)(block.reshape(-1), highest, total, shrink)
        top, after = np.float64(every[:stop].max(0, initial=LOWEST)), f"after {stop} row(s)"
        powers = np.exp(every[:stop] - top)
        expect(highest, top, f"`highest` is wrong {after}")
        expect(block, powers[start:], f"the powers are wrong {after}", rtol=1e-5)
        expect(shrink, np.exp(before - top), f"`shrink` is wrong {after}", rtol=1e-5)
        expect(total, powers.sum(0), f"`total` is wrong {after}", rtol=1e-5)
