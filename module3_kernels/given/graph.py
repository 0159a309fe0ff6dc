"""The lazy graph: what a step would have computed, written down instead."""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

from module0_operators.given.dtypes import DType
from module0_operators.given.expression import Expr, expr
from module2_tensors.given.geometry import overlaps_itself
from module2_tensors.layout import Layout


class Read(NamedTuple):
    node: "Node"
    layout: Layout


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """The contents of one whole buffer at one moment. It never changes: a write makes a new node.

    An "input" is what a buffer held when the step began. Every other kind goes through one shape,
    which `write` and all its `reads` share. At each index it works out `formula`, whose input n is
    the element of `reads[n]`, and the result goes to the position that `write` gives:

    - a "map" stores it;
    - a "reduce" folds it in by `combine`, since several indices share a position. It begins from
      `start`, or if that is None, from what was there;
    - a "matmul" sums the products of its two reads in the same way, from 0;
    - a "gather" is a map whose read 0 is moved on by `stride` times the element of read 1, and a
      "scatter" is a reduce whose write is moved like that.

    Whatever is not written stays as in `previous`. Nodes are numbered in the order they are made.
    """

    kind: str
    dtype: DType
    size: int
    write: Layout = Layout((), ())
    formula: Expr | None = None
    reads: tuple[Read, ...] = ()
    previous: "Node | None" = None
    combine: Expr | None = None
    start: Expr | None = None
    stride: int = 0
    number: int = field(init=False, default_factory=itertools.count().__next__)

    def __repr__(self) -> str:
        return f"<{self.kind} {self.write.shape if self.reads else self.size}>"

    @property
    def sources(self) -> list["Node"]:
        """The nodes that this one needs."""
        return [read.node for read in self.reads] + ([self.previous] if self.previous else [])

    @property
    def is_elementwise(self) -> bool:
        """Whether this is a map that fills its whole buffer, so that a reader could do its work."""
        return self.kind == "map" and self.write.size == self.size


def input_number(n: int, dtype: DType) -> Expr:
    return expr("input", dtype, value=n)


def fills(write: Layout, size: int) -> bool:
    """Return whether a layout reaches every position of a buffer, exactly once."""
    return write.size == size and not overlaps_itself(write)
