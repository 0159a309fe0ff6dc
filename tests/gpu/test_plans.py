"""What `jit` would launch on a GPU for steps of real size. Nothing is run."""

import itertools
import math
import re

import numpy as np
import pytest

import bowdrill as torch
from bowdrill.benchmarks.large import LARGE, gpt2
from bowdrill.benchmarks.workloads import WORKLOADS, training_step
from bowdrill.hostgpu.backend import on_host
from bowdrill.testing import expect
from module3_fast.given.compiler import gpu_runtime
from module3_fast.given.drivers.memory import Pool


class NoMemory:
    """A driver that hands out addresses, and does nothing."""

    target = None

    def __init__(self):
        self.addresses = itertools.count(1 << 32, 1 << 32)

    def allocate(self, size):
        return next(self.addresses)

    def download(self, array, address):
        array[:] = 0

    def __getattr__(self, name):
        return lambda *arguments: None


def nests_of(name, monkeypatch):
    nests, backend = [], gpu_runtime.OneNodeBackend(Pool(NoMemory()))
    monkeypatch.setattr(backend, "verify", lambda buffer, check: None)
    monkeypatch.setattr(
        gpu_runtime.GpuRuntime, "prepare", lambda _, some: nests.extend(some) or (lambda: None)
    )
    workload = (WORKLOADS | LARGE)[name]
    with on_host(backend):
        model = gpt2(torch, depth=1) if name == "gpt2" else workload.model(torch)  # All are alike.
        step = torch.jit(training_step(torch, model.to("hip")))
        batch = [torch.tensor(x).to("hip") for x in workload.batch()]
        nests.clear()
        step(*batch)
    return nests


@pytest.mark.parametrize("name", [*WORKLOADS, "resnet18", "gpt2"])
def test_a_float32_step_has_no_float64_and_no_long_fold_by_one_thread(name, monkeypatch):
    nests = nests_of(name, monkeypatch)
    folds = [nest for nest in nests if nest.start]
    assert len(folds) >= 5
    for nest in nests:
        source, *_, words = gpu_runtime.plan(nest)
        assert not re.findall(r"(?m)^(?!#define).*\b(?:float64|double)\b.*", source), nest
        if nest.start:
            terms, sharers = math.prod(nest.shape[axis] for axis in nest.folded), words[-2].value
            assert terms <= 1024 * sharers, nest


@pytest.mark.parametrize("length", [100_003, 1_048_583, 2_000_000])  # The first two are primes.
def test_a_long_sum_does_not_drift(host, length):
    x = torch.full((length,), 0.1, device="hip")
    expect(x.sum().item(), length * float(np.float32(0.1)), rtol=2e-5)


def test_a_gradient_that_gathers_many_terms_does_not_drift(host):
    bias = torch.zeros(2, device="hip", requires_grad=True)
    x = torch.full((150_001, 2), 0.1, device="hip")
    torch.jit(lambda: ((x + bias) * x).sum().backward())()
    expect(bias.grad, [15_000.1] * 2, rtol=2e-5)
