"""Which node each buffer holds, kept without keeping a step's temporary buffers alive."""

import weakref

from module2_tensors.given.view import Buffer, View
from module2_tensors.layout import Layout
from module3_kernels.given.graph import Node


class Contents:
    def __init__(self) -> None:
        self.inputs: dict[Node, weakref.ref[Buffer]] = {}
        self.held: list[Buffer] = []  # The inputs must last until the step has run.
        self._now: dict[int, tuple[weakref.ref[Buffer], Node | None]] = {}

    def set(self, buffer: Buffer, node: Node | None) -> None:
        self._now[id(buffer)] = weakref.ref(buffer), node

    def get(self, buffer: Buffer) -> Node | None:
        """Return what a buffer holds. One that the step has not met before is an input."""
        known = self._now.get(id(buffer))
        if known and known[0]() is buffer:
            return known[1]
        node = Node("input", View(buffer, Layout((), ())).dtype, buffer.size)
        self.inputs[node] = weakref.ref(buffer)
        self.held.append(buffer)
        self.set(buffer, node)
        return node

    def of(self, buffer: Buffer) -> Node:
        """Like `get`, for reading: memory that was never written holds whatever it holds."""
        if self.get(buffer) is None:
            del self._now[id(buffer)]
        node = self.get(buffer)
        assert node is not None
        return node

    def survivors(self) -> list[tuple[Buffer, Node]]:
        """Return the written buffers that something still refers to: the results of the step."""
        pairs = [(reference(), node) for reference, node in self._now.values()]
        return [(b, node) for b, node in pairs if b is not None and node and node.kind != "input"]
