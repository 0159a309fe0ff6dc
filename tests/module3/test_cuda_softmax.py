import numpy as np
import pytest

from bowdrill.kernelcheck import Checker
from bowdrill.testing import expect
from bowdrill.testing.kernels import at_most, at_most_on_a_warp
from module3_fast.cuda_softmax import softmax_rows
from module3_fast.given.gpu import THREADS


def run(scores, hardware=False):
    x, checker = np.array(scores, "float32", ndmin=2), Checker(hardware=hardware)
    out, powers = np.zeros_like(x), np.exp(np.float64(x) - x.max(1, keepdims=True))
    softmax_rows(checker.launch, out.reshape(-1), x.copy().reshape(-1), x.shape[1])
    checker.require_written(out.reshape(-1), range(out.size))
    expect(out, powers / powers.sum(1, keepdims=True), rtol=1e-4)
    return checker


@pytest.mark.parametrize(
    "scores", [[5], [0, 0], [[0, 1, 2], [3, 1, 1]], [1000, 1001], [-1000, -1001], [-np.inf, 2, 3]]
)
def test_short_rows(scores):
    run(scores)


@pytest.mark.parametrize("slope", [0, 0.01, -0.01, 1])
def test_a_row_that_is_longer_than_the_block(slope):
    run(slope * np.arange(2 * THREADS + 3))


def test_a_thread_may_begin_with_a_hidden_score():
    run([-np.inf] * THREADS + [1, 2])


def test_a_row_is_read_twice_and_written_once_by_neighbours():
    width = 4 * THREADS
    checker = run(np.arange(width) % 5, hardware=True)
    advice = "One pass can find both the highest score and the total."
    at_most(checker.counts.reads, 2 * width, "global reads", advice)
    at_most(checker.counts.writes, width, "global writes", "Write only the answer.")
    advice = "At each step, neighbouring threads should take neighbouring elements."
    at_most_on_a_warp(checker, "transactions", 3 * width / 8, advice)
    advice = "All the threads should share the row."
    at_most(checker.counts.depth, 60, "steps that must follow one another", advice)
