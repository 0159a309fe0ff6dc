"""Run nests on a GPU of either make. Only the driver differs."""

import math
from collections.abc import Callable, Sequence
from ctypes import c_int64
from functools import cache
from typing import Any

import numpy as np

from module2_tensors.given.devices import backend_for
from module3_kernels.given import cache as disk
from module3_kernels.given.cpu_text import arguments
from module3_kernels.given.gpu_memory import DeviceBuffer, Driver, GpuBackend, Pool
from module3_kernels.given.gpu_products import SCRATCH, in_parts, render_matmul, tiling
from module3_kernels.given.gpu_text import THREADS, function_source
from module3_kernels.given.lazy_backend import LazyBackend
from module3_kernels.given.loops import in_memory_order
from module3_kernels.given.nest import Nest
from module3_kernels.given.runtime import Program, Runtime
from module3_kernels.render_c import render


def plan(nest: Nest) -> tuple[str, Sequence[int], Sequence[int], list[c_int64]]:
    """Return a nest's source, and the grid, block and parameters with which to launch it."""
    if nest.factors:
        (_, blocks, parts), (nest, body) = tiling(nest), render_matmul(nest)
    else:  # The axes go in the result's order in memory, unless an input moves along more of them.
        leader = max(nest.layouts[::-1], key=lambda layout: np.count_nonzero(layout.strides))
        nest = nest.with_layouts(in_memory_order([leader, *nest.layouts])[1:])
        results = leader.size // math.prod(nest.shape[axis] for axis in nest.folded)
        blocks, parts, body = math.ceil(results / THREADS), 1, render(nest)
    words = [c_int64(word) for word in arguments(nest)]
    return function_source(nest, body), (blocks, parts, 1), (THREADS, 1, 1), words


@cache
def _kernel(driver: Driver, source: str) -> Any:
    key = disk.digest(driver.target, source)
    if (image := disk.load(key)) is None:
        disk.save(key, image := driver.compile(source))
    return driver.load(image, "kernel")


class GpuRuntime(Runtime):
    parts = 1024  # More would fill the GPU better, but one thread has to add them up.

    def __init__(self, pool: Pool) -> None:
        self.driver, self.scratch = pool.driver, DeviceBuffer(pool, SCRATCH, np.float64)

    def address(self, buffer: DeviceBuffer) -> int:
        return buffer.address

    def copy(self, target: int, origin: int, size: int) -> None:
        self.driver.copy(target, origin, size)

    def send(self, target: int, array: np.ndarray) -> None:
        self.driver.upload(target, array)

    def wait(self) -> None:
        self.driver.synchronize()

    def source(self, nest: Nest) -> str:
        return plan(nest)[0]

    def prepare(self, nests: Sequence[Nest]) -> Callable[[], None]:
        plans = [plan(part) for nest in nests for part in in_parts(nest, self.scratch.address)]
        return self.driver.record([(_kernel(self.driver, code), *rest) for code, *rest in plans])


def make_runtime(device: str) -> Runtime:
    return GpuRuntime(backend_for(device).pool)  # type: ignore[attr-defined]


def _as_graph(primitive: str) -> Any:
    def run(backend: GpuBackend, *operands: Any, **options: Any) -> None:
        getattr(lazy := LazyBackend(backend), primitive)(*operands, **options)
        Program(lazy, GpuRuntime(backend.pool))()

    return run


class OneNodeBackend(GpuBackend):
    """A whole back end made of the compiler: each primitive is a graph of one node."""

    device = "hip"
    map, reduce, matmul = _as_graph("map"), _as_graph("reduce"), _as_graph("matmul")
    gather, scatter_add = _as_graph("gather"), _as_graph("scatter_add")
