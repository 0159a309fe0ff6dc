"""What `jit` would launch on a GPU for steps of real size. Only a few blocks are ever run."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest

import bowdrill as torch
from bowdrill.benchmarks.plans import STEPS, kernels_of, planning
from bowdrill.hostgpu.watching import watch
from bowdrill.testing import expect
from module0_operators.given.dtypes import DType
from module2_tensors.given.geometry import span
from module2_tensors.layout import Layout
from module3_fast.given.compiler import gpu_runtime
from module3_fast.given.graph import input_number
from module3_fast.given.nest import Nest, Operand

each_step = pytest.mark.parametrize("name", STEPS)


def on_zeros(kernel, step):
    """Watch every so many blocks of a launch, on memory that is aligned as the real is."""
    memory, operands = [], []
    for operand in kernel.nest.operands:
        memory.append(np.zeros(span(operand.layout) * operand.itemsize + 32, "uint8"))
        start = memory[-1].ctypes.data
        operands.append(operand._replace(address=start + (operand.address - start) % 32))
    kernel = kernel._replace(nest=replace(kernel.nest, operands=tuple(operands)))
    return watch(kernel.source, kernel.nest, kernel.blocks, kernel.words, step)


@each_step
def test_a_float32_step_has_no_float64_no_long_fold_by_one_thread_and_short_indices(name):
    assert sum(bool(kernel.nest.start) for kernel in kernels_of(name)) >= 4
    for nest, source, _, sharing in kernels_of(name):
        assert not re.findall(r"(?m)^(?!#define).*\b(?:float64|double)\b.*", source), nest
        assert "typedef int Index;" in source
        if nest.start:
            terms = math.prod(nest.shape[axis] for axis in nest.folded)
            assert terms <= 1024 * sharing.sharers, nest


@each_step
def test_no_map_or_reduction_races_or_wastes_many_transactions(host, name):
    ratios = []
    for kernel in kernels_of(name):
        if not kernel.nest.factors and not kernel.nest.lookup:
            costs = on_zeros(kernel, step=kernel.blocks // 2 + 1).costs
            ratios.append(costs.transactions / costs.fewest_transactions)
    *others, worst = sorted(ratios)
    # One kernel of the CNN reads a flattened gradient, each element of it for four terms.
    assert max(others) <= 1.5 and worst <= (1.55 if name == "cnn" else 1.5)


def test_no_matmul_of_a_convolutional_network_races(host):
    products = [kernel for kernel in kernels_of("cnn") if kernel.nest.factors]
    assert all(on_zeros(kernel, step=kernel.blocks).barriers for kernel in products)


def test_a_huge_nest_has_long_indices():
    row = Operand(0, DType.float32, Layout((2**31,), (1,)))
    kernel = gpu_runtime.plan(Nest((row, row), ((1, input_number(0, DType.float32)),)))
    assert "typedef int64 Index;" in kernel.source
    assert [word.value for word in kernel.parameters] == kernel.words


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((10_000_019,), 0), ((3, 10_000_019), (0, 1)), ((1_000_003, 3), 0), ((1031, 9973), (0, 1))],
    ids=str,
)
def test_a_long_sum_is_split_whatever_its_factors(shape, axes):
    with planning() as nests:
        torch.empty(shape, device="hip").sum(axes)
    kernels = [gpu_runtime.plan(nest) for nest in nests]
    assert max(kernel.blocks for kernel in kernels) >= 4
    for nest, source, _, sharing in kernels:
        assert "typedef float64" not in source
        assert not sharing or math.prod(nest.shape[n] for n in nest.folded) <= 2**16


def test_uneven_parts_add_up(host):
    a, b = (np.random.default_rng(n).integers(-3, 4, (3, 10_007)).astype("float32") for n in (0, 1))
    work = torch.jit(lambda a, b: (a @ b.T, (a * b).sum(1), (a - b).amax(), a.T.sum(0)))
    found = work(torch.tensor(a, device="hip"), torch.tensor(b, device="hip"))
    for one, wanted in zip(found, (a @ b.T, (a * b).sum(1), (a - b).max(), a.sum(1)), strict=True):
        expect(one, wanted, rtol=0, atol=0)


@pytest.mark.parametrize("length", [100_003, 1_048_583, 2_000_000])  # The first two are primes.
def test_a_long_sum_does_not_drift(host, length):
    x = torch.full((length,), 0.1, device="hip")
    expect(x.sum().item(), length * float(np.float32(0.1)), rtol=2e-5)


def test_a_gradient_that_gathers_many_terms_does_not_drift(host):
    bias = torch.zeros(2, device="hip", requires_grad=True)
    x = torch.full((150_001, 2), 0.1, device="hip")
    torch.jit(lambda: ((x + bias) * x).sum().backward())()
    expect(bias.grad, [15_000.1] * 2, rtol=2e-5)
