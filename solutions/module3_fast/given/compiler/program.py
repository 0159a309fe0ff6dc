"""A plan that has been compiled, and the shelf on which a step's programs are kept."""

import itertools
import os
import sys
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib import import_module
from typing import Any

from module0_operators.given.dtypes import DType
from module2_tensors.given.backend import Backend
from module2_tensors.given.geometry import span
from module2_tensors.given.view import Buffer, View
from module3_fast import pipeline
from module3_fast.given.compiler.runtime import Relocatable, Runtime
from module3_fast.given.compiler.steps import OpaqueCall, Step
from module3_fast.given.kernel import bytes_moved, kernel_for
from module3_fast.given.slots import Trace, locate
from module3_fast.lifetimes import CACHE_LINE

MOST_PROGRAMS = 32
PRICE, REWARD = 128, 8  # In calls: of planning a program, and for finding one already planned.
MOST_DEBT = 8 * PRICE
REST = 64  # Calls that are left eager, after one that was not worth recording.

Shelf = OrderedDict[tuple[Trace, Backend, Runtime], "Program"]  # The latest to be used comes last.
# While this has any, programs run a step at a time, and tell each: its number, itself, its seconds.
timekeepers: list[Callable[[int, Step, float], None]] = []


@cache
def runtime_for(device: str) -> Runtime:
    module = import_module(".cpu_runtime" if device == "cpu" else ".gpu_runtime", __package__)
    return module.make_runtime(device)


