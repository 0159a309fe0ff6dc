"""Each fault is planted in a kernel. The lines marked `# here` are those that must be reported."""

import inspect
import math
import os
import subprocess
import sys

import numpy as np
import pytest
from numba import cuda, float32

from bowdrill import paths
from bowdrill.kernelcheck import Checker, KernelFault


def launch(kernel, grid, block, *arguments):
    checker = Checker(compile=False)
    checker.launch(kernel, grid, block, *arguments)
    return checker


@cuda.jit
def missing_barrier(out, x):
    tile = cuda.shared.array(4, float32)
    me = cuda.threadIdx.x
    tile[me] = x[me]  # here
    out[cuda.grid(1)] = tile[max(me - 1, 0)]  # here


@cuda.jit
def refills_too_soon(out, x):
    tile = cuda.shared.array(4, float32)
    me = cuda.threadIdx.x
    for _ in range(2):
        tile[me] = x[me]  # here
        cuda.syncthreads()
        out[cuda.grid(1)] = tile[3 - me]  # here


@cuda.jit
def lost_update(out, x):
    out[0] += x[cuda.grid(1)]  # here


@cuda.jit
def blocks_collide(out, x):
    cuda.syncthreads()
    out[cuda.threadIdx.x] = 1.0  # here


@cuda.jit
def barrier_between_blocks(out, x):
    out[cuda.grid(1)] = 1.0  # here
    cuda.syncthreads()
    x[cuda.grid(1)] = out[0]  # here


@cuda.jit
def overwrites_what_another_block_read(out, x):
    out[cuda.grid(1)] = x[0]  # here
    cuda.syncthreads()
    if cuda.grid(1) == 7:
        x[0] = 0.0  # here


@cuda.jit
def reads_during_atomics(out, x):
    cuda.atomic.add(out, 0, 1.0)  # here
    x[cuda.grid(1)] = out[0]  # here


@cuda.jit  # here
def returns_early(out, x):
    if cuda.threadIdx.x == 2:
        return
    cuda.syncthreads()  # here


@cuda.jit
def two_barriers(out, x):
    if cuda.threadIdx.x < 3:
        cuda.syncthreads()  # here
    else:
        cuda.syncthreads()  # here


@cuda.jit(device=True)
def wait():
    cuda.syncthreads()


@cuda.jit
def one_barrier_from_two_calls(out, x):
    wait() if cuda.threadIdx.x else wait()


@cuda.jit
def reads_unwritten_shared(out, x):
    tile = cuda.shared.array((2, 4), float32)
    tile[0, cuda.threadIdx.x] = 1.0
    cuda.syncthreads()
    out[cuda.grid(1)] = tile[1][2]  # here


@cuda.jit
def relies_on_the_last_block(out, x):
    tile = cuda.shared.array(1, float32)
    if cuda.grid(1) == 0:
        tile[0] = 1.0
    cuda.syncthreads()
    out[cuda.grid(1)] = tile[0]  # here


@cuda.jit
def reads_unwritten_local(out, x):
    totals = cuda.local.array(2, float32)
    totals[1] += 1.0  # here


@cuda.jit
def runs_off_the_end(out, x):
    out[cuda.grid(1)] = x[cuda.grid(1) + 1]  # here


@cuda.jit
def negative_index(out, x):
    out[cuda.grid(1)] = x[cuda.grid(1) - 1]  # here


@cuda.jit
def runs_into_the_next_row(out, x):
    tile = cuda.shared.array((4, 3), float32)
    tile[0, cuda.threadIdx.x] = 1.0  # here


@cuda.jit
def fractional_index(out, x):
    out[cuda.grid(1) / 2] = 1.0  # here


@cuda.jit
def leaves_a_gap(out, x):
    if cuda.grid(1) < 6:
        out[cuda.grid(1)] = 1.0  # here


def helper():
    return 1.0


@cuda.jit
def calls_plain_python(out, x):
    out[cuda.grid(1)] = helper()  # here


@cuda.jit
def too_much_shared(out, x):
    cuda.shared.array((128, 128), float32)  # here


# The kernel, the kind of fault, its address, and the numbers of its threads in the whole grid.
PLANTED = [
    (missing_barrier, "race", "tile[0]", [0, 1]),
    (refills_too_soon, "race", "tile[1]", [1, 2]),
    (lost_update, "race", "out[0]", [0, 1]),
    (blocks_collide, "race", "out[0]", [0, 4]),
    (barrier_between_blocks, "race", "out[0]", [0, 4]),
    (overwrites_what_another_block_read, "race", "x[0]", [0, 7]),
    (reads_during_atomics, "race", "out[0]", [0, 1]),
    (returns_early, "barrier", "", [0, 2]),
    (two_barriers, "barrier", "", [0, 3]),
    (reads_unwritten_shared, "uninitialised", "tile[1, 2]", [0]),
    (relies_on_the_last_block, "uninitialised", "tile[0]", [4]),
    (reads_unwritten_local, "uninitialised", "totals[1]", [0]),
    (runs_off_the_end, "index", "x[8]", [7]),
    (negative_index, "index", "x[-1]", [0]),
    (runs_into_the_next_row, "index", "tile[0, 3]", [3]),
    (fractional_index, "index", "out[0.0]", [0]),
    (leaves_a_gap, "unwritten", "out[6]", [5]),
    (calls_plain_python, "compile", "", [0]),
    (too_much_shared, "launch", "", [0]),
]


