"""The CUDA back end on a laptop: its memory is the host's, and its launches are checked."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bowdrill.kernelcheck.checker import Checker
from bowdrill.kernelcheck.report import Counts
from module3_fast.given.cuda.backend import CudaBackend
from module3_fast.given.drivers.memory import DeviceBuffer, GpuError, OutOfMemoryError, Pool

JUNK = 0xFF  # As a float it is NaN, so a result that was never written shows.


class HostDriver:
    """A `gpu_memory.Driver` with `capacity` bytes of ordinary memory. It counts the copies."""

    target: object = None
    capability = 0, 0

    def __init__(self, capacity: int = 2**30) -> None:
        self.capacity = capacity
        self.blocks: dict[int, np.ndarray] = {}
        self.allocations = self.uploads = self.downloads = self.waits = 0

    def array(self, address: int, size: int, dtype: np.dtype) -> np.ndarray:
        start = address if address in self.blocks else max(at for at in self.blocks if at < address)
        return np.frombuffer(self.blocks[start].data, dtype, size, address - start)

    def allocate(self, size: int) -> int:
        if size + sum(block.size for block in self.blocks.values()) > self.capacity:
            raise OutOfMemoryError(f"no room for {size} bytes")
        block = np.full(size, JUNK, np.uint8)
        self.blocks[block.ctypes.data] = block
        self.allocations += 1
        return block.ctypes.data

    def free(self, address: int) -> None:
        del self.blocks[address]

    def upload(self, address: int, array: np.ndarray) -> None:
        self.uploads += 1
        ctypes.memmove(address, array.tobytes(), array.nbytes)

    def download(self, array: np.ndarray, address: int) -> None:
        self.downloads += 1
        array[:] = self.array(address, array.size, array.dtype)

    def copy(self, target: int, origin: int, size: int) -> None:
        ctypes.memmove(target, origin, size)

    def synchronize(self) -> None:
        self.waits += 1

    def compile(self, source: str) -> bytes:
        raise GpuError("the kernel checker runs no C: for `jit`, use bowdrill.hostgpu")

    def record(self, launches: Sequence[Any]) -> Callable[[], None]:
        def replay() -> None:
            for launch in launches:
                self.launch(*launch)

        return replay

    def load(self, image: bytes, name: str) -> Any:
        raise GpuError("compiled GPU code needs a GPU")

    def launch(
        self, kernel: Any, grid: Sequence[int], block: Sequence[int], parameters: Sequence[Any]
    ) -> None:
        raise GpuError("compiled GPU code needs a GPU")


class CheckedCudaBackend(CudaBackend):
    """Serves `device="cuda"` inside `devices.use_backend(...)`. Keep the tensors tiny."""

    def __init__(self, matmul: str | None = None, capacity: int = 2**30) -> None:
        self.driver, self.counts = HostDriver(capacity), Counts()
        super().__init__(matmul, Pool(self.driver), self._checked_launch)

    def _checked_launch(self, kernel: Any, grid: Any, block: Any, *arguments: Any) -> None:
        checker = Checker(compile=False)
        checker.counts = self.counts
        checker.launch(kernel, grid, block, *self._on_host(arguments))

    def _on_host(self, argument: Any) -> Any:
        if isinstance(argument, DeviceBuffer):
            return self.driver.array(argument.address, argument.size, argument.dtype)
        if isinstance(argument, tuple):
            return getattr(argument, "_make", tuple)(map(self._on_host, argument))
        return argument
