"""The record of a computation, which backpropagation walks. It serves scalars and tensors alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """One operation that has run.

    `inputs` says where each of its inputs came from: an Edge, or None for a constant, which needs
    no gradient. `backward` takes one gradient for each of the node's `outputs`, and returns one
    for each input. A leaf, such as a weight, is a node with no inputs, whose `backward` stores the
    gradient that it receives.
    """

    name: str
    inputs: Sequence["Edge | None"]
    backward: Callable[..., Sequence[Any]]
    outputs: int = 1

    def __repr__(self) -> str:
        return f"<{self.name}>"


class Edge(NamedTuple):
    """Where a value came from: a node, and which of its outputs. Most nodes have only output 0."""

    node: Node
    output: int = 0
