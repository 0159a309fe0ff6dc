"""Nests on guarded memory, for the suites of generated GPU code."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bowdrill.testing import expect
from bowdrill.testing.views import GUARD, positions, stored
from module0_operators.given.dtypes import DType
from module0_operators.given.expression import Expr, expr
from module2_tensors.layout import Layout, Shape
from module3_fast.given.graph import input_number
from module3_fast.given.nest import Nest, Operand

REAL = DType.float32
A, B = input_number(0, REAL), input_number(1, REAL)
PLUS = expr("add", REAL, A, B)
LARGER = expr("where", REAL, expr("lt", DType.bool, A, B), B, A)


class Memory:
    """Some values in a layout, with so many guards round them that a stray thread does no harm."""

    def __init__(
        self, values: Any, layout: Layout | None = None, dtype: DType | None = None
    ) -> None:
        values = np.asarray(values)
        layout = layout or stored(values.shape)
        self.at = positions(layout) + 10_000
        room = np.full(self.at.max() + 10_064, GUARD).astype(values.dtype)
        self.flat = room[-room[10_000:].ctypes.data % 32 // room.itemsize :]  # As a GPU aligns it.
        self.flat[self.at] = values
        self.before, self.values = self.flat.copy(), self.flat[self.at]
        self.operand = Operand(
            self.flat[10_000:].ctypes.data, dtype or DType(values.dtype.name), layout
        )

    def expect_holds(self, values: Any, why: str) -> None:
        __tracebackhide__ = True
        expect(self.flat[self.at], np.broadcast_to(values, self.at.shape), why)
        stray = np.setdiff1d(np.flatnonzero(self.flat != self.before), self.at) - 10_000
        expect(stray.tolist(), [], "these positions, outside the result, were written")


def blank(shape: Shape, layout: Layout | None = None) -> Memory:
    return Memory(np.full(shape, 1000, "float32"), layout)


def folding(shape: Shape, axes: Sequence[int]) -> Layout:
    """Return a layout with stride 0 on these axes."""
    strides = stored(tuple(1 if n in axes else size for n, size in enumerate(shape))).strides
    return Layout(shape, tuple(0 if n in axes else stride for n, stride in enumerate(strides)))


def nest_of(memories: Sequence[Memory], *stores: tuple[int, Expr], **fields: Any) -> Nest:
    return Nest(tuple(memory.operand for memory in memories), stores, **fields)
