"""What the compiler needs from a machine, and the whole way from a graph to a running program."""

import os
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module

import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.given.view import Buffer
from module3_kernels.given.lazy_backend import LazyBackend
from module3_kernels.given.memory import plan_memory
from module3_kernels.given.nest import Nest
from module3_kernels.given.rewrite import rewrite
from module3_kernels.schedule import schedule
from module3_kernels.simplify import live_nodes, share_common


class Runtime(ABC):
    parts: int  # How many pieces of work it takes to keep the machine busy.

    @abstractmethod
    def address(self, buffer: Buffer) -> int: ...

    @abstractmethod
    def copy(self, target: int, origin: int, size: int) -> None:
        """Copy so many bytes from one address on the device to another."""

    @abstractmethod
    def send(self, target: int, array: np.ndarray) -> None:
        """Copy an array from the host. The caller may change it as soon as this returns."""

    @abstractmethod
    def source(self, nest: Nest) -> str:
        """Return the code that a nest becomes."""

    @abstractmethod
    def prepare(self, nests: Sequence[Nest]) -> Callable[[], None]:
        """Compile the nests, and return a function that runs them in order."""

    def wait(self) -> None:  # noqa: B027
        """Return when all that was started has finished."""


@cache
def runtime_for(device: str) -> Runtime:
    module = import_module(f"module3_kernels.given.{'cpu' if device == 'cpu' else 'gpu'}_runtime")
    return module.make_runtime(device)


class Program:
    """All that a lazy back end recorded, optimised, with its memory planned. Call it to run it."""

    def __init__(self, lazy: LazyBackend, runtime: Runtime) -> None:
        self.real, self.runtime, self.checks = lazy.real, runtime, lazy.checks
        results = lazy.graph.contents.survivors()
        outputs = [node for _, node in results]
        new = rewrite(live_nodes(outputs), set(outputs), runtime.parts)
        outputs = [new[node] for node in outputs]
        new = share_common(live_nodes(outputs))
        outputs = [new[node] for node in outputs]
        self.kernels = schedule(live_nodes(outputs), set(outputs))

        # The live scalars travel together, 8 bytes each, so that a replay makes one transfer.
        self.memory: list[Buffer] = [buffer for buffer, _ in lazy.constants.values()]
        self.cells = [cell for _, cell in lazy.cells]
        self.mailbox = self._allocate(8 * len(self.cells))
        slots = {id(buffer): self.mailbox + 8 * n for n, (buffer, _) in enumerate(lazy.cells)}
        buffers = lazy.graph.contents.inputs
        inputs = {node: slots.get(id(b)) or runtime.address(b) for node, b in buffers.items()}
        homes = [(node, runtime.address(b)) for node, (b, _) in zip(outputs, results, strict=True)]
        self.nests = plan_memory(self.kernels, inputs, homes, self._allocate)
        existing = set(map(id, buffers.values()))
        self.memory += [buffer for buffer, _ in results if id(buffer) not in existing]
        self._run: Callable[[], None] | None = None

    def _allocate(self, size: int) -> int:
        self.memory.append(self.real.allocate(size // 8 + 9, DType.int64))
        return -(-self.runtime.address(self.memory[-1]) // 64) * 64

    def __call__(self) -> None:
        if self._run is None:
            debugging = os.environ.get("BOWDRILL_DEBUG", "0") not in ("", "0")
            self._run = self._timed() if debugging else self.runtime.prepare(self.nests)
        if self.cells:
            message = b"".join([cell.tobytes().ljust(8) for cell in self.cells])
            self.runtime.send(self.mailbox, np.frombuffer(message, np.uint8))
        self._run()
        for buffer, check in self.checks:
            self.real.verify(buffer, check)

    def redirection(self, buffer: Buffer) -> Callable[[int], None] | None:
        """Return a way to use other memory in a buffer's place, if the program has run and can."""
        make = getattr(self._run, "redirection", None)
        return make and make(self.runtime.address(buffer), buffer.size * buffer.dtype.itemsize)

    def _timed(self) -> Callable[[], None]:
        runs = [self.runtime.prepare([nest]) for nest in self.nests]

        def run_each() -> None:
            for n, (nest, run) in enumerate(zip(self.nests, runs, strict=True)):
                began = time.perf_counter()
                run()
                self.runtime.wait()
                micro = (time.perf_counter() - began) * 1e6
                print(f"kernel {n:3} {micro:9.1f} us  {nest}", file=sys.stderr)

        return run_each