def _allocate(real: Backend, size: int) -> Buffer:
    """Return a buffer of at least so many bytes."""
    return real.allocate(size // 8 + 1, DType.int64)


class Program:
    """A trace, planned and compiled. It runs on whatever addresses its slots are given.

    `trial` and `rest` each return a function that runs one part of the plan, with no nest left
    to compile: so Ctrl-C comes either before a part or after it.
    """

    def __init__(self, trace: Trace, real: Backend, runtime: Runtime) -> None:
        self.real, self.runtime = real, runtime
        self.plan = pipeline.plan(trace, runtime.costs)
        self.steps = self.plan.trial + self.plan.rest

        operations = [kernel_for(node) for node in self.plan.nodes if node.kind != "input"]
        saving = sum(map(bytes_moved, operations)) - sum(map(bytes_moved, self.plan.kernels))
        cost = real.operation_cost * len(operations)
        self.is_worth_recording = saving >= cost or not cost

    def trial(self, addresses: Sequence[int]) -> Callable[[], None]:
        return self._compiled[0].bind([*addresses, self._scratch[1]])

    def rest(self, addresses: Sequence[int]) -> Callable[[], None]:
        return self._compiled[1].bind([*addresses, self._scratch[1]])

    def free_scratch(self) -> None:
        """Give back the program's memory, until it is next run."""
        vars(self).pop("_scratch", None)

    @cached_property
    def _scratch(self) -> tuple[Buffer, int]:
        buffer = _allocate(self.real, self.plan.slots[-1].bytes + CACHE_LINE)
        address = self.runtime.address(buffer)
        return buffer, address + -address % CACHE_LINE

    @cached_property
    def _compiled(self) -> tuple[Relocatable, Relocatable]:
        return self._compile(self.plan.trial), self._compile(self.plan.rest)

    def _compile(self, steps: Sequence[Step]) -> Relocatable:
        """Nests that follow each other are compiled together, and run with no Python between."""
        is_debugged = os.environ.get("BOWDRILL_DEBUG", "0") not in ("", "0")
        if listeners := timekeepers + [_print_time] * is_debugged:
            parts = [self._compile_alike([step]) for step in steps]
            return _Timed(self.runtime, steps, parts, listeners)
        alike = itertools.groupby(steps, self.runtime.can_prepare)
        runs = [self._compile_alike(list(run)) for _, run in alike]
        return runs[0] if len(runs) == 1 else _InTurn(runs)

    def _compile_alike(self, steps: Sequence[Step]) -> Relocatable:
        nests: list[Any] = list(filter(self.runtime.can_prepare, steps))
        if not nests:
            calls = [step for step in steps if isinstance(step, OpaqueCall)]
            return _InTurn([_Calling(call, self.real, self.runtime) for call in calls])
        slots = self.plan.slots
        if len(nests) < len(self.plan.rest):  # Other steps may have begun to fill in a result.
            slots = [slot._replace(is_input=True) for slot in slots]
        return self.runtime.relocatable(nests, slots, partial(_allocate, self.real))


class Programs:
    """The programs that one step has needed, found by their traces.

    Planning a program costs as much as several eager steps. So each one adds to a `debt`, which
    calls pay off, and a step whose trace is always new had better be eager for most of the time.
    So had a step of small tensors. Work is counted and not timed, so that a run can be repeated.
    """

    def __init__(self) -> None:
        self.steps: Shelf = OrderedDict()
        self.verdicts: Shelf = OrderedDict()
        self.untried: Program | None = None  # The latest, if it has been used only once.
        self.debt = 0

    def _find(self, shelf: Shelf, trace: Trace, real: Backend) -> tuple[Program, bool]:
        """Return the program for a trace, and whether it is new."""
        runtime = runtime_for(real.device)
        runtime = runtime.with_tf32 if trace.allows_tf32 else runtime
        key = trace, real, runtime
        program = shelf.pop(key, None)
        is_new = program is None
        shelf[key] = program = program or Program(trace, real, runtime)
        if len(shelf) > MOST_PROGRAMS:
            shelf.popitem(last=False)
        return program, is_new

    def for_verdict(self, trace: Trace, real: Backend) -> Program:
        return self._find(self.verdicts, trace, real)[0]

    def for_step(self, trace: Trace, real: Backend) -> Program:
        program, is_new = self._find(self.steps, trace, real)
        if is_new:
            if self.untried:
                self.untried.free_scratch()
            self.untried, self.debt = program, min(self.debt, MOST_DEBT) + PRICE
        else:
            self.untried = None if program is self.untried else self.untried
            self.debt = max(0, self.debt - REWARD)
        if not program.is_worth_recording:
            self.debt = max(self.debt, MOST_DEBT + REST)
        return program

    def count_call(self) -> None:
        self.debt = max(0, self.debt - 1)

    @property
    def can_afford_another(self) -> bool:
        return self.debt <= MOST_DEBT


class _Calling:
    """Runs an opaque kernel just as eager code does, on buffers that stand for its addresses."""

    def __init__(self, call: OpaqueCall, real: Backend, runtime: Runtime) -> None:
        self.call, self.real, self.runtime = call, real, runtime

    def bind(self, addresses: Sequence[int]) -> Callable[[], None]:
        views = []
        for planned, dtype, layout in self.call.operands:
            slot, offset = locate(planned)
            buffer = self.runtime.buffer_at(addresses[slot] + offset, span(layout), dtype)
            views.append(View(buffer, layout))
        return partial(self.call.kernel.run, self.real, views, self.call.settings)


class _InTurn:
    def __init__(self, parts: Sequence[Relocatable]) -> None:
        self.parts = parts

    def bind(self, addresses: Sequence[int]) -> Callable[[], None]:
        runs = [part.bind(addresses) for part in self.parts]

        def run_each() -> None:
            for run in runs:
                run()

        return run_each


@dataclass
class _Timed:
    """Runs some steps one at a time, and tells its listeners how long each took."""

    runtime: Runtime
    steps: Sequence[Step]
    parts: Sequence[Relocatable]
    listeners: Sequence[Callable[[int, Step, float], None]]

    def bind(self, addresses: Sequence[int]) -> Callable[[], None]:
        runs = [part.bind(addresses) for part in self.parts]

        def run_each() -> None:
            for n, (step, run) in enumerate(zip(self.steps, runs)):
                began = time.perf_counter()
                run()
                self.runtime.wait()
                seconds = time.perf_counter() - began
                for listener in self.listeners:
                    listener(n, step, seconds)

        return run_each


def _print_time(number: int, step: Step, seconds: float) -> None:
    print(f"kernel {number:3} {seconds * 1e6:9.1f} us  {step}", file=sys.stderr)
