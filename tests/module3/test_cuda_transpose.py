import numpy as np
import pytest

from bowdrill.kernelcheck import Checker
from bowdrill.testing import expect
from bowdrill.testing.kernels import at_most, at_most_on_a_warp
from module3_fast.cuda_transpose import transpose


def run(rows, columns, dtype="float32"):
    checker, x = Checker(hardware=True), np.arange(rows * columns, dtype=dtype)
    out = np.full_like(x, -1)
    transpose(checker.launch, out, x, rows, columns)
    checker.require_written(out, range(out.size))
    expect(out.reshape(columns, rows), np.arange(x.size).reshape(rows, columns).T)
    return checker


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (2, 3), (9, 2), (2, 33), (35, 3), (34, 37)])
def test_it_transposes(rows, columns):
    run(rows, columns)


def test_large_integers_stay_exact():
    x, out = np.array([2**62 + 1, 1]), np.zeros(2, int)
    transpose(Checker(hardware=True).launch, out, x, 1, 2)
    expect(out, x)


def test_global_accesses_are_coalesced():
    checker = run(32, 64)
    at_most(
        checker.counts.reads + checker.counts.writes, 2 * 32 * 64, "accesses", "Move each once."
    )
    advice = "Neighbouring values of threadIdx.x should touch neighbouring elements."
    at_most_on_a_warp(checker, "transactions", 2 * 32 * 64 / 8, advice)


def test_no_lanes_wait_for_one_bank():
    advice = "Float32s that are a multiple of 32 apart share a bank."
    at_most_on_a_warp(run(32, 32), "conflicts", 0, advice)
