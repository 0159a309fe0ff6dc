"""The GPU runtime on a laptop: its memory is the host's, and a C compiler builds its kernels."""

import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from bowdrill.hostgpu import compiler
from bowdrill.kernelcheck.backend import HostDriver
from module2_tensors.given.devices import use_backend
from module3_fast.given.compiler.gpu_runtime import OneNodeBackend
from module3_fast.given.compiler.program import runtime_for
from module3_fast.given.drivers.memory import Pool


class HostCDriver(HostDriver):
    def __init__(self, capability: tuple[int, int]) -> None:
        super().__init__()
        self.capability = capability
        self.target = compiler.command(), compiler.OPTIONS, compiler.HEADERS, platform.platform()

    def compile(self, source: str) -> bytes:
        return compiler.compile_for_host(source)

    def load(self, image: bytes, name: str) -> Any:
        return compiler.HostKernel(image)

    def launch(
        self, kernel: Any, grid: Sequence[int], block: Sequence[int], parameters: Sequence[Any]
    ) -> None:
        kernel(grid, block[0], [word.value for word in parameters])


class HostBackend(OneNodeBackend):
    """It has the tensor cores of an NVIDIA GPU of this `capability`, such as (7, 5)."""

    def __init__(self, capability: tuple[int, int] = (9, 0)) -> None:
        super().__init__(Pool(HostCDriver(capability)))


@contextmanager
def on_host(backend: OneNodeBackend | None = None) -> Iterator[OneNodeBackend]:
    """Serve `device="hip"` from the CPU for a while, both inside `jit` and outside it."""
    import_module("bowdrill.front.torch")  # Its first import puts every device back to the default.
    backend = backend or HostBackend()
    runtime_for.cache_clear()
    try:
        with use_backend(backend):
            yield backend
    finally:
        runtime_for.cache_clear()
