"""Backpropagation: every gradient, from one walk back through the graph.

This engine knows no operator and no kind of number. Each node brings its own backward rule, and
the caller says how two gradients are added, so module 2 runs it unchanged on tensors, which are
grids of numbers. Use no NumPy.
"""

from collections.abc import Callable
from typing import TypeVar

from module1_autodiff.given.graph import Edge
from module1_autodiff.topological_order import topological_order

Gradient = TypeVar("Gradient")


def backpropagate(
    root: Edge, gradient: Gradient, add: Callable[[Gradient, Gradient], Gradient]
) -> None:
    """Send `gradient`, the gradient of the value at `root`, back to every leaf.

    Call each node's `backward` once, with one argument for each of its `outputs`: the total
    gradient that has arrived at `Edge(node, output)`, or None if none has. Skip a node that has
    received nothing at all. `backward` returns one gradient for each of `node.inputs`; pass each on
    to its edge, unless the edge or the gradient is None.

    A value that was used twice receives two gradients: combine them with `add`, never with `+`.
    Gradients may be tensors, so test them only with `is None`, and since those are large, keep no
    gradient once its node has been visited.

    >>> from module1_autodiff.given.graph import Node
    >>> x = Node("x", [], lambda grad: print("x receives", grad) or ())
    >>> y = Node("2x + 3x", [Edge(x), Edge(x)], lambda grad: (2 * grad, 3 * grad))
    >>> backpropagate(Edge(y), 1.0, lambda a, b: a + b)
    x receives 5.0
    """
    raise NotImplementedError("backpropagate")
