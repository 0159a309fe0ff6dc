"""Run nests on a GPU of either make. Only the driver differs."""

import math
from collections.abc import Sequence
from ctypes import c_int64
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.given.devices import real_backend
from module3_fast.given import cache as disk
from module3_fast.given import gpu_text, index_text, loops
from module3_fast.given.compiler import gpu_products, lazy_backend
from module3_fast.given.compiler.program import Program
from module3_fast.given.compiler.runtime import Costs, Runtime
from module3_fast.given.drivers import memory as gpu_memory
from module3_fast.given.nest import Nest
from module3_fast.given.written import is_written
from module3_fast.render_c import render


def plan(nest: Nest) -> tuple[str, Sequence[int], Sequence[int], list[c_int64]]:
    """Return a nest's source, and the grid, block and parameters with which to launch it."""
    sharing = None
    if nest.factors:
        nest, blocks, body = gpu_products.render_matmul(nest)
    else:  # The axes go in the result's order in memory, unless an input moves along more of them.
        leader = max(nest.layouts[::-1], key=lambda layout: np.count_nonzero(layout.strides))
        nest = nest.with_layouts(loops.in_memory_order([leader, *nest.layouts])[1:])
        threads = leader.size // math.prod(nest.shape[axis] for axis in nest.folded)
        if nest.start and is_written("shared_folds"):
            folds = import_module("module3_fast.shared_folds")
            sharing, body = folds.choose_sharing(nest), folds.render_shared(nest)
            threads *= sharing.sharers
        else:
            body = render(nest)
        blocks = math.ceil(threads / gpu_text.THREADS)
    words = [c_int64(word) for word in (*index_text.arguments(nest), *(sharing or ()))]
    source = gpu_text.function_source(nest, body, sharing)
    return source, (blocks, 1, 1), (gpu_text.THREADS, 1, 1), words


@cache
def _kernel(driver: gpu_memory.Driver, source: str) -> Any:
    image = disk.remembered(disk.digest(driver.target, source), lambda: driver.compile(source))
    return driver.load(image, "kernel")


class GpuRuntime(Runtime):
    costs = Costs(
        parts=1024,  # More would fill the GPU better, but one thread has to add them up.
        slice_size=1 << 24,
        # Tiles are square, and are loaded along whichever axis a factor is stored.
        uses_worth_a_transpose=math.inf,
        is_quicker_flipped=lambda product: False,
        widens_long_sums=False,
    )

    def __init__(self, driver: gpu_memory.Driver) -> None:
        self.driver, self.source = driver, lambda nest: plan(nest)[0]

    def address(self, buffer: gpu_memory.DeviceBuffer) -> int:
        return buffer.address

    def buffer_at(self, address: int, size: int, dtype: DType) -> gpu_memory.DeviceBuffer:
        return gpu_memory.BorrowedBuffer(address, size, dtype.storage)

    def copy(self, target: int, origin: int, size: int) -> None:
        self.driver.copy(target, origin, size)

    def send(self, target: int, array: np.ndarray) -> None:
        self.driver.upload(target, array)

    def wait(self) -> None:
        self.driver.synchronize()

    def prepare(self, nests: Sequence[Nest]) -> Any:
        plans = map(plan, nests)
        return self.driver.record([(_kernel(self.driver, code), *rest) for code, *rest in plans])


def make_runtime(device: str) -> Runtime:
    return GpuRuntime(real_backend(device).pool.driver)  # type: ignore[attr-defined]


def _as_graph(primitive: str) -> Any:
    def run(backend: gpu_memory.GpuBackend, *operands: Any, **options: Any) -> None:
        getattr(lazy := lazy_backend.LazyBackend(backend), primitive)(*operands, **options)
        runtime = GpuRuntime(backend.pool.driver)
        trace, windows = lazy.trace(lazy.graph.contents.survivors())
        Program(trace, backend, runtime).rest(runtime.addresses(windows))()

    return run


class OneNodeBackend(gpu_memory.GpuBackend):
    """A whole back end made of the compiler: each primitive is a graph of one node."""

    device = "hip"
    map, reduce, matmul = _as_graph("map"), _as_graph("reduce"), _as_graph("matmul")
    gather, scatter_add = _as_graph("gather"), _as_graph("scatter_add")
