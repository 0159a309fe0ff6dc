"""Build the compiler's graphs by hand, and work out what they and their kernels mean.

A tensor here is a `Read`: a node and a layout. None of this calls a function that students write.
"""

import random
import string
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st

from bowdrill.testing.views import numbers, positions, stored
from module0_operators.given.dtypes import DType
from module0_operators.given.expression import (
    MEANINGS,
    Expr,
    constant,
    evaluate,
    expr,
    rounded,
    steps,
    value_of,
)
from module2_tensors.layout import Layout
from module3_fast.given.graph import Node, Read, input_number

F64 = DType.float64
Memory = dict[Node, np.ndarray]


def each_element(formula: Expr, inputs: Sequence[np.ndarray]) -> np.ndarray:
    """Work a formula out on flat arrays, with the meaning that `evaluate` gives it."""
    values: dict[Expr, np.ndarray] = {}
    for step in steps([formula]):
        if step.op == "input":
            assert inputs[step.value].dtype == step.dtype, "an input is read as the wrong dtype"
            found = inputs[step.value].tolist()
        elif step.op == "constant":
            found = [value_of(step)] * len(inputs[0])
        else:
            found = map(MEANINGS[step.op], *(values[arg].tolist() for arg in step.args))
        values[step] = np.array([rounded(number, step.dtype) for number in found], step.dtype)
    return values[formula]


def fold_into(
    out: np.ndarray, at: np.ndarray, values: np.ndarray, combine: Expr, start: Expr | None
) -> None:
    if start:
        out[at] = value_of(start)
    for place, value in zip(at, values.tolist(), strict=True):
        out[place] = evaluate(combine, [out[place].item(), value])


def formula_of(op: str, count: int) -> Expr:
    return expr(op, F64, *(input_number(n, F64) for n in range(count)))


PLUS = formula_of("add", 2)


def source(*shape: int) -> Read:
    return Read(Node("input", F64, stored(shape).size), stored(shape))


def stretched(x: Read, shape: tuple[int, ...]) -> Read:
    own = [stride * (size > 1) for size, stride in zip(*x.layout[:2], strict=True)]
    return Read(x.node, Layout(shape, (*[0] * (len(shape) - len(own)), *own), x.layout.offset))


def transposed(x: Read) -> Read:
    return Read(x.node, Layout(x.layout.shape[::-1], x.layout.strides[::-1], x.layout.offset))


def without_first(x: Read) -> Read:
    shape, strides, offset = x.layout
    return Read(x.node, Layout((shape[0] - 1, *shape[1:]), strides, offset + strides[0]))


def flat(x: Read) -> Read:
    """Return all of a buffer, in the order in which it lies."""
    return Read(x.node, stored((x.node.size,)))


def copied(x: Read, order: Sequence[int] | None = None) -> Read:
    write = stored(x.layout.shape, order)
    return Read(Node("map", F64, write.size, write, input_number(0, F64), (x,)), write)


def apply(op: str, *operands: Read) -> Read:
    write = stored(np.broadcast_shapes(*(x.layout.shape for x in operands)))
    reads = tuple(stretched(x, write.shape) for x in operands)
    return Read(Node("map", F64, write.size, write, formula_of(op, len(reads)), reads), write)


def folded(x: Read, axis: int, combine: Expr = PLUS, start: float = 0) -> Read:
    kept = stored(tuple(1 if n == axis else size for n, size in enumerate(x.layout.shape)))
    write, first = stretched(Read(x.node, kept), x.layout.shape).layout, input_number(0, F64)
    node = Node("reduce", F64, kept.size, write, first, (x,), None, combine, constant(start, F64))
    return Read(node, kept)


def product(a: Read, b: Read) -> Read:
    (rows, inner), columns = a.layout.shape, b.layout.shape[1]
    shape = rows, inner, columns
    left = Read(a.node, Layout(shape, (*a.layout.strides, 0), a.layout.offset))
    right = Read(b.node, Layout(shape, (0, *b.layout.strides), b.layout.offset))
    node = Node("matmul", F64, rows * columns, Layout(shape, (columns, 0, 1)), reads=(left, right))
    return Read(node, stored((rows, columns)))


def negated_in_place(x: Read) -> Read:
    """Return `x` after all but its first row has been negated."""
    part = without_first(x)
    node = Node("map", F64, x.node.size, part.layout, formula_of("neg", 1), (part,), x.node)
    return Read(node, x.layout)


def random_outputs(seed: int | random.Random) -> list[Node]:
    """Return some nodes of a random graph of 3 by 3 matrices, with dead and repeated work in it."""
    draw = seed if isinstance(seed, random.Random) else random.Random(seed)
    made = [source(3, 3), source(3, 3)]
    ways: list[Any] = [
        lambda a, b: apply("add", a, b), lambda a, b: apply("mul", a, transposed(b)),
        lambda a, b: apply("tanh", a), lambda a, b: apply("neg", a), product,
        lambda a, b: apply("sub", a, folded(b, 1)), lambda a, b: negated_in_place(a),
    ]  # fmt: skip
    for _ in range(draw.randint(1, 9)):
        way, a, b = draw.choice(ways), draw.choice(made[-2:]), draw.choice(made)
        made += [way(a, b) for _ in range(draw.choice([1, 1, 2]))]
    return list(dict.fromkeys(x.node for x in [made[-1], *draw.choices(made[2:], k=2)]))


