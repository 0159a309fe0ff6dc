"""Run nests on a GPU of either make. Only the driver differs."""

import math
from collections.abc import Sequence
from functools import cache, cached_property, partial
from importlib import import_module
from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.given.devices import real_backend
from module3_fast.given import cache as disk
from module3_fast.given.compiler import coalescing, gpu_products, lazy_backend
from module3_fast.given.compiler.program import Program
from module3_fast.given.compiler.runtime import Costs, Runtime
from module3_fast.given.drivers import memory as gpu_memory
from module3_fast.given.gpu_text import THREADS, Launchable, Sharing, function_source
from module3_fast.given.mma_text import Capability
from module3_fast.given.nest import Nest
from module3_fast.given.written import is_written
from module3_fast.render_c import render


def plan(nest: Nest, capability: Capability = (0, 0), allows_tf32: bool = False) -> Launchable:
    """Return the kernel for a nest."""
    if nest.factors:
        return gpu_products.plan(nest, capability, allows_tf32)
    folds = import_module("module3_fast.shared_folds") if is_written("shared_folds") else None

    def share(nest: Nest) -> Sharing | None:
        return folds.choose_sharing(nest) if folds and nest.start else None

    nest, sharing = coalescing.arranged(nest, share)
    results = math.prod(size for axis, size in enumerate(nest.shape) if axis not in nest.folded)
    body = folds.render_shared(nest) if folds and sharing else render(nest)
    threads = results * (sharing.sharers if sharing else 1)
    source = function_source(nest, body, sharing, fixes_sizes=True)
    return Launchable(nest, source, math.ceil(threads / THREADS), sharing)


@cache
def _kernel(driver: gpu_memory.Driver, source: str) -> Any:
    image = disk.remembered(disk.digest(driver.target, source), lambda: driver.compile(source))
    return driver.load(image, "kernel")


class GpuRuntime(Runtime):
    def __init__(self, driver: gpu_memory.Driver, allows_tf32: bool = False) -> None:
        self.driver = driver
        self.plan = partial(plan, capability=driver.capability, allows_tf32=allows_tf32)
        self.source = lambda nest: self.plan(nest).source
        self.costs = Costs(
            parts=1024,  # More would fill the GPU better, but one thread has to add them up.
            slice_size=1 << 24,
            # Tiles are square, and are loaded along whichever axis a factor is stored.
            uses_worth_a_transpose=math.inf,
            is_quicker_flipped=gpu_products.is_stored_by_columns,
            widens_long_sums=False,
            reorders_padding=True,
            narrow_factors=gpu_products.for_tensor_cores(driver.capability, allows_tf32=False),
        )

    @cached_property
    def with_tf32(self) -> Runtime:
        return GpuRuntime(self.driver, allows_tf32=True)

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
        launches = [
            (_kernel(self.driver, one.source), (one.blocks, 1, 1), (THREADS, 1, 1), one.parameters)
            for one in map(self.plan, nests)
        ]
        return self.driver.record(launches)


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
