"""The compiler's first step: compute nothing, and write down what was asked for.

Run eagerly, `(x * y + 1).relu()` goes through memory three times. To do better we must see the
whole computation before running any of it. So inside `jit` the back end only builds a graph of
the `Node`s that `given/graph.py` describes. Read that first.

Buffers change but nodes never do. A write gives its buffer a new node, and whatever read the old
node goes on seeing the old values: that alone keeps in-place updates in program order.
"""

from collections.abc import Sequence
from typing import Any

from module0_operators.given.expression import Expr, expr
from module2_tensors.broadcasting import expand
from module2_tensors.given.geometry import overlaps_itself
from module2_tensors.given.view import View
from module2_tensors.layout import Layout
from module3_fast.given.graph import Contents, Node, Read, fills, input_number


class LazyGraph:
    """`contents.get(buffer)` is the node that a buffer holds now: None, if it is new and unwritten.

    `contents.set(buffer, node)` changes that.
    """

    def __init__(self) -> None:
        self.contents = Contents()

    def read(self, view: View) -> Read:
        """Return a read of what a view's buffer holds at this moment. This is done for you."""
        node = self.contents.get(view.buffer, to_read=True)
        assert node is not None
        return Read(node, view.layout)

    def write(
        self, kind: str, out: View, write: Layout, keeps: bool = False, **fields: Any
    ) -> None:
        """Give `out.buffer` a new `Node(kind, out.dtype, out.buffer.size, write, **fields)`.

        Its `previous` is what the buffer held, if the node `keeps` those values to add to them, or
        if `out.layout` does not reach all of the buffer (ask `fills(layout, buffer.size)`).
        Otherwise it must be None, so that the work that made the old values can be dropped.

        >>> import numpy as np
        >>> graph, buffer, half = LazyGraph(), np.zeros(4), Layout((2,), (1,))
        >>> graph.write("map", View(buffer, half), half)
        >>> graph.contents.get(buffer).previous
        <input 4>
        """
        # SOLUTION
        needs_old = keeps or not fills(out.layout, out.buffer.size)
        previous = self.contents.get(out.buffer) if needs_old else None
        node = Node(kind, out.dtype, out.buffer.size, write, previous=previous, **fields)
        self.contents.set(out.buffer, node)

    def map(self, formula: Expr, out: View, inputs: Sequence[View], add: bool = False) -> None:
        """Record a map, in whose formula input n is `inputs[n]`. Pass the reads as a tuple.

        With `add`, each result is added to what `out` held. That is still a "map", so that it can
        be fused, unless `overlaps_itself(out.layout)`: only a "reduce" may meet a position twice.
        Formulas are made by `input_number(n, dtype)` and `expr("add", dtype, a, b)`.

        >>> import numpy as np
        >>> graph, x = LazyGraph(), View(np.zeros(4), Layout((4,), (1,)))
        >>> graph.map(input_number(0, x.dtype), x, [x], add=True)
        >>> graph.contents.get(x.buffer).formula.op
        'add'
        """
        # SOLUTION
        dtype, reads = out.dtype, tuple(self.read(view) for view in inputs)
        if add and overlaps_itself(out.layout):
            plus = expr("add", dtype, input_number(0, dtype), input_number(1, dtype))
            self.write("reduce", out, out.layout, True, formula=formula, reads=reads, combine=plus)
            return
        if add:
            formula = expr("add", dtype, input_number(len(reads), dtype), formula)
            reads += (self.read(out),)
        self.write("map", out, out.layout, formula=formula, reads=reads)

    def reduce(self, combine: Expr, start: Expr, out: View, source: View) -> None:
        """Record a "reduce" whose one read is `source`, and whose formula is just input 0.

        `out` has size 1 on the folded axes, but a node's layouts must share one shape: stretch its
        layout with your `expand(layout, shape)`.

        >>> import numpy as np
        >>> graph, out = LazyGraph(), View(np.zeros(1), Layout((1,), (1,)))
        >>> graph.reduce(None, None, out, View(np.zeros(4), Layout((4,), (1,))))
        >>> graph.contents.get(out.buffer).write
        Layout(shape=(4,), strides=(0,), offset=0)
        """
        # SOLUTION
        write, formula = expand(out.layout, source.shape), input_number(0, source.dtype)
        reads = (self.read(source),)
        self.write("reduce", out, write, formula=formula, reads=reads, combine=combine, start=start)