def fault_of(kernel):
    out = np.zeros(8)
    with pytest.raises(KernelFault) as caught:
        launch(kernel, 2, 4, out, np.ones(8)).require_written(out, range(8))
    return caught.value


@pytest.mark.parametrize("case", PLANTED, ids=lambda case: case[0].py_func.__name__)
def test_a_planted_fault_is_caught_twenty_times_in_twenty(case):
    kernel, kind, address, threads = case
    source, first = inspect.getsourcelines(kernel.py_func)
    marked = {first + n for n, line in enumerate(source) if "# here" in line}
    faults = [fault_of(kernel) for _ in range(20)]
    assert len(set(map(str, faults))) == 1
    fault = faults[0]
    assert (fault.kind, fault.address) == (kind, address)
    assert {line.number for line in fault.lines} == marked
    assert [thread.block[0] * 4 + thread.place[0] for thread in fault.threads] == threads
    for part in address, *map(str, fault.threads), *(f"test_checker.py:{n}" for n in marked):
        assert part in str(fault)


def test_a_barrier_in_a_device_function_differs_for_each_call():
    assert fault_of(one_barrier_from_two_calls).kind == "barrier"


def test_an_array_passed_twice_is_one_array():
    @cuda.jit
    def shift(out, x):
        out[cuda.grid(1)] = x[cuda.grid(1) + 1]

    x = np.ones(8)
    launch(shift, 1, 4, x.copy(), x)
    with pytest.raises(KernelFault, match=r"race on out\[1\]"):
        launch(shift, 1, 4, x, x)


def test_a_correct_kernel_passes_and_is_counted():
    @cuda.jit
    def transpose(out, x, total):
        tile = cuda.shared.array((2, 3), float32)
        column, row = cuda.grid(2)
        tile[row, column] = x[row][column]
        cuda.syncthreads()
        n = row * cuda.blockDim.x + column
        out[n // 2, n % 2] = tile[n % 2, n // 2]
        cuda.atomic.add(total, 0, tile[0, 1])

    x, out, total = np.arange(6.0).reshape(2, 3), np.zeros((3, 2)), np.zeros(1)
    counts = launch(transpose, 1, (3, 2), out, x, total).counts
    assert (out == x.T).all() and total[0] == 6
    assert vars(counts) == {
        **{"launches": 1, "threads": 6, "reads": 6, "writes": 6, "atomics": 6},
        **{"shared_reads": 12, "shared_writes": 6, "barriers": 1, "depth": 2 + 4},
    }


def test_arithmetic_follows_ieee_as_on_a_gpu():
    @cuda.jit
    def kernel(out):
        out[0], out[1], out[2] = math.exp(1e9), math.log(out[1]), 1.0 / out[2]

    out = np.zeros(3)
    launch(kernel, 1, 1, out)
    assert out.tolist() == [math.inf, -math.inf, math.inf]


@pytest.mark.parametrize(
    ("grid", "block"), [(0, 1), (1.5, 1), (1, 1025), (1, (64, 32)), ((1, 65536), 1), (1, ())]
)
def test_a_launch_that_a_gpu_would_refuse(grid, block):
    with pytest.raises(KernelFault) as caught:
        launch(two_barriers, grid, block, np.zeros(1), np.zeros(1))
    assert caught.value.kind == "launch"


def test_arguments_that_a_gpu_would_refuse():
    with pytest.raises(KernelFault, match="the argument x is a list"):
        launch(lost_update, 1, 1, np.zeros(1), [1.0])
    with pytest.raises(KernelFault, match="decorate it with @cuda.jit"):
        launch(helper, 1, 1)


def test_an_ordinary_error_names_its_thread():
    @cuda.jit
    def kernel():
        cuda.syncthreads()
        if cuda.grid(1) == 6:
            cuda.ballot_sync(0, 0)

    with pytest.raises(AttributeError, match="(?s)no cuda.ballot_sync.*thread 2 of block 1"):
        launch(kernel, 2, 4)


def test_the_manual_s_example_gives_the_manual_s_report(tmp_path):
    manual = (paths.PROJECT / "docs" / "cuda.md").read_text(encoding="utf-8")
    script, report = manual.split("```")[1:4:2]
    (tmp_path / "shift.py").write_text(script.removeprefix("python\n"))
    environment = {**os.environ, "BOWDRILL_TREE": "reference"}
    command = [sys.executable, tmp_path / "shift.py"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert report.strip() in done.stderr
