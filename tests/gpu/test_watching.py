"""The checks and counts for generated C, on planted faults, and beside the Python checker."""

from dataclasses import replace

import numpy as np
import pytest
from numba import cuda

from bowdrill.hostgpu.watching import watch
from bowdrill.kernelcheck import Checker, KernelFault
from bowdrill.testing.generated import Memory, nest_of
from module3_fast.given.gpu_text import function_source
from module3_fast.given.index_text import arguments

WIDE = ["#define AS(Type, place) (*(Type *)&(place))", "typedef struct { float at[4]; } Run;"]


def run(*lines, blocks=1):
    memories = [Memory(np.zeros(2048, "float32")) for _ in range(2)]
    nest, body = nest_of(memories), ["__shared__ float tile[1024]; int me = threadIdx.x;", *lines]
    return watch(function_source(nest, body, definitions=WIDE), nest, blocks, arguments(nest))


@pytest.mark.parametrize(
    ("kind", "wrong"),
    [
        ("race", "p1[me / 2] = 1;"),
        ("race", "p1[me] = 1;"),  # Between blocks.
        ("race", "p1[0] += 1;"),
        ("race", "add_float32(&p1[0], p1[0]);"),
        ("race", "tile[me] = 1; p1[thread] = tile[me / 2];"),
        ("race", "tile[me] = 1; __syncthreads(); p1[thread] = tile[255 - me]; tile[me] = 2;"),
        ("race", "AS(Run, p1[thread * 4]) = AS(Run, p0[0]); p0[thread + 3] = 1;"),
        ("uninitialised", "tile[me] = 1; __syncthreads(); p1[thread] = tile[me + 1];"),
        ("index", "p1[thread] = p0[me - 1];"),
        ("index", "p1[thread] = p0[(int)p0[0] + 100000000];"),
        ("index", "tile[me * 5] = 1;"),
        ("index", "Run run = AS(Run, p0[me]);"),
    ],
)
def test_a_fault_is_found_with_its_line(host, kind, wrong):
    with pytest.raises(KernelFault) as caught:
        run("int unused;", wrong, blocks=2)
    assert caught.value.kind == kind
    assert {line.text for line in caught.value.lines} == {wrong}


@pytest.mark.parametrize(
    "right",
    [
        "add_float32(&p1[0], p0[0]);",
        "p1[thread] += p0[me] == 0 && p0[0];",
        "tile[me] = 1; __syncthreads(); p1[thread] = tile[255 - me]; // tile[me] = 2;",
        "float *mine = tile + me; *mine = 1; __syncthreads(); p1[thread] = tile[0];",
    ],
)
def test_right_code_has_no_fault(host, right):
    assert run(right, blocks=2).costs.requests >= 16


@cuda.jit
def by_hand(x, out):
    tile, me = cuda.shared.array(1024, np.float32), cuda.threadIdx.x
    held = x[me * 3 + 1]
    tile[me * 4] = held
    cuda.syncthreads()
    if me % 2:
        out[me] = tile[(255 - me) * 4]


def test_the_counts_are_those_of_the_checker_for_python(host):
    found = run(
        "float held = p0[me * 3 + 1];",
        "tile[me * 4] = held;",
        "__syncthreads();",
        "if (me % 2) p1[me] = tile[(255 - me) * 4];",
    )
    checker = Checker(compile=False, hardware=True)
    checker.launch(by_hand, 1, 256, *np.zeros((2, 2048), "float32").copy())
    assert found.costs == checker.costs
    assert min(vars(replace(found.costs, shuffles=1)).values()) > 0
    assert "tile[me * 4] = held;" in found.report()
