"""A back end that times another's primitives."""

import math
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from numba.core import event

from bowdrill.profiling import lines
from bowdrill.profiling.ledger import Ledger, Work
from module0_operators.given.dtypes import DType
from module0_operators.given.expression import Expr, steps
from module0_operators.given.tracing import Operator, trace
from module2_tensors.given.backend import Backend
from module2_tensors.given.geometry import span
from module2_tensors.given.opaque import Opaque, Settings
from module2_tensors.given.view import Buffer, View
from module2_tensors.layout import Layout
from module3_fast.given.loops import Product, as_product


def operations(*formulas: Expr) -> int:
    """Each step counts as one, even an `exp`."""
    return sum(bool(step.args) and step.op != "cast" for step in steps(formulas))


def elements(layout: Layout) -> int:
    """Return how many different elements a layout can meet."""
    moving = math.prod(size for size, stride in zip(layout.shape, layout.strides) if stride)
    return min(moving, span(layout))


def name_of(product: Product) -> str:
    batch, *sizes = product.sizes()
    return f"matmul {f'{batch} of ' * (batch > 1)}{' x '.join(map(str, sizes))}"


@cache
def _operations_in(operator: Operator, inputs: tuple[DType, ...], out: DType) -> int:
    return operations(trace(operator, inputs, out))


def _named(operator: Operator) -> str:
    name = getattr(operator, "__name__", "map").strip("_")
    return {"identity": "copy", "<lambda>": "map"}.get(name, name)


class Stopwatch(Backend):
    def __init__(self, real: Backend, ledger: Ledger) -> None:
        self.real, self.ledger, self.operation_cost = real, ledger, real.operation_cost

    def allocate(self, size: int, dtype: DType) -> Buffer:
        return self.real.allocate(size, dtype)

    def _time(
        self, name: str, flops: int, views: Sequence[View], run: Callable[..., None], *given: Any
    ) -> None:
        compiling = event.TimingListener()
        with event.install_listener("numba:compiler_lock", compiling):
            began = time.perf_counter()
            run(*given)
            seconds = time.perf_counter() - began
        seconds -= compiling.duration if compiling.done else 0
        distinct = {(id(view.buffer), view.layout): view for view in views[1:]}.values()
        moved = sum(elements(view.layout) * view.dtype.itemsize for view in (views[0], *distinct))
        self.ledger.add(Work(name, (lines.current(),), flops, moved), seconds)

    def map(self, operator: Operator, out: View, inputs: Sequence[View], add: bool = False) -> None:
        each = _operations_in(operator, tuple(view.dtype for view in inputs), out.dtype) + add
        name, views = f"{'add ' * add}{_named(operator)} {out.shape}", [out, *inputs, *[out] * add]
        self._time(name, each * out.layout.size, views, self.real.map, operator, out, inputs, add)

    def reduce(self, operator: Operator, start: float, out: View, source: View) -> None:
        name, given = f"reduce {_named(operator)} {source.shape}", (operator, start, out, source)
        self._time(name, source.layout.size, [out, source], self.real.reduce, *given)

    def matmul(self, out: View, left: View, right: View, batch: int) -> None:
        product, views = (
            as_product(out.layout, left.layout, right.layout, batch),
            [out, left, right],
        )
        self._time(name_of(product), 2 * product.out.size, views, self.real.matmul, *views, batch)

    def gather(self, out: View, source: View, index: View, axis: int) -> None:
        given = out, source, index, axis
        self._time(f"gather {out.shape}", 0, [out, out, index], self.real.gather, *given)

    def scatter_add(self, out: View, source: View, index: View, axis: int) -> None:
        name, given = f"scatter {index.shape}", (out, source, index, axis)
        self._time(name, index.layout.size, [source, source, index], self.real.scatter_add, *given)

    def call(
        self, kernel: Opaque, writes: Sequence[View], reads: Sequence[View], settings: Settings
    ) -> None:
        views, given = [*writes, *reads], (kernel, writes, reads, settings)
        flops = kernel.flops([view.shape for view in views], *settings)
        self._time(f"{kernel.name} {views[0].shape}", flops, views, self.real.call, *given)
