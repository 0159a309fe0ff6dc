"""A number that remembers how it was made, so that it can say how it depends on its inputs.

Your rules know each operator's slopes, and your engine can walk a graph. What joins them is a
number that builds the graph as it is used: every operation on it adds one Node.

>>> x, y = Scalar(3.0), Scalar(4.0)
>>> (x * y + 2 * x).backward()
>>> x.grad, y.grad
(6.0, 3.0)

Use no NumPy.
"""

import operator

from module0_operators.module_tree import Parameter
from module1_autodiff.backprop import backpropagate
from module1_autodiff.given.graph import Edge, Node
from module1_autodiff.given.operations import Operations
from module1_autodiff.rules import Rule


class Scalar(Operations):
    """A float, `data`, with the `edge` that it came from. All its operators call `apply`.

    A Scalar that is given no edge is a leaf: an input or a weight. Only leaves keep a `grad`.
    """

    def __init__(self, data: float, edge: Edge | None = None) -> None:
        self.data = data
        self.grad: float | None = None
        self.edge = edge or Edge(Node("leaf", [], self.accumulate))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.data!r})"

    def accumulate(self, grad: float) -> tuple[()]:
        """Add `grad` to `self.grad`, which is None until the first gradient arrives.

        This is a leaf's backward rule. A leaf has no inputs, so return an empty tuple.

        >>> x = Scalar(3.0)
        >>> x.accumulate(1.0), x.accumulate(0.5), x.grad
        ((), (), 1.5)
        """
        raise NotImplementedError("accumulate")

    @classmethod
    def apply(cls, rule: Rule, *operands: "Scalar | float") -> "Scalar":
        """Return a plain Scalar that holds the rule's result, with an edge to one new Node.

        The node is a `Node(name, inputs, backward)`. Its name is only a label for pictures: use
        `rule.forward.__name__`. It has an input for each operand: its edge, or None for a plain
        number, which is a constant. The node's `backward` takes `grad_out` alone, so it must
        remember the operands' values as they are now: training changes a weight's `data` later.

        >>> from module1_autodiff.rules import MUL
        >>> y = Scalar.apply(MUL, Scalar(3.0), 2.0)
        >>> y, y.edge.node.inputs[1], y.edge.node.backward(10.0)
        (Scalar(6.0), None, (20.0, 30.0))
        """
        raise NotImplementedError("apply")

    def backward(self, gradient: float = 1.0) -> None:
        """Add to the `grad` of every leaf behind this value: `gradient` times the slope along it.

        Let `backpropagate` do the walking. Calling this twice adds everything twice.

        >>> x = Scalar(3.0)
        >>> (x * x).backward(10.0)
        >>> x.grad
        60.0
        """
        raise NotImplementedError("backward")


class ScalarParameter(Scalar, Parameter):
    """A leaf that `Module.parameters` finds, so that training can change it."""
