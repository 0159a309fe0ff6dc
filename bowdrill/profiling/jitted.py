"""Times a compiled step's kernels one by one, and finds the lines that each was made from.

The compiler carries no lines, and each of its stages makes new nodes. So this listens to what goes
into and comes out of those stages, and hands each line on.
"""

import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from bowdrill.profiling import lines
from bowdrill.profiling.eager import elements, name_of, operations
from bowdrill.profiling.ledger import Ledger, Line, Work
from module0_operators.given.expression import inputs_of
from module3_fast import pipeline
from module3_fast.given.compiler import lazy_backend, program, steps
from module3_fast.given.compiler.steps import OpaqueCall, Step
from module3_fast.given.fused import Kernel
from module3_fast.given.graph import Contents, Node
from module3_fast.simplify import live_nodes


class _Listener:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.line_of: weakref.WeakKeyDictionary[Node, Line] = weakref.WeakKeyDictionary()
        self.of_the_trace: list[Line | None] = []  # The latest one's, for each of its lines.
        self.work: dict[int, tuple[Step, Work]] = {}  # By the id of a step, which this keeps.

    def recorded(self, _: None, contents: Contents, buffer: Any, node: Node) -> None:
        self.line_of.setdefault(node, lines.current())

    def traced(self, _: Any, results: Any, *rest: Any) -> None:
        self.of_the_trace = list(map(self.line_of.get, live_nodes([node for _, node in results])))

    def rebuilt(self, nodes: list[Node], *_: Any) -> None:
        self.line_of |= {node: line for node, line in zip(nodes, self.of_the_trace) if line}

    def replaced(self, new: dict[Node, Node], *_: Any) -> None:
        """A node may have become several, which all take its line."""
        for old, node in new.items():
            unmarked = [node] if old in self.line_of else []
            while unmarked:
                if (node := unmarked.pop()) not in self.line_of and node.kind != "input":
                    self.line_of[node] = self.line_of[old]
                    unmarked += node.sources

    def lowered(self, step: Step | None, kernel: Kernel, *_: Any) -> None:
        if step is not None:
            inside = [kernel.matmul] if kernel.matmul else _members(kernel)
            found = dict.fromkeys(self.line_of[node] for node in inside if node in self.line_of)
            self.work[id(step)] = step, _work_of(step, tuple(found) or (Line("", 0),))

    def ran(self, number: int, step: Step, seconds: float) -> None:
        self.ledger.add(self.work[id(step)][1], seconds)


def _members(kernel: Kernel) -> list[Node]:
    found, loaded = [store.node for store in kernel.stores], set(kernel.sources)
    for node in found:
        found += [x for x in dict.fromkeys(node.sources) if x not in loaded and x not in found]
    return found


def _work_of(step: Step, found: tuple[Line, ...]) -> Work:
    moved = [*step.operands]
    if isinstance(step, OpaqueCall):
        shapes = [operand.layout.shape for operand in step.operands]
        name, flops = f"{step.kernel.name} {shapes[0]}", step.kernel.flops(shapes, *step.settings)
    elif step.factors:
        name = f"{name_of(step.product)} {str(step).rpartition(')')[2].strip()}".strip()
        flops, moved = 2 * step.product.out.size, [*step.operands[1:], *step.factors]
    else:
        each = operations(*step.formulas) + bool(step.combine)
        name, flops = str(step), each * step.layouts[0].size
        loaded = {n for formula in step.formulas for n in inputs_of(formula)}
        moved += [step.operands[n] for n, _ in step.stores if n in loaded]  # There and back.
    return Work(name, found, flops, sum(elements(one.layout) * one.itemsize for one in moved))


def _heard(function: Callable[..., Any], listen: Callable[..., None]) -> Callable[..., Any]:
    def overheard(*arguments: Any) -> Any:
        result = function(*arguments)
        listen(result, *arguments)
        return result

    return overheard


@contextmanager
def timing_kernels(ledger: Ledger) -> Iterator[None]:
    listener = _Listener(ledger)
    stages: list[tuple[object, str, Callable[..., None]]] = [
        (Contents, "set", listener.recorded),
        (lazy_backend, "trace_of", listener.traced),
        (pipeline, "nodes_of", listener.rebuilt),
        (pipeline, "rewrite", listener.replaced),
        (pipeline, "share_common", listener.replaced),
        (steps, "_step_for", listener.lowered),
    ]
    with ExitStack() as stack:
        for owner, name, listen in stages:
            if hasattr(owner, name):  # A student's pipeline may reach a stage by another name.
                stack.enter_context(patch.object(owner, name, _heard(getattr(owner, name), listen)))
        program.timekeepers.append(listener.ran)
        stack.callback(program.timekeepers.remove, listener.ran)
        yield
