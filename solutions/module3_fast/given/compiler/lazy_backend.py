"""The back end that is in place while a step is captured. It runs nothing."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from module0_operators.arithmetic import mul
from module0_operators.given.dtypes import DType, stored_as
from module0_operators.given.expression import Expr, constant, expr, inputs_of, substitute
from module0_operators.given.tracing import Operator, trace
from module2_tensors.given import precision
from module2_tensors.given.backend import Backend, identity
from module2_tensors.given.opaque import Opaque, Settings
from module2_tensors.given.replay import every_step
from module2_tensors.given.view import Buffer, View
from module2_tensors.layout import Layout, contiguous
from module3_fast.given.compiler.steps import Invocation
from module3_fast.given.graph import Node, Read, input_number, sum_of_two
from module3_fast.given.loops import as_product, at_index_zero
from module3_fast.given.slots import Trace, Window
from module3_fast.lazy_graph import LazyGraph
from module3_fast.traces import trace_of


@lru_cache(maxsize=4096)
def _formula(operator: Operator, inputs: tuple[DType, ...], out: DType) -> tuple[Expr, list[int]]:
    """Return an operator's formula, renumbered for just the inputs that it reads, and those."""
    formula = trace(operator, inputs, out)
    used = inputs_of(formula)
    return substitute(formula, {n: input_number(i, inputs[n]) for i, n in enumerate(used)}), used


class LazyBackend(Backend):
    """Memory comes from the `real` back end, but is not touched until the graph is run."""

    def __init__(self, real: Backend) -> None:
        self.real, self.device, self.graph = real, real.device, LazyGraph()
        self.constants: dict[int, Buffer] = {}  # By id: the numbers and arrays that the step gave.
        self.cells: dict[int, np.ndarray] = {}  # The present value of each live scalar, by id.
        self.checks: list[tuple[Buffer, Callable[[np.ndarray], None]]] = []
        self.tables: dict[Node, Layout] = {}  # For each gather, all that it may read.
        self.calls = 0  # Of opaque kernels.
        self.tf32_settings: set[bool] = set()  # Those that its matmuls have met.

    def trace(
        self, results: Sequence[tuple[Buffer, Node]], verdicts: Sequence[Buffer] = ()
    ) -> tuple[Trace, list[Window]]:
        """Return your `trace_of` some results, of which the `verdicts` are to be checked first."""
        trace, windows = trace_of(results, self.graph.contents.inputs, self.tables)
        slots = {id(window.buffer): slot for slot, window in enumerate(windows)} if verdicts else {}
        checked = tuple(slots[id(buffer)] for buffer in verdicts)
        return trace._replace(verdicts=checked, allows_tf32=self.tf32_settings == {True}), windows

    def _constant(self, buffer: Buffer) -> Buffer:
        self.constants[id(buffer)] = buffer
        return buffer

    def allocate(self, size: int, dtype: DType) -> Buffer:
        buffer = self.real.allocate(size, dtype)
        self.graph.contents.add(buffer)
        return buffer

    def upload(self, array: np.ndarray) -> Buffer:
        """The step may change the buffer, so each replay must fill it afresh."""
        buffer, layout = self.allocate(array.size, stored_as(array.dtype)), contiguous(array.shape)
        if array.size:
            original = self._constant(self.real.upload(array.copy()))
            self.map(identity, View(buffer, layout), [View(original, layout)])
        return buffer

    def download(self, buffer: Buffer) -> np.ndarray:
        raise RuntimeError("a lazy tensor has no values to read until its graph has been run")

    def scalar(self, value: float, dtype: DType) -> Buffer:
        return self._constant(self.real.scalar(value, dtype))

    def counting(self, size: int) -> Buffer:
        return self._constant(self.real.counting(size))

    def live_scalar(self, read: Callable[[], float], dtype: DType) -> Buffer:
        cell = np.zeros(1, dtype)
        every_step(lambda: cell.fill(read()))
        buffer = self._constant(self.real.upload(cell.copy()))
        self.cells[id(buffer)] = cell
        return buffer

    def verify(self, buffer: Buffer, check: Callable[[np.ndarray], None]) -> None:
        self.checks.append((buffer, check))

    def map(self, operator: Operator, out: View, inputs: Sequence[View], add: bool = False) -> None:
        formula, used = _formula(operator, tuple(view.dtype for view in inputs), out.dtype)
        self.graph.map(formula, out, [inputs[n] for n in used], add)

    def reduce(self, operator: Operator, start: float, out: View, source: View) -> None:
        combine = trace(operator, (out.dtype, out.dtype), out.dtype)
        self.graph.reduce(combine, constant(start, out.dtype), out, source)

    def matmul(self, out: View, left: View, right: View, batch: int) -> None:
        write, a, b = as_product(out.layout, left.layout, right.layout, batch)
        reads = Read(self.graph.read(left).node, a), Read(self.graph.read(right).node, b)
        if out.dtype.is_floating_point:
            self.tf32_settings.add(precision.matmuls.allow_tf32)
            return self.graph.write("matmul", out, write, reads=reads)
        # The matmul kernels are for floats. For integers, a plain sum of products will do.
        times, plus = trace(mul, (out.dtype, out.dtype), out.dtype), sum_of_two(out.dtype)
        zero = constant(0, out.dtype)
        self.graph.write("reduce", out, write, reads=reads, formula=times, combine=plus, start=zero)

    def _look_up(self, table: View, axis: int, *views: View) -> dict[str, Any]:
        formula, reads = input_number(0, table.dtype), tuple(map(self.graph.read, views))
        return {"formula": formula, "reads": reads, "stride": table.layout.strides[axis]}

    def gather(self, out: View, source: View, index: View, axis: int) -> None:
        starts = View(source.buffer, at_index_zero(source.layout, axis, index.shape))
        self.graph.write("gather", out, out.layout, **self._look_up(source, axis, starts, index))
        self.tables[self.graph.read(out).node] = source.layout

    def scatter_add(self, out: View, source: View, index: View, axis: int) -> None:
        fields = self._look_up(out, axis, source, index) | {"combine": sum_of_two(out.dtype)}
        starts = at_index_zero(out.layout, axis, index.shape)
        self.graph.write("scatter", out, starts, True, **fields)

    def call(
        self, kernel: Opaque, writes: Sequence[View], reads: Sequence[View], settings: Settings
    ) -> None:
        """A node holds one buffer, so the call is the node of its first write.

        Each other write has a node with no work before the call, which claims its memory, and one
        after it, through which later readers wait for the call.
        """
        self.calls += 1
        first, *others = writes
        inputs = [self.graph.read(view) for view in reads]
        for n, view in enumerate(others):
            self._opaque_node(view, (self.calls, n), kernel.keeps)
        claims = tuple(self.graph.read(view) for view in others)
        invocation = Invocation(kernel, settings, self.calls)
        self._opaque_node(first, invocation, kernel.keeps, (*claims, *inputs))
        for view in others:
            self._opaque_node(view, None, True, (self.graph.read(first),))

    def _opaque_node(
        self, out: View, value: object, keeps: bool, reads: tuple[Read, ...] = ()
    ) -> None:
        formula = expr("opaque", out.dtype, value=value)
        self.graph.write("opaque", out, out.layout, keeps, formula=formula, reads=reads)
