"""Launches kernels under watch."""

import inspect
import math
import threading
from collections import namedtuple
from collections.abc import Iterable
from contextlib import nullcontext
from functools import cache
from typing import Any

import numpy as np

from bowdrill.kernelcheck.compiling import compile_for_real
from bowdrill.kernelcheck.hardware import Costs, Meter, table
from bowdrill.kernelcheck.intrinsics import CUDA, checked_copy
from bowdrill.kernelcheck.memory import Array, GlobalMemory
from bowdrill.kernelcheck.report import Counts, KernelFault, Line, Point
from bowdrill.kernelcheck.schedule import Schedule

Extent = int | tuple[int, ...]

LARGEST_GRID, LARGEST_BLOCK, MOST_THREADS = (2**31 - 1, 65535, 65535), (1024, 1024, 64), 1024

_one_at_a_time = threading.Lock()  # Every checked kernel sees the same `CUDA`.


class Checker:
    """Launches kernels on NumPy arrays, raises KernelFault at the first fault, and keeps counts.

    With `compile`, and NVIDIA's compiler installed, each kernel is also compiled once for real.
    With `hardware`, which is slower, `lines` gets what each line would cost a GPU.
    """

    def __init__(self, compile: bool = True, hardware: bool = False) -> None:
        self.counts = Counts()
        self.lines: dict[Line, Costs] = {}
        self._compile, self._hardware = compile, hardware
        self._history: list[tuple[Line, GlobalMemory]] = []

    @property
    def costs(self) -> Costs:
        if not self._hardware:
            raise ValueError("costs are counted only by a Checker(hardware=True)")
        return sum(self.lines.values(), Costs())

    def report(self) -> str:
        """Return `lines` as a table."""
        return table(self.lines)

    def launch(self, kernel: Any, grid: Extent, block: Extent, *arguments: Any) -> None:
        """Do what `kernel[grid, block](*arguments)` does on a GPU."""
        if not hasattr(kernel, "py_func"):
            raise KernelFault("launch", f"{kernel!r} is not a kernel: decorate it with @cuda.jit")
        code = kernel.py_func.__code__
        definition = Line(code.co_filename, code.co_firstlineno)
        threads = _extent("block", block, LARGEST_BLOCK)
        if math.prod(threads) > MOST_THREADS:
            raise KernelFault("launch", f"a block has at most {MOST_THREADS} threads, not {block}")
        meter = Meter(self.lines, definition.file, math.prod(threads)) if self._hardware else None
        blocks = _extent("grid", grid, LARGEST_GRID)
        schedule = Schedule(blocks, threads, self.counts, definition, meter)

        memories: list[GlobalMemory] = []
        named = inspect.signature(kernel.py_func).bind(*arguments).arguments
        watched = [_watch(value, name, schedule, memories) for name, value in named.items()]
        self._history += [(definition, memory) for memory in memories]
        function = checked_copy(kernel)

        def body() -> None:
            with np.errstate(all="ignore"):
                if function(*watched) is not None:
                    raise KernelFault("compile", f"the kernel at {definition} returns a value")

        with _one_at_a_time, meter.following_lines() if meter else nullcontext():
            CUDA.schedule = schedule
            try:
                schedule.run(body)
            except KernelFault:
                raise
            except Exception as error:
                error.add_note(f"in {schedule.thread}")
                raise
            finally:
                schedule.abandon()
        if self._compile:
            compile_for_real(kernel, arguments, definition)

    def require_written(self, buffer: np.ndarray, positions: Iterable[int]) -> None:
        """Raise KernelFault unless this checker's launches wrote all these places of a buffer."""
        uses = [(line, memory) for line, memory in self._history if _same(memory.data, buffer)]
        if not uses:
            raise KernelFault("unwritten", "no kernel was launched on the output")
        written = {
            at: e for _, memory in uses for at, e in (memory.updates | memory.writes).items()
        }
        if missing := sorted(set(positions) - written.keys()):
            definition, memory = uses[-1]
            address = memory.address(missing[0])
            problem = f"{address} is never written by the kernel at {definition}"
            problem += f", nor are {len(missing) - 1} more elements" * (len(missing) > 1)
            nearest = [
                written[at]._replace(verb=f"writes the nearest, {memory.address(at)},")
                for at in sorted(written, key=lambda at: abs(at - missing[0]))[:1]
            ]
            advice = "Does the grid cover the whole output, rounding up?"
            raise KernelFault("unwritten", problem, *nearest, address=address, advice=advice)


def launch(kernel: Any, grid: Extent, block: Extent, *arguments: Any) -> None:
    """Check one launch, where the counts are not wanted."""
    Checker().launch(kernel, grid, block, *arguments)


def _extent(name: str, extent: Extent, largest: Point) -> Point:
    sizes = extent if isinstance(extent, tuple) else (extent,)
    fits = (isinstance(n, int | np.integer) and 0 < n <= most for n, most in zip(sizes, largest))
    if not (0 < len(sizes) <= 3 and all(fits)):
        problem = f"a {name} is one to three integers, from 1 up to {largest}, and not {extent}"
        raise KernelFault("launch", problem)
    x, y, z = (*map(int, sizes), 1, 1)[:3]
    return x, y, z


def _same(a: np.ndarray, b: np.ndarray) -> bool:
    return a.ctypes.data == b.ctypes.data and a.size == b.size and a.dtype == b.dtype


@cache
def _fields_only(kind: Any) -> Any:
    """Return a named tuple like this one, but with none of its methods, as in a compiled kernel."""
    return namedtuple(kind.__name__, kind._fields)


def _watch(value: Any, name: str, schedule: Schedule, memories: list[GlobalMemory]) -> Any:
    """Return an argument as the kernel is to see it. An array passed twice is watched as one."""
    if isinstance(value, np.ndarray) and value.flags.c_contiguous:
        for memory in memories:
            if _same(memory.data, value) and memory.shape == value.shape:
                return Array(memory)
            if np.may_share_memory(memory.data, value):
                raise KernelFault("launch", f"{name} overlaps {memory.name}: pass the whole array")
        memories.append(GlobalMemory(name, value, schedule))
        return Array(memories[-1])
    if isinstance(value, tuple):
        fields = getattr(value, "_fields", None)
        names = (
            [f".{field}" for field in fields] if fields else [f"[{n}]" for n in range(len(value))]
        )
        items = [_watch(item, name + n, schedule, memories) for item, n in zip(value, names)]
        return _fields_only(type(value))(*items) if fields else tuple(items)
    if isinstance(value, int | float | np.number | np.bool_):
        return value
    advice = "A kernel takes numbers, contiguous arrays, and tuples of those."
    raise KernelFault("launch", f"the argument {name} is a {type(value).__name__}", advice=advice)
