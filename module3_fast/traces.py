"""Capture a step as plain values, so that the program compiled for it can be found again.

No two runs of a step share a node, and they seldom share all their buffers. A *trace* says what is
computed, and nothing of where or from which numbers. So two runs of `x[i : i + 64] * count` have
equal traces, a dictionary can find the one from the other, and one program serves both.

Read `Line`, `Trace` and `Window` in `given/slots.py` first.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from module2_tensors.given.geometry import span
from module2_tensors.given.view import Buffer
from module2_tensors.layout import Layout
from module3_fast.given.graph import Node, Read
from module3_fast.given.slots import Line, Trace, Window
from module3_fast.simplify import live_nodes


def parts_used(nodes: Sequence[Node], tables: Mapping[Node, Layout]) -> dict[Node, range]:
    """Return, for each input that these nodes need, the shortest stretch that holds all they use.

    A read uses `span(layout)` positions from its offset on. But a gather may go anywhere in its
    table, so for its read 0 take `tables[gather]`. All of a `previous` is used.

    >>> x = Node("input", "float32", 100)
    >>> parts_used([x, Node("map", "float32", 4, reads=(Read(x, Layout((4,), (2,), 10)),))], {})
    {<input 100>: range(10, 17)}
    """
    raise NotImplementedError("parts_used")


def trace_of(
    results: Sequence[tuple[Buffer, Node]],
    inputs: Mapping[Node, Buffer],
    tables: Mapping[Node, Layout],
) -> tuple[Trace, list[Window]]:
    """Return the trace of the work that leads to some results, and the window for each slot.

    Each result is a buffer and the node that it must come to hold. They may come in any order, and
    go into the trace in the order of their nodes. There is a line for each live node.

    An input's line and window are just the part that is used, and reads of it count from there.
    But if its buffer is a result's too, then it is whole, and the two have one slot. Any other
    result has a slot of its own, after the inputs'. Buffers are the same only if they are one
    object: `==` compares their elements.
    """
    raise NotImplementedError("trace_of")


def nodes_of(trace: Trace) -> list[Node]:
    """Return a graph that has this trace: one new node for each line, in order.

    >>> nodes_of(Trace((Line("input", "float32", 4), Line("map", "float32", 4, previous=0)), ()))
    [<input 4>, <map 4>]
    """
    raise NotImplementedError("nodes_of")
