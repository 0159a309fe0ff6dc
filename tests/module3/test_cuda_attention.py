import numpy as np
import pytest
from numba import cuda

from bowdrill.kernelcheck import Checker
from bowdrill.testing import expect
from bowdrill.testing.kernels import at_most, at_most_on_a_warp, small_numbers
from module3_fast.cuda_attention import TILE, causal_attention, fill


@cuda.jit
def show_a_tile(out, matrix):
    tile = cuda.shared.array((TILE, 3), np.float32)
    fill(tile, matrix, 1, 3, 2)
    cuda.syncthreads()
    for n in range(2):
        out[cuda.threadIdx.x, n] = tile[cuda.threadIdx.x, n]


def test_fill_copies_rows_and_ends_with_zeros():
    out = np.ones((TILE, 2), "float32")
    Checker().launch(show_a_tile, 1, TILE, out, np.arange(1, 7, dtype="float32"))
    expect(out[:3], [[3, 4], [5, 6], [0, 0]], "the first rows, from row 1 of 3")
    expect(out[3:].any(), False, "the rest should be zeros")


def run(length, size, scale=0.1, hardware=False, shift=0):
    query, key, value = (small_numbers((length, size), "float32", seed) for seed in (1, 2, 3))
    query, key = query * np.float32(scale), key + np.float32(shift)
    scores = np.where(np.tri(length, dtype=bool), np.float64(query) @ key.T, -np.inf)
    weights = np.exp(scores - scores.max(1, keepdims=True))
    out, checker = np.zeros_like(query), Checker(hardware=hardware)
    causal_attention(checker.launch, out, query.copy(), key.copy(), value.copy())
    checker.require_written(out.reshape(-1), range(out.size))
    expect(out, weights @ value / weights.sum(1, keepdims=True), rtol=1e-4, atol=1e-4)
    return checker


@pytest.mark.parametrize(("length", "size"), [(1, 1), (2, 1), (3, 2), (TILE, 1), (TILE + 3, 3)])
def test_it_is_causal_attention(length, size):
    run(length, size)


@pytest.mark.parametrize("shift", [0, 100, -100])
def test_scores_may_be_huge(shift):
    run(6, 1, scale=8, shift=shift)


def test_tiles_are_read_once_by_neighbours_and_the_future_not_at_all():
    size = 8
    checker, tile = run(2 * TILE, size, hardware=True), TILE * size
    advice = "The first block needs one tile of keys and of values, and the second two."
    at_most(checker.counts.reads, (2 + 2 * 3) * tile, "global reads", advice)
    at_most(checker.counts.writes, 2 * tile, "global writes", "Write only the answers.")
    advice = "A thread's row is not its neighbour's neighbour: pass it through a tile."
    at_most_on_a_warp(checker, "transactions", 10 * tile / 8, advice)
    advice = "Pad a tile's rows, so that a column is spread over the banks."
    at_most_on_a_warp(checker, "conflicts", 10 * size, advice)
