"""Memory on a GPU of any make: what a driver must offer, and a pool on top of it."""

import gc
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from module0_operators.given.dtypes import DType
from module2_tensors.given.backend import Backend
from module2_tensors.given.view import Buffer

MOST_CHECKS = 4096  # Those that wait for a download each hold a block of memory.


class GpuError(RuntimeError):
    """There is no usable GPU, or its driver has reported a failure."""


class OutOfMemoryError(GpuError):
    """The GPU is full. Nothing is damaged: free some tensors and carry on."""


class Driver(Hashable, Protocol):
    """One GPU with one stream: a queue of work that it does in order, while Python goes on."""

    target: object  # What compiled code depends on, beside its source.
    capability: tuple[int, int]  # NVIDIA's generation, such as (7, 5). Other makes have (0, 0).

    def allocate(self, size: int) -> int:
        """Return the address of `size` new bytes, or raise OutOfMemoryError."""

    def free(self, address: int) -> None:
        """Wait for the queue to empty, and give memory back."""

    def upload(self, address: int, array: np.ndarray) -> None:
        """Queue a copy of a contiguous array, which the caller may change at once."""

    def download(self, array: np.ndarray, address: int) -> None:
        """Wait for the queue to empty, and fill a contiguous array."""

    def copy(self, target: int, origin: int, size: int) -> None:
        """Queue a copy of so many bytes within the GPU."""

    def synchronize(self) -> None:
        """Wait for the queue to empty."""

    def compile(self, source: str) -> bytes:
        """Return machine code for some C, in which no multiply has been fused with an add."""

    def record(self, launches: Sequence[Any]) -> Callable[[], None]:
        """Return a function that queues them all. Each is the arguments of a `launch`."""

    def load(self, image: bytes, name: str) -> Any:
        """Return a kernel from compiled code."""

    def launch(self, kernel: Any, grid: Any, block: Any, parameters: Sequence[Any]) -> None:
        """Queue a kernel. `grid` and `block` have three sizes; parameters are ctypes numbers."""


def size_class(size: int) -> int:
    """Round a number of bytes up by at most an eighth, so that similar requests share blocks."""
    step = max(512, 1 << max(size.bit_length() - 4, 0))
    return max(step, (size + step - 1) // step * step)


class Pool:
    """Keeps freed blocks for reuse, since asking the driver is slow and freeing makes it wait.

    A block may be handed out again while queued work still uses it. That is safe, because whatever
    its next owner does will join the same queue, behind that work.
    """

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.spare: defaultdict[int, list[int]] = defaultdict(list)
        self.reserved = 0  # The bytes taken from the driver, whether in use or spare.

    def take(self, size: int) -> int:
        if self.spare[size]:
            return self.spare[size].pop()
        try:
            address = self.driver.allocate(size)
        except OutOfMemoryError:
            gc.collect()  # Tensors that are only in reference cycles still hold blocks.
            self.release()
            try:
                address = self.driver.allocate(size)
            except OutOfMemoryError:
                raise OutOfMemoryError(
                    f"the GPU has no room for {size / 2**20:,.1f} MiB more; tensors already hold "
                    f"{self.reserved / 2**20:,.1f} MiB. Use a smaller batch, or delete some"
                ) from None
        self.reserved += size
        return address

    def release(self) -> None:
        """Give every spare block back to the driver."""
        for size, addresses in list(self.spare.items()):
            while addresses:
                self.driver.free(addresses.pop())
                self.reserved -= size


class DeviceBuffer:
    """Flat memory on the GPU, which goes back to its pool when nothing refers to it."""

    address = 0

    def __init__(self, pool: Pool, size: int, dtype: DTypeLike) -> None:
        self.pool, self.size, self.dtype = pool, size, np.dtype(dtype)
        self.capacity = size_class(size * self.dtype.itemsize)
        self.address = pool.take(self.capacity)

    def __del__(self) -> None:
        if self.address:
            self.pool.spare[self.capacity].append(self.address)

    def __reduce__(self) -> Any:
        raise TypeError("memory on a GPU cannot be pickled: move the tensor with .cpu() first")

    def write(self, array: np.ndarray) -> None:
        if self.size:
            self.pool.driver.upload(self.address, array)

    def read(self) -> np.ndarray:
        array = np.empty(self.size, self.dtype)
        if self.size:
            self.pool.driver.download(array, self.address)
        return array


class BorrowedBuffer(DeviceBuffer):
    """Part of a compiled program's memory, as an opaque kernel is given it."""

    def __init__(self, address: int, size: int, dtype: DTypeLike) -> None:
        self.address, self.size, self.dtype = address, size, np.dtype(dtype)

    def __del__(self) -> None:
        """The program frees it."""


class GpuBackend(Backend):
    """The part of a back end that keeps memory on a GPU. Only a download waits for it."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.checks: list[tuple[Buffer, Callable[[np.ndarray], None]]] = []

    def allocate(self, size: int, dtype: DType) -> Buffer:
        return DeviceBuffer(self.pool, size, DType(dtype).storage)

    def upload(self, array: np.ndarray) -> Buffer:
        buffer = DeviceBuffer(self.pool, array.size, array.dtype)
        buffer.write(array)
        return buffer

    def download(self, buffer: Buffer) -> np.ndarray:
        self.synchronize()
        return buffer.read()

    def synchronize(self) -> None:
        """Wait for all the work so far, and raise the first error that it has found."""
        self.pool.driver.synchronize()
        checks, self.checks = self.checks, []
        for buffer, check in checks:
            check(buffer.read())

    def verify(self, buffer: Buffer, check: Callable[[np.ndarray], None]) -> None:
        copy = DeviceBuffer(self.pool, buffer.size, buffer.dtype)  # A replay overwrites the buffer.
        self.pool.driver.copy(copy.address, buffer.address, buffer.size * buffer.dtype.itemsize)
        self.checks.append((copy, check))
        if len(self.checks) >= MOST_CHECKS:
            self.synchronize()
