"""What the compiler needs from a machine, and the whole way from a graph to a running program."""

import ctypes
import os
import sys
import time
from collections.abc import Callable
from functools import cache, cached_property
from importlib import import_module
from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType
from module3_kernels.given import lazy_backend, memory, rewrite
from module3_kernels.given.nest import Nest
from module3_kernels.schedule import schedule
from module3_kernels.simplify import live_nodes, share_common


class Runtime:
    """A machine. The defaults suit one whose memory is the host's."""

    parts: int  # How many pieces of work it takes to keep the machine busy.
    source: Callable[[Nest], str]  # Returns the code that a nest becomes.
    prepare: Callable[[list[Nest]], Any]  # Compiles nests, and returns a function that runs them.

    def address(self, buffer: Any) -> int:
        return int(buffer.__array_interface__["data"][0])

    def copy(self, target: int, origin: int, size: int) -> None:
        """Copy so many bytes from one address on the device to another."""
        ctypes.memmove(target, origin, size)

    def send(self, target: int, array: np.ndarray) -> None:
        """Copy an array from the host. The caller may change it as soon as this returns."""
        ctypes.memmove(target, array.tobytes(), array.nbytes)

    def wait(self) -> None:
        """Return when all that was started has finished."""


@cache
def runtime_for(device: str) -> Runtime:
    module = import_module(f"module3_kernels.given.{'cpu' if device == 'cpu' else 'gpu'}_runtime")
    return module.make_runtime(device)


class Program:
    """All that a lazy back end recorded, optimised, with its memory planned. Call it to run it."""

    def __init__(self, lazy: lazy_backend.LazyBackend, runtime: Runtime) -> None:
        self.real, self.runtime, self.checks = lazy.real, runtime, lazy.checks
        results, inputs = lazy.graph.contents.survivors(), lazy.graph.contents.inputs
        better = rewrite.rewrite([node for _, node in results], runtime.parts)
        shared = share_common(live_nodes([better[node] for _, node in results]))
        homes = [(shared[better[node]], runtime.address(buffer)) for buffer, node in results]
        outputs = {node for node, _ in homes}
        self.kernels = schedule(live_nodes(outputs), outputs)

        existing = set(map(id, inputs.values()))
        self.memory = [buffer for buffer, _ in results if id(buffer) not in existing]
        self.memory += [buffer for buffer, _ in lazy.constants.values()]
        # The live scalars travel together, 8 bytes each, so that a replay makes one transfer.
        self.cells, self.mailbox = list(lazy.cells.values()), self._allocate(8 * len(lazy.cells))
        slots = {key: self.mailbox + 8 * n for n, key in enumerate(lazy.cells)}
        places = {node: slots.get(id(b)) or runtime.address(b) for node, b in inputs.items()}
        self.nests = memory.plan_memory(self.kernels, places, homes, self._allocate)

    def _allocate(self, size: int) -> int:
        self.memory.append(self.real.allocate(size // 8 + 9, DType.int64))
        return -(-self.runtime.address(self.memory[-1]) // 64) * 64

    @cached_property
    def run(self) -> Callable[[], None]:
        is_timed = os.environ.get("BOWDRILL_DEBUG", "0") not in ("", "0")
        return self._run_timed if is_timed else self.runtime.prepare(self.nests)

    def __call__(self) -> None:
        if message := b"".join([cell.tobytes().ljust(8) for cell in self.cells]):
            self.runtime.send(self.mailbox, np.frombuffer(message, np.uint8))
        self.run()
        for buffer, check in self.checks:
            self.real.verify(buffer, check)

    def _run_timed(self) -> None:
        for n, nest in enumerate(self.nests):
            run, began = self.runtime.prepare([nest]), time.perf_counter()
            run()
            self.runtime.wait()
            micro = (time.perf_counter() - began) * 1e6
            print(f"kernel {n:3} {micro:9.1f} us  {nest}", file=sys.stderr)
