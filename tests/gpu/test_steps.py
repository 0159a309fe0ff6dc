"""Whole steps through the generated C: on the CPU, and on a GPU if there is one."""

import math

import numpy as np
import pytest

import bowdrill as torch
from bowdrill.benchmarks.agreement import expect_same_run, train
from bowdrill.testing import expect
from module0_operators.given.dtypes import DType
from module0_operators.given.expression import evaluate
from module0_operators.given.tracing import trace
from module2_tensors.given import compute
from module2_tensors.given.devices import backend_for, use_backend
from module2_tensors.given.python_backend import PythonBackend
from module3_fast.given.compiler import gpu_products
from module3_fast.given.drivers.memory import GpuError


def eagerly(step):
    return step


def test_the_demo_s_jitted_steps_agree_with_eager_steps_on_the_cpu(host):
    expect_same_run(train("demo", 4, "hip", torch.jit), train("demo", 4, "cpu", eagerly))


@pytest.mark.parametrize(("name", "wrap"), [("tiny-reader", torch.jit), ("tiny-mlp", eagerly)])
def test_training_agrees_with_plain_python(host, name, wrap):
    with use_backend(PythonBackend()):
        wanted = train(name, 2, "cpu", eagerly)
    expect_same_run(train(name, 2, "hip", wrap), wanted)


@pytest.mark.parametrize("device", ["cuda", "hip"])
@pytest.mark.parametrize("name", ["demo", "mlp", "lstm", "transformer"])
def test_jitted_training_on_a_real_gpu(device, name):
    try:
        backend_for(device)
    except GpuError as error:
        pytest.skip(str(error))
    expect_same_run(train(name, 16, device, torch.jit), train(name, 16, "cpu", eagerly))


def test_a_bad_index_is_reported_after_later_replays(host):
    table = torch.arange(3.0).to("hip")
    look_up = torch.jit(lambda index: table[index])
    good, bad = torch.tensor([1]).to("hip"), torch.tensor([7]).to("hip")
    for index in good, good, good, bad, good:
        found = look_up(index)
    with pytest.raises(IndexError, match="index 7"):
        found.item()
    expect(found.item(), 1)


def test_a_replay_neither_waits_nor_allocates(host):
    weight = torch.ones(3, device="hip")
    step = torch.jit(lambda x: weight.add_(x * torch.rand(3, device="hip")).sum())
    x, driver = torch.ones(3, device="hip"), host.pool.driver
    for _ in range(4):
        step(x)
    before = driver.waits, driver.downloads, driver.allocations
    step(x)
    assert (driver.waits, driver.downloads, driver.allocations) == before


def test_a_shorter_batch_needs_no_new_code(host, sources):
    train("tiny-mlp", 6, "hip", torch.jit, 2)
    before = set(sources)
    train("tiny-mlp", 5, "hip", torch.jit, 2)
    assert set(sources) == before != set()


@pytest.mark.parametrize(
    ("shape", "each", "is_split"),
    [
        ((33, 17, 35), 2, False),
        ((70, 5, 40), 4, False),
        ((130, 19, 135), 8, False),
        ((5, 1200, 7), 2, True),
    ],
)
def test_each_tiling_finishes_with_the_statements(
    host, sources, monkeypatch, shape, each, is_split
):
    (rows, inner, columns), random = shape, np.random.default_rng(0)
    monkeypatch.setattr(gpu_products, "BUSY", 9 if each == 2 else 2)  # As if the GPU were tiny.
    a, b, c = (
        random.integers(-3, 4, size).astype("float32")
        for size in [(rows, inner), (inner, columns), columns]
    )
    layer = torch.jit(lambda a, b, c: (a @ b + c).relu())
    found = layer(*(torch.tensor(x, device="hip") for x in (a, b, c)))
    expect(found, np.maximum(a @ b + c, 0), rtol=0, atol=0)
    (product,) = [source for source in sources if "EACH = " in source]
    assert f"EACH = {each}," in product
    assert (len(sources) > 1) == is_split, "a second kernel adds up the parts"
    assert ("?" in product.split(" product =")[1]) != is_split, "relu should be in the epilogue"


def _integers(which, a, b):
    return a // b if which == 0 else a * b + a if which == 1 else -a if which == 2 else abs(a)


def test_integers_wrap_and_never_trap(host):
    edges = [-(2**63), -7, -1, 0, 1, 2, 2**63 - 1]
    grids = [grid.ravel() for grid in np.meshgrid(range(4), edges, edges)]
    formula = trace(_integers, (DType.int64,) * 3, DType.int64)
    expected = [evaluate(formula, row) for row in np.stack(grids, 1).tolist()]
    found = compute.map(_integers, *(torch.tensor(grid, device="hip") for grid in grids))
    assert found.tolist() == expected


def test_a_float_that_no_integer_holds_becomes_the_lowest(host):
    x = torch.tensor([math.nan, math.inf, -math.inf, 1e30, -2.5], device="hip")
    assert x.long().tolist() == [-(2**63)] * 4 + [-2]
