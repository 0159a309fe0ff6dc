"""The checker's warps: shuffles, and the costs that NVIDIA's programming guide describes."""

import numpy as np
import pytest
from numba import cuda

from bowdrill.kernelcheck import Checker, KernelFault
from module3_fast.given.cuda import compiler

ALL, N = 0xFFFFFFFF, 8
MORE = N + 1
LANES = np.arange(32)


def costs(kernel, *arguments, block=32):
    checker = Checker(compile=False, hardware=True)
    checker.launch(kernel, 1, block, *arguments)
    return checker.costs


@cuda.jit
def read_global(x, step, shift):
    x[cuda.threadIdx.x * step + shift]


@pytest.mark.parametrize(
    ("dtype", "step", "shift", "moved", "fewest"),
    [
        ("float32", 1, 0, 4, 4),
        ("float32", 1, 1, 5, 4),
        ("float32", -1, 31, 4, 4),
        ("float32", 2, 0, 8, 4),
        ("float32", 8, 0, 32, 4),
        ("float32", 0, 3, 1, 1),
        ("float64", 1, 0, 8, 8),
        ("int8", 1, 0, 1, 1),
    ],
)
def test_transactions(dtype, step, shift, moved, fewest):
    found = costs(read_global, np.zeros(300, dtype), step, shift)
    assert (found.transactions, found.fewest_transactions) == (moved, fewest)


@pytest.mark.parametrize(
    ("number", "step", "conflicts"),
    [(np.float32, 1, 0), (np.float32, 2, 1), (np.float32, 32, 31), (np.float32, 33, 0)]
    + [(np.float64, 1, 0), (np.float64, 2, 2), (np.int8, 1, 0)],
)
def test_bank_conflicts(number, step, conflicts):
    @cuda.jit
    def kernel():
        tile = cuda.shared.array(1100, number)
        tile[cuda.threadIdx.x * step] = 1
        cuda.syncthreads()
        tile[0]  # One word for all the lanes is no conflict.

    assert costs(kernel).conflicts == conflicts


def test_a_warp_runs_along_x_and_then_y():
    @cuda.jit
    def kernel(x):
        x[cuda.threadIdx.y, cuda.threadIdx.x] = 1

    assert costs(kernel, np.zeros((16, 64), "float32"), block=(4, 16)).transactions == 16


@pytest.mark.parametrize(("size", "divergences"), [(1, 4), (32, 0)])
def test_a_branch_diverges_only_if_it_splits_a_warp(size, divergences):
    @cuda.jit
    def kernel(x):
        if cuda.threadIdx.x // size % 2:
            x[cuda.threadIdx.x] = 1
        else:
            x[cuda.threadIdx.x] = 2

    assert costs(kernel, np.zeros(64), block=64).divergences == divergences


def test_each_line_has_its_own_costs():
    @cuda.jit
    def kernel(out, x):
        for turn in range(2):
            value = x[cuda.threadIdx.x * 8 + turn]
            out[turn * 32 + cuda.threadIdx.x] = value

    checker = Checker(compile=False, hardware=True)
    checker.launch(kernel, 1, 32, np.zeros(64, "float32"), np.zeros(256, "float32"))
    assert [one.transactions for _, one in sorted(checker.lines.items())] == [64, 8]
    assert "value = x[cuda.threadIdx.x * 8 + turn]" in checker.report()


@pytest.mark.parametrize(
    ("name", "sources"),
    [
        ("shfl_sync", np.full(32, 3)),
        ("shfl_xor_sync", LANES ^ 3),
        ("shfl_up_sync", np.where(LANES < 3, LANES, LANES - 3)),
        ("shfl_down_sync", np.where(LANES > 28, LANES, LANES + 3)),
    ],
)
def test_shuffles(name, sources):
    @cuda.jit
    def kernel(out):
        once = getattr(cuda, name)(ALL, cuda.threadIdx.x, 3)
        cuda.syncthreads()
        out[cuda.threadIdx.x] = 100 * cuda.shfl_sync(ALL, cuda.threadIdx.x // 32, 0) + once

    out = np.zeros(64, int)
    assert costs(kernel, out, block=64).shuffles == 4
    assert out.tolist() == [*sources, *(sources + 132)]


def half_shuffle(mask, reach):
    @cuda.jit
    def kernel(out):
        if cuda.laneid < 16:
            out[cuda.laneid] = cuda.shfl_xor_sync(mask, cuda.laneid, reach)
        cuda.syncthreads()

    return kernel


def test_some_lanes_may_shuffle_among_themselves():
    costs(half_shuffle(0xFFFF, 1), out := np.zeros(16, int))
    assert out.tolist() == (LANES[:16] ^ 1).tolist()


@pytest.mark.parametrize(
    ("mask", "reach", "words"),
    [(ALL, 1, "lane 16 never"), (0xFFFF, 16, "reads lane 16"), (0xFFFE, 1, "its own lane")],
)
def test_a_shuffle_needs_every_lane_that_it_names(mask, reach, words):
    with pytest.raises(KernelFault, match=words) as fault:
        costs(half_shuffle(mask, reach), np.zeros(16, int))
    assert fault.value.kind == "warp"


@pytest.mark.parametrize("writer", [0, 1, 31])
def test_a_shuffle_is_no_barrier(writer):
    @cuda.jit
    def kernel(x):
        value = cuda.shfl_sync(ALL, x[0], 0)
        if cuda.laneid == writer:
            x[0] = value

    with pytest.raises(KernelFault, match="race"):
        costs(kernel, np.zeros(1))


def test_a_thread_does_not_race_with_itself_across_a_shuffle():
    @cuda.jit
    def kernel(x):
        x[cuda.laneid] = cuda.shfl_xor_sync(ALL, x[cuda.laneid], 1)

    costs(kernel, x := LANES.copy())
    assert x.tolist() == (LANES ^ 1).tolist()


@cuda.jit
def by_a_name(x):
    x[0] = cuda.shared.array((N, MORE), np.float32).size


@cuda.jit
def by_plain_numbers(x):
    size = 8 + 1
    x[0] = cuda.shared.array(size, np.float32).size


@cuda.jit
def by_a_sum(x):
    x[0] = cuda.shared.array((N, N + 1), np.float32).size


@cuda.jit
def by_a_variable(x):
    size = 2 * N
    x[0] = cuda.local.array(shape=size, dtype=np.float32).size


@cuda.jit
def by_the_block(x):
    x[0] = cuda.shared.array(cuda.blockDim.x, np.float32).size


@pytest.mark.parametrize("judge", ["checker", "compiler"])
def test_the_checker_refuses_the_shapes_that_the_compiler_does(judge):
    if judge == "compiler" and not compiler.is_installed():
        pytest.skip("the extra `cuda` is not installed")

    def is_refused(kernel):
        try:
            Checker(judge == "compiler", judge == "checker").launch(kernel, 1, 1, np.zeros(1))
        except KernelFault as fault:
            return fault.kind == "compile"
        return False

    kernels = by_a_name, by_plain_numbers, by_a_sum, by_a_variable, by_the_block
    assert list(map(is_refused, kernels)) == [False, False, True, True, True]
