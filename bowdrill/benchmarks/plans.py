"""What `jit` would launch on a GPU, found with no GPU and no memory."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np

import bowdrill as torch
from bowdrill.benchmarks.large import LARGE, gpt2
from bowdrill.benchmarks.workloads import WORKLOADS, training_step
from bowdrill.hostgpu.backend import on_host
from module3_fast.given.compiler import gpu_runtime
from module3_fast.given.drivers.memory import Pool
from module3_fast.given.gpu_text import Launchable
from module3_fast.given.nest import Nest

STEPS = *WORKLOADS, "resnet18", "gpt2"


class NoMemory:
    """A driver that hands out addresses, and does nothing."""

    target: object = None
    capability = 9, 0

    def __init__(self) -> None:
        self.addresses = itertools.count(1 << 32, 1 << 32)

    def allocate(self, size: int) -> int:
        return next(self.addresses)

    def download(self, array: np.ndarray, address: int) -> None:
        array[:] = 0

    def __getattr__(self, name: str) -> Any:
        return lambda *arguments: None


@contextmanager
def planning() -> Iterator[list[Nest]]:
    """Serve `device="hip"` with nothing, and list the nests that it is given."""
    nests, backend = list[Nest](), gpu_runtime.OneNodeBackend(Pool(NoMemory()))

    def prepare(runtime: object, more: list[Nest]) -> Callable[[], None]:
        nests.extend(more)
        return lambda: None

    with (
        patch.object(backend, "verify"),
        patch.object(gpu_runtime.GpuRuntime, "prepare", prepare),
        on_host(backend),
    ):
        yield nests


@cache
def kernels_of(name: str) -> list[Launchable]:
    """Return one of each kind of launch in a training step. GPT-2 has one layer: all are alike."""
    workload = (WORKLOADS | LARGE)[name]
    with planning() as nests:
        model = gpt2(torch, depth=1) if name == "gpt2" else workload.model(torch)
        step = torch.jit(training_step(torch, model.to("hip")))
        batch = [torch.tensor(x).to("hip") for x in workload.batch()]
        nests.clear()
        step(*batch)
    kernels = map(gpu_runtime.plan, nests)
    return list({(one.source, *one.nest.layouts): one for one in kernels}.values())
