"""Stand-ins for the CPU's runtime that compile nothing, so thousands of programs can be tried.

They also check what real code takes on trust: that every operand lies in live memory, and that
nothing which is stored meets another operand.
"""

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import numpy as np

from bowdrill.testing.nodes import each_element, fold_into
from bowdrill.testing.views import positions
from module0_operators.given.dtypes import DType
from module2_tensors.given.devices import use_backend
from module2_tensors.given.python_backend import PythonBackend
from module3_fast.given.compiler.runtime import Costs, Runtime
from module3_fast.given.nest import Nest, Operand


def interpret(nest: Nest, memory: Callable[[Operand], np.ndarray]) -> None:
    """Do what a nest means. `memory(operand)` is the flat array that starts at its address."""
    at = [positions(operand.layout).ravel() for operand in nest.operands]
    if nest.lookup:
        moved, index, stride = nest.lookup.moved, nest.lookup.index, nest.lookup.stride
        at[moved] = at[moved] + stride * memory(nest.operands[index])[at[index]]
    inputs = []
    if nest.factors:
        left, right = (memory(one)[positions(one.layout).ravel()] for one in nest.factors)
        product = np.zeros(at[0].max() + 1, left.dtype)
        np.add.at(product, at[0], left * right)
        _, once = np.unique(at[0], return_index=True)
        at = [places[once] for places in at]
        inputs.append(product[at[0]])
    in_memory = range(len(inputs), len(at))
    inputs += [memory(nest.operands[n])[at[n]] for n in in_memory]

    addresses = {n: nest.operands[n].address + at[n] * nest.operands[n].itemsize for n in in_memory}
    factors = [one.address + positions(one.layout) * one.itemsize for one in nest.factors]
    for number, (n, formula) in enumerate(nest.stores, 1):
        for other in [addresses[m] for m in addresses if m != n] + factors:
            assert not np.isin(addresses[n], other).any(), f"two operands meet in {nest}"
        out, values = memory(nest.operands[n]), each_element(formula, inputs)
        if nest.combine and number == len(nest.stores):
            fold_into(out, at[n], values, nest.combine, nest.start)
        else:
            assert len(set(at[n])) == len(at[n]), f"a place is stored twice in {nest}"
            out[at[n]] = values


class Interpreter(Runtime):
    """Runs each nest by `run`, and notes it in `ran`."""

    costs = Costs(
        4, 1 << 16, 4, lambda product: product.sizes().rows > product.sizes().columns,
        reorders_padding=True,
    )  # fmt: skip

    def __init__(self, run: Callable[..., None] = interpret) -> None:
        self.run = run
        self.ran: list[Nest] = []
        self.buffers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    def address(self, buffer: np.ndarray) -> int:
        self.buffers[id(buffer)] = buffer
        return int(buffer.ctypes.data)

    def memory(self, operand: Operand) -> np.ndarray:
        for buffer in self.buffers.values():
            if 0 <= (start := operand.address - buffer.ctypes.data) < buffer.nbytes:
                return buffer.view(np.uint8)[start:].view(DType(operand.dtype).storage)
        raise AssertionError("a kernel uses memory that has been freed")

    def source(self, nest: Nest) -> str:
        return str(nest)

    def prepare(self, nests: Sequence[Nest]) -> Callable[[], None]:
        def run_all() -> None:
            self.ran += nests
            with np.errstate(all="ignore"):
                for nest in nests:
                    self.run(nest, self.memory)

        return run_all


class _Poisoned(PythonBackend):
    """New memory holds a value that shows, if it is read before it is written."""

    def allocate(self, size: int, dtype: Any) -> np.ndarray:
        return np.full(size, 777).astype(DType(dtype).storage)


@contextmanager
def interpreting(run: Callable[..., None] = interpret) -> Iterator[Interpreter]:
    """Let `jit` run on an Interpreter, and eager code on the plain Python back end."""
    runtime = Interpreter(run)
    with patch("module3_fast.given.compiler.program.runtime_for", lambda device: runtime):  # noqa: SIM117
        with use_backend(_Poisoned()):
            yield runtime
