"""What a trace is made of. Each buffer of a step has become a numbered *slot*."""

from typing import NamedTuple

from module0_operators.given.dtypes import DType
from module0_operators.given.expression import Expr
from module2_tensors.given.view import Buffer
from module2_tensors.layout import Layout

# A program is planned as if each slot had this much memory to itself, one after another.
FIRST_SLOT = SLOT_BYTES = 1 << 40


def slot_address(slot: int) -> int:
    return FIRST_SLOT + slot * SLOT_BYTES


def locate(address: int) -> tuple[int, int]:
    """Return the slot that a planned address lies in, and how many bytes in."""
    return divmod(address - FIRST_SLOT, SLOT_BYTES)


class Slot(NamedTuple):
    bytes: int
    is_input: bool


class Window(NamedTuple):
    """The memory that fills a slot in one run: a buffer, from one of its elements on."""

    buffer: Buffer
    start: int = 0


class Line(NamedTuple):
    """A `Node`, with the numbers of earlier lines in place of other nodes."""

    kind: str
    dtype: DType
    size: int
    write: Layout = Layout((), ())
    formula: Expr | None = None
    reads: tuple[tuple[int, Layout], ...] = ()
    previous: int | None = None
    combine: Expr | None = None
    start: Expr | None = None
    stride: int = 0


class Trace(NamedTuple):
    """The inputs fill the first slots, in order. Each result is a line, and the slot it goes to.

    `verdicts` are the slots of the results that must be checked before anything is changed.
    """

    lines: tuple[Line, ...]
    results: tuple[tuple[int, int], ...]
    verdicts: tuple[int, ...] = ()
    allows_tf32: bool = False  # Whether the user had allowed that, at every one of its matmuls.
