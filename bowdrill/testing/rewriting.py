"""Judges a changed node or kernel by what it holds, on inputs that are small whole numbers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st

from bowdrill.testing import expect, nodes
from bowdrill.testing.nodes import F64, Memory, needed, results_of, source, values_of
from bowdrill.testing.views import positions, stored
from module2_tensors.layout import Layout
from module3_fast.given.graph import Node, Read


def counting(outputs: Sequence[Node]) -> Memory:
    """Fill the first input with 1, 2, 3..., the second with 11, 12, 13..., and so on."""
    inputs = [node for node in needed(outputs) if node.kind == "input"]
    return {x: np.arange(1, x.size + 1, dtype=x.dtype) + 10 * n for n, x in enumerate(inputs)}


def expect_same_values(new: Node, old: Node, what: str = "the new node") -> None:
    __tracebackhide__ = True
    assert isinstance(new, Node), f"{what} should be a Node, and is {new!r}"
    for node in needed([new]):
        _expect_well_formed(node)
    memory = counting([old])
    (found,), (wanted,) = values_of([new], memory), values_of([old], memory)
    expect(found, wanted, f"{what} holds other values, when the inputs count from 1, 11, 21...")


def expect_right_stores(kernel: Any) -> None:
    """Fail unless each of a kernel's stores gives its node the values that it has in the graph."""
    __tracebackhide__ = True
    shapes = {layout.shape for layout in kernel.layouts}
    assert len(shapes) == 1, f"a kernel's layouts must share one shape, and these have {shapes}"
    assert len(set(kernel.reads)) == len(kernel.reads), "two of the kernel's reads are equal"
    made = [store.node for store in kernel.stores]
    inputs = counting(made)
    memory = dict(zip(kernel.sources, values_of(kernel.sources, inputs)))
    for found, wanted in zip(results_of([kernel], made, memory), values_of(made, inputs)):
        expect(found, wanted, "it stores other values, when the inputs count from 1, 11, 21...")


def _expect_well_formed(node: Node) -> None:
    for buffer, layout in [Read(node, node.write), *node.reads] if node.reads else []:
        assert layout.shape == node.write.shape, f"the layouts of {node} differ in shape"
        last = positions(layout).max()
        assert last < buffer.size, f"{node} reaches position {last} of {buffer.size} elements"


class Written:
    """Something that a failure shows as the line of Python that would make it."""

    def __init__(self, text: str, value: Any) -> None:
        self.text, self.value = text, value

    def __repr__(self) -> str:
        return f"<{self.text}>"

    def facts(self) -> Iterator[tuple[bool, str]]:
        for part, words in (".T", "a transpose"), ("[1:]", "a slice"), ("flat", "a flattening"):
            yield part in self.text, words
        yield "sum" in self.text, "a sum"


VIEWS: dict[str, Callable[[Read], Read]] = {
    "": lambda x: x,
    ".T": nodes.transposed,
    "[1:]": nodes.without_first,
    ".flat": nodes.flat,
}


@st.composite
def readers(draw: st.DrawFn, t: Read, made: str, views: Sequence[str] = tuple(VIEWS)) -> Written:
    """Draw a node that reads `t` through a view, with another operand on either side of it."""
    view = draw(st.sampled_from(views))
    seen, name = VIEWS[view](t), f"t{view}"
    z = source(*seen.layout.shape)
    ways = {
        f"-{name}": nodes.apply("neg", seen),
        f"{name} - z": nodes.apply("sub", seen, z),
        f"z - {name}": nodes.apply("sub", z, seen),
        f"{name} * {name}": nodes.apply("mul", seen, seen),
    }
    text = draw(st.sampled_from(list(ways)))
    return Written(f"t = {made}; out = {text}", (t.node, ways[text].node))


def contraction(sizes: dict[str, int], left: str, right: str, out: str) -> Node:
    """Return the matmul of two new inputs. Axes are letters, and `sizes` has them in loop order."""

    def layout(letters: str) -> Layout:
        strides = dict(zip(letters, stored(tuple(sizes[x] for x in letters)).strides))
        return Layout(tuple(sizes.values()), tuple(strides.get(x, 0) for x in sizes))

    def size(letters: str) -> int:
        return int(np.prod([sizes[x] for x in letters]))

    reads = tuple(Read(Node("input", F64, size(each)), layout(each)) for each in (left, right))
    return Node("matmul", F64, size(out), layout(out), reads=reads)
