"""Run nests on the CPU: order their loops, compile them, and hand them to the threads."""

import ctypes
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
import numpy as np

from module0_operators.given.expression import Expr, evaluate, steps
from module2_tensors.given.geometry import span
from module2_tensors.given.view import Buffer
from module2_tensors.layout import Layout
from module2_tensors.views import permute, select
from module3_kernels.given import cpu_text, pointers
from module3_kernels.given.compiling import compiled_callback
from module3_kernels.given.cpu_operators import make_operator, scope_for
from module3_kernels.given.cpu_products import finishing_nest, matmul_launch
from module3_kernels.given.cpu_team import PARAMETERS, Launch, Team
from module3_kernels.given.loops import arrange_loops
from module3_kernels.given.nest import Nest
from module3_kernels.given.runtime import Runtime
from module3_kernels.given.source import define
from module3_kernels.render_numba import render

WORK_PER_THREAD = 1 << 14  # Elements times steps: a few microseconds.


def arranged(nest: Nest) -> Nest:
    """Return the nest with its loops in a good order, and an axis 0 that threads can share."""
    nest = nest.with_layouts(arrange_loops(nest.layouts))
    out = nest.layouts[nest.stores[-1][0]]
    order = list(range(len(nest.shape)))
    if all(nest.shape[axis] <= cpu_text.UNROLLED for axis in nest.folded):
        order.sort(key=lambda axis: axis in nest.folded)  # A small window goes innermost.

    def can_share(axis: int) -> bool:
        if not nest.combine or nest.start:
            return axis not in nest.folded and (axis == order[0] or axis != order[-1])
        return not nest.lookup and out.strides[axis] >= span(select(out, axis, 0))

    first = next((axis for axis in order if can_share(axis)), None)
    if first is None:  # Add an axis of size 1, on which only a result from `start` needs a stride.
        strides = [int(layout is out) for layout in nest.layouts]
        layouts = [permute(layout, tuple(order)) for layout in nest.layouts]
        pairs = zip(strides, layouts, strict=True)
        return nest.with_layouts([Layout((1, *one.shape), (s, *one.strides)) for s, one in pairs])
    order.insert(0, order.pop(order.index(first)))
    return nest.with_layouts([permute(layout, tuple(order)) for layout in nest.layouts])


@cache
def _combiner(combine: Expr) -> Any:
    """Return a fold's function: the machine's own, if the formula behaves just like one."""
    numbers = (-math.inf, -2.0, 0.0, 0.5, 3.0, math.inf, math.nan)
    pairs = list(itertools.product(numbers, repeat=2))
    if combine.dtype.is_floating_point:
        results = repr([evaluate(combine, pair) for pair in pairs])
        for name, meaning in ("add", operator.add), ("maximum", max), ("minimum", min):
            if results == repr(
                [meaning(a, b) if a == a and b == b else math.nan for a, b in pairs]
            ):
                return pointers.FOLDS[name]
    return make_operator(combine)


_callbacks: dict[tuple[str, Expr | None], Any] = {}


def _source(nest: Nest) -> str:
    return cpu_text.function_source(nest, render(nest))


def _compile(nest: Nest) -> int:
    """Return the address of an arranged nest's code."""
    key = _source(nest), nest.combine
    if key not in _callbacks:
        scope = scope_for([formula for _, formula in nest.stores])
        makers = [pointers.pointer_maker(one.dtype, n) for n, one in enumerate(nest.operands)]
        scope |= {maker.__name__: maker for maker in makers}
        scope["combine"] = nest.combine and _combiner(nest.combine)
        _callbacks[key] = compiled_callback(define("kernel", key[0], scope), *PARAMETERS)
    return int(_callbacks[key].address)


class CpuRuntime(Runtime):
    def __init__(self) -> None:
        self.threads = numba.config.NUMBA_NUM_THREADS
        self.parts = 8 * self.threads

    def address(self, buffer: Buffer) -> int:
        return int(buffer.__array_interface__["data"][0])

    def copy(self, target: int, origin: int, size: int) -> None:
        ctypes.memmove(target, origin, size)

    def send(self, target: int, array: np.ndarray) -> None:
        ctypes.memmove(target, array.tobytes(), array.nbytes)

    def source(self, nest: Nest) -> str:
        return _source(finishing_nest(nest) if nest.factors else arranged(nest))

    def _launch(self, nest: Nest) -> Launch:
        if nest.factors:
            return matmul_launch(nest, _compile, self.threads)
        nest = arranged(nest)
        work = math.prod(nest.shape) * len(steps(formula for _, formula in nest.stores))
        parts = max(1, min(self.threads, nest.shape[0], work // WORK_PER_THREAD))
        arguments, addresses = np.array(cpu_text.arguments(nest)), np.arange(len(nest.operands))
        return Launch(_compile(nest), arguments, addresses, nest.shape[0], parts)

    def prepare(self, nests: Sequence[Nest]) -> Callable[[], None]:
        return Team([self._launch(nest) for nest in nests])


def make_runtime(device: str) -> Runtime:
    return CpuRuntime()
