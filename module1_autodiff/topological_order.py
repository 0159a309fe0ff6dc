"""In which order can the operations be undone?

A value's gradient is complete only when every operation that used it has passed its share back.
So backpropagation must visit each node after all the nodes that use it. Use no NumPy.
"""

from collections import Counter

from module1_autodiff.given.graph import Node


def sources(node: Node) -> list[Node]:
    """Return the nodes that made this node's inputs. One that made two of them appears twice."""
    return [edge.node for edge in node.inputs if edge is not None]


def topological_order(root: Node) -> list[Node]:
    """Return `root` and every node behind it, once each, with each node before its sources.

    Two traps. A node can be reached along very many paths (2**60, after `y = y + y` 60 times), so
    the work must grow with the number of nodes, not of paths. And a graph can be 100,000 nodes
    deep, where Python allows about 1,000 nested calls, so use no recursion. Do not use `graphlib`.

    >>> from module1_autodiff.given.graph import Edge
    >>> x = Node("x", [], print)
    >>> square = Node("square", [Edge(x), Edge(x)], print)
    >>> topological_order(Node("sum", [Edge(x), Edge(square), None], print))
    [<sum>, <square>, <x>]
    """
    raise NotImplementedError("topological_order")
