"""The graph that a student's Scalars or Tensors record."""

from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np

from bowdrill.pictures.canvas import Picture, as_array, brief
from bowdrill.pictures.diagrams import boxes


def graph(title: str, function: Callable[..., Any], **inputs: Any) -> Picture:
    """Draw what `function(**inputs)` records, with each value and the gradient that reaches it.

    The inputs are floats, which become Scalars, or tensors that require a gradient. Small tensors
    are shown whole, and others by their shapes.
    """
    from module1_autodiff.scalar import Scalar

    leaves = {name: Scalar(x) if isinstance(x, int | float) else x for name, x in inputs.items()}
    maker: Any = Scalar
    if not all(isinstance(x, Scalar) for x in leaves.values()):
        from module2_tensors.given.tensor import Tensor

        maker = Tensor
    make, made = maker.__init__, list(leaves.values())

    def remember(self: Any, *arguments: Any, **options: Any) -> None:
        make(self, *arguments, **options)
        made.append(self)

    with mock.patch.object(maker, "__init__", remember):
        result = function(**leaves)
    if getattr(result, "owner", result).edge is None:
        raise ValueError("graph: nothing was recorded. Does an input have requires_grad=True?")
    values = {x.edge.node: _label(x) for x in reversed(made) if x.edge is not None}
    names = {x.edge.node: name for name, x in leaves.items() if x.edge is not None}

    nodes, arrows = [getattr(result, "owner", result).edge.node], []
    for node in nodes:
        for source in (edge.node for edge in node.inputs if edge is not None):
            arrows.append((source, node))
            if source not in nodes:
                nodes.append(source)
    grads: dict[Any, str] = {}
    for node in nodes:
        node.backward = _noting(node.backward, node, grads)
    result.backward()

    labels = {
        node: f"{names.get(node, node.name)}\n{values.get(node, '')}\ngrad {grads.get(node)}"
        for node in reversed(nodes)
    }
    return boxes(title, arrows, labels, groups={node: 0 if node.inputs else 1 for node in nodes})


def _noting(backward: Callable[..., Any], node: Any, grads: dict[Any, str]) -> Callable[..., Any]:
    def noted(*arriving: Any) -> Any:
        grad = arriving[0]
        grads[node] = _label(grad.whole() if hasattr(grad, "whole") else grad)
        return backward(*arriving)

    return noted


def _label(value: Any) -> str:
    if not hasattr(value, "layout"):
        return brief(getattr(value, "data", value))
    if value.layout.size > 4:
        return f"shape {tuple(value.shape)}"
    array = as_array(value)
    text = np.array2string(array, separator=", ", formatter={"all": brief}).replace("\n", "")
    return brief(array.item()) if array.size == 1 else text
