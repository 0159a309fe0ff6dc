import numpy as np
import pytest
from numba import cuda

from bowdrill.kernelcheck import Checker
from bowdrill.testing import expect
from bowdrill.testing.kernels import at_most, at_most_on_a_warp, larger, plus
from module3_fast.cuda_warp_reduce import fold_runs, warp_fold
from module3_fast.given.gpu import THREADS, WARP, WARPS


def fold_warps(x):
    fold, checker, out = warp_fold(plus), Checker(hardware=True), np.zeros_like(x)

    @cuda.jit
    def kernel(out, x):
        out[cuda.threadIdx.x] = fold(x[cuda.threadIdx.x])

    checker.launch(kernel, 1, len(x), out, x)
    return out, checker


def test_every_lane_gets_the_total_of_its_own_warp():
    expect(fold_warps(np.ones(WARP, int))[0], [WARP] * WARP, "with a 1 in every lane")
    x = np.arange(2 * WARP) ** 2
    expect(fold_warps(x)[0], x.reshape(2, WARP).sum(1).repeat(WARP))


def test_a_warp_needs_five_shuffles_and_no_memory():
    _, checker = fold_warps(np.ones(WARP, "float32"))
    at_most_on_a_warp(checker, "shuffles", 5, "Each step should double what a lane has seen.")
    at_most(checker.counts.shared_writes, 0, "writes to shared memory", "Use only shuffles.")


def fold_blocks(operator, start, x):
    checker, out = Checker(hardware=True), np.zeros_like(x)
    fold_runs(checker.launch, operator, start, out.reshape(-1), x.reshape(-1))
    return out, checker


@pytest.mark.parametrize("runs", [1, 2])
def test_every_thread_gets_the_total_of_the_block(runs):
    x = np.arange(runs * THREADS).reshape(runs, THREADS) % 7
    expect(fold_blocks(plus, 0, x)[0], x.sum(1, keepdims=True).repeat(THREADS, 1))


def test_the_highest_of_some_negative_numbers():
    x = -1 - np.roll(np.arange(THREADS, dtype="float32"), 200)
    expect(fold_blocks(larger, -np.inf, x)[0], [-1.0] * THREADS)


def test_one_number_from_each_warp_goes_through_shared_memory():
    counts = fold_blocks(plus, 0, np.ones(THREADS, "float32"))[1].counts
    advice = "Fold within each warp first, and let one lane write."
    at_most(counts.shared_writes, WARPS + 1, "writes to shared memory", advice)
    at_most(counts.barriers, 2, "barriers", "A shuffle needs none.")
