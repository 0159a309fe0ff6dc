import numpy as np
import pytest

from bowdrill.kernelcheck import Checker
from bowdrill.testing import expect
from bowdrill.testing.kernels import at_most, at_most_on_a_warp, small_numbers
from module3_fast.cuda_double_buffer import DEPTH, EACH, SIDE, TILE, buffered_matmul


def run(down, steps, across, hardware=False):
    left = small_numbers((down * TILE, steps * DEPTH), "float32")
    right = small_numbers((steps * DEPTH, across * TILE), "float32", seed=2)
    out, checker = np.zeros((len(left), right.shape[1]), "float32"), Checker(hardware=hardware)
    buffered_matmul(checker.launch, out, left.copy(), right.copy())
    checker.require_written(out.reshape(-1), range(out.size))
    expect(out, left @ right)
    return checker


@pytest.mark.parametrize(
    ("down", "steps", "across"), [(1, 1, 1), (1, 2, 1), (1, 3, 1), (2, 1, 1), (1, 2, 2)]
)
def test_it_multiplies(down, steps, across):
    run(down, steps, across)


def test_a_step_has_two_wide_loads_one_barrier_and_no_stall():
    short, long = (run(1, steps, 1, hardware=True) for steps in (1, 3))
    warps = SIDE * SIDE // 32
    advice = "For each step, a thread needs one `load_four` from each factor."
    at_most_on_a_warp(long, "requests", short.costs.requests + 2 * 2 * warps, advice)
    advice = "Neighbouring threads should load neighbouring fours."
    at_most_on_a_warp(long, "transactions", short.costs.transactions + 4 * TILE, advice)
    barriers = long.counts.barriers - short.counts.barriers
    at_most(
        barriers, 2, "barriers for two more steps", "Store in one copy while the other is read."
    )
    advice = "Do this step's arithmetic between loading the next tiles and storing them."
    at_most_on_a_warp(long, "stalls", short.costs.stalls, advice)
    advice = "Keep a row of the right tile in registers."
    at_most(long.counts.shared_reads, 3 * DEPTH * 2 * EACH * SIDE**2, "shared reads", advice)
