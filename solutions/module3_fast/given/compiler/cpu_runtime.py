"""Run nests on the CPU: compile their loops, and call them with no Python between."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np

from module0_operators.given.expression import Expr, evaluate, steps
from module3_fast.given import compiling, cpu_text, source
from module3_fast.given.compiler import cpu_products
from module3_fast.given.compiler.runtime import Costs, Runtime
from module3_fast.given.compiler.steps import Step
from module3_fast.given.cpu import operators as cpu_operators
from module3_fast.given.cpu.blocked_matmul import is_quicker_flipped
from module3_fast.given.cpu.native import Native
from module3_fast.given.cpu.pointers import FOLDS, launch_all, pointer_maker
from module3_fast.given.nest import Nest
from module3_fast.given.slots import FIRST_SLOT, SLOT_BYTES
from module3_fast.loop_order import arranged
from module3_fast.render_numba import render

THREADS = numba.config.NUMBA_NUM_THREADS
WORK_PER_THREAD = 1 << 14  # Elements times steps: a few microseconds.

_callbacks: dict[tuple[str, Expr | None], Any] = {}


@np.errstate(invalid="ignore")
def _combiner(combine: Expr) -> Any:
    """Return a fold's function: the machine's own, if the formula behaves just like one."""
    pairs = list(itertools.product((-math.inf, -2.0, 0.0, 0.5, 3.0, math.inf, math.nan), repeat=2))
    results = repr([evaluate(combine, pair) for pair in pairs])
    same = (fold for fold in FOLDS if results == repr([fold(*pair) for pair in pairs]))
    return next(same, None) or cpu_operators.make_operator(combine)


def _compile(nest: Nest) -> int:
    """Return the address of an arranged nest's code."""
    key = cpu_text.function_source(nest, render(nest)), nest.combine
    if key not in _callbacks:
        makers = [pointer_maker(operand.dtype, n) for n, operand in enumerate(nest.operands)]
        scope = cpu_operators.scope_for(nest.formulas) | {make.__name__: make for make in makers}
        scope["combine"] = nest.combine and _combiner(nest.combine)
        _callbacks[key] = compiling.callback(source.define("kernel", key[0], scope))
    return int(_callbacks[key].address)


class Launches:
    """Call it to run the nests in order. Each is cut along its axis 0 into a part a thread."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.memory: list[np.ndarray] = []  # The kernels' arguments, and what those point to.
        self.addresses: list[np.ndarray] = []  # Views of the words that point into buffers.
        self.rows = np.array(list(map(self._row, steps)), np.int64).reshape(-1, 4)
        launch_all(self.rows[:0])  # Compile it now, so that a run cannot be cut short.

    def _keep(self, words: Any) -> int:
        self.memory.append(np.asarray(words, np.int64))
        return int(self.memory[-1].ctypes.data)

    def _row(self, step: Step) -> tuple[int, ...]:
        if isinstance(step, Nest):
            return self._matmul(step) if step.factors else self._loops(step)
        assert isinstance(step.kernel, Native)
        addresses, dtypes, layouts = zip(*step.operands)
        code, words, parts = step.kernel.call(dtypes, layouts, step.settings)
        arguments = self._keep([*addresses, *words])
        self.addresses.append(self.memory[-1][: len(addresses)])
        return code, arguments, parts, parts

    def _loops(self, nest: Nest) -> tuple[int, ...]:
        nest = arranged(nest)
        arguments, extent = self._keep(cpu_text.arguments(nest)), nest.shape[0]
        self.addresses.append(self.memory[-1][: len(nest.operands)])
        parts = math.prod(nest.shape) * len(steps(nest.formulas)) // WORK_PER_THREAD
        return _compile(nest), arguments, extent, max(1, min(THREADS, extent, parts))

    def _matmul(self, nest: Nest) -> tuple[int, ...]:
        cut = cpu_products.cut_with_finishing(nest)
        finish = _compile(cpu_products.finishing_nest(nest))
        arguments = self._keep(cpu_products.entry_arguments(nest, cut, finish, self._keep))
        self.addresses += self.memory[-1][:2], cpu_products.addresses_in(cut.blocks, nest)
        function = cpu_products.entry_point(nest.factors[0].dtype, cut.way).address
        return function, arguments, len(cut.blocks), cut.threads

    def __call__(self) -> None:
        launch_all(self.rows)


class Relocating:
    """Runs nests on any slots, by writing their addresses straight into the kernels' arguments."""

    def __init__(self, nests: Sequence[Nest]) -> None:
        self.launches = Launches(nests)
        self.bases: dict[int, int] = {}  # Where each slot is now.
        self.uses: dict[int, list[tuple[np.ndarray, Any, Any]]] = defaultdict(list)
        for words in self.launches.addresses:
            slots, offsets = np.divmod(words - FIRST_SLOT, SLOT_BYTES)
            for slot in np.unique(slots[slots >= 0]).tolist():
                places = np.nonzero(slots == slot)
                self.uses[slot].append((words, places, offsets[places]))

    def bind(self, addresses: Sequence[int]) -> Callable[[], None]:
        for slot, uses in self.uses.items():
            if self.bases.get(slot) != addresses[slot]:
                self.bases.pop(slot, None)  # In case of Ctrl-C half way.
                for words, places, offsets in uses:
                    words[places] = offsets + addresses[slot]
                self.bases[slot] = addresses[slot]
        return self.launches


class CpuRuntime(Runtime):
    costs = Costs(
        parts=8 * THREADS,
        slice_size=THREADS << 18,  # A megabyte each: near in the caches, and worth a packing.
        uses_worth_a_transpose=4,
        is_quicker_flipped=is_quicker_flipped,
    )
    prepare = Launches

    def can_prepare(self, step: Any) -> bool:
        return isinstance(step, Nest) or isinstance(step.kernel, Native)

    def relocatable(self, nests: Sequence[Nest], *_: object) -> Relocating:
        return Relocating(nests)

    def source(self, nest: Nest) -> str:
        nest = cpu_products.finishing_nest(nest) if nest.factors else arranged(nest)
        return cpu_text.function_source(nest, render(nest))


def make_runtime(device: str) -> Runtime:
    return CpuRuntime()