_names: weakref.WeakKeyDictionary[Node, str] = weakref.WeakKeyDictionary()


def name_of(node: Node) -> str:
    """Return a node's letter, if it is in a `Graph`."""
    return _names.get(node, repr(node))


class Graph:
    """A graph from `random_outputs`, which a failure shows as the program that would make it."""

    def __init__(self, outputs: list[Node]) -> None:
        self.outputs, self.nodes = outputs, needed(outputs)
        self.names = {node: string.ascii_letters[n] for n, node in enumerate(self.nodes)}
        _names.update(self.names)

    def __repr__(self) -> str:
        inputs = [self.names[node] for node in self.nodes if node.kind == "input"]
        lines = [f"{self.names[node]} = {self._work(node)}" for node in self.nodes if node.reads]
        outputs = ", ".join(self.names[node] for node in self.outputs)
        return f"<inputs {', '.join(inputs)}; {'; '.join(lines)}; outputs {outputs}>"

    def facts(self) -> Iterator[tuple[bool, str]]:
        """Yield what `check` looks at, when it asks for which graphs a test fails."""
        uses = Counter(source for node in self.nodes for source in node.sources if source.reads)
        yield any(count > 1 for count in uses.values()), "a result that is used twice"
        yield any(node in uses for node in self.outputs), "an output that is also used"
        yield any(node.previous for node in self.nodes), "a write in place"
        for kind in "matmul", "reduce":
            yield any(node.kind == kind for node in self.nodes), f"a {kind}"
        for op in "tanh", "neg":
            yield any(node.formula and node.formula.op == op for node in self.nodes), f"a {op}"

    def _work(self, node: Node) -> str:
        names = [self.names[read.node] for read in node.reads]
        if node.kind == "matmul":
            return " @ ".join(names)
        if node.kind == "reduce":
            return f"sum({names[0]}, 1)"
        if node.previous:
            return f"{names[0]} after {names[0]}[1:] *= -1"
        turned = [".T" * (read.layout.strides == (1, 3)) for read in node.reads]
        assert node.formula
        return f"{node.formula.op}({', '.join(map(str.__add__, names, turned))})"


@st.composite
def graphs(draw: st.DrawFn) -> Graph:
    return Graph(random_outputs(draw(st.randoms(use_true_random=False))))


def needed(outputs: Iterable[Node]) -> list[Node]:
    found = set(outputs)
    while more := {source for node in found for source in node.sources} - found:
        found |= more
    return sorted(found, key=lambda node: node.number)


def _load(memory: Memory, read: Read) -> np.ndarray:
    node = read.node
    if node.kind == "input" and node not in memory:
        memory[node] = numbers((node.size,), node.dtype, node.number + 1) / 4
    assert node in memory, f"{name_of(node)} is needed before any kernel has stored it"
    return memory[node][positions(read.layout).ravel()]


def _store(memory: Memory, node: Node, layout: Layout, values: np.ndarray) -> None:
    out, at = np.full(node.size, 777, node.dtype), positions(layout).ravel()
    if node.previous:
        out = _load(memory, Read(node.previous, stored((node.size,))))
    if node.combine:
        fold_into(out, at, values, node.combine, node.start)
    else:
        out[at] = values
    memory[node] = out


def values_of(outputs: Sequence[Node], memory: Memory | None = None) -> list[np.ndarray]:
    """Return what some nodes hold. Inputs that are not in `memory` hold arbitrary numbers."""
    memory = dict(memory or {})
    for node in needed(outputs):
        inputs = [_load(memory, read) for read in node.reads]
        if node.kind == "matmul":
            memory[node] = np.bincount(positions(node.write).ravel(), inputs[0] * inputs[1])
        elif node.formula:
            _store(memory, node, node.write, each_element(node.formula, inputs))
    return [_load(memory, Read(node, stored((node.size,)))) for node in outputs]


def results_of(
    kernels: Sequence[Any], outputs: Sequence[Node], memory: Memory | None = None
) -> list[np.ndarray]:
    """Run kernels in order, and return what they have stored for the outputs."""
    memory = dict(memory or {})
    for kernel in kernels:
        inputs = [_load(memory, read) for read in kernel.loads]
        if kernel.matmul:
            at = positions(kernel.reads[0].layout).ravel()
            inputs[:2] = [np.bincount(at, inputs[0] * inputs[1])[at]]
        for node, layout, formula in kernel.stores:
            assert node not in memory, f"{name_of(node)} is stored by two kernels"
            _store(memory, node, layout, each_element(formula, inputs))
    return [_load(memory, Read(node, stored((node.size,)))) for node in outputs]
