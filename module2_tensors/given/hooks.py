"""Stops on the way back: at a hook, or at a tensor whose gradient is retained or wanted.

Module 1's engine knows of none of these. It is given a copy of the graph, with a node for each
stop. A view has no node of its own, so what passes through it is told by its `trail`.
"""

import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from module1_autodiff.given.graph import Edge, Node
from module1_autodiff.topological_order import topological_order
from module2_tensors import recording
from module2_tensors.given import compute, geometry, replay
from module2_tensors.given.history import Share, grad_mode
from module2_tensors.given.tensor import Tensor, Trail
from module2_tensors.layout import Layout
from module2_tensors.view_gradients import same_view_of

Place = tuple[Trail | None, Edge]  # A view, or None for the whole; and the history that it shares.
Function = Callable[[Tensor], Tensor | None]


@dataclass(eq=False)
class Hook:
    function: Function
    view: Layout | None  # None if it is for a whole tensor.
    only_looks: bool  # If so, it comes after those that may change the gradient.
    edge: Edge | None = None  # For a view, since a write in place gives that another history.
    output: int = 0


@dataclass
class Registry:
    alive: weakref.WeakSet[Hook]
    ever: int = 0


registry = Registry(weakref.WeakSet())


@dataclass
class Handle:
    """Lets a hook be taken away, by `remove()` or at the end of a `with` block."""

    remove: Callable[[], object]

    def __enter__(self) -> "Handle":
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()


def hook_for(x: Tensor, function: Function, only_looks: bool) -> tuple[Place, Hook]:
    if (edge := x.owner.edge) is None:
        raise RuntimeError("this tensor does not require a gradient, so none will come to it")
    if x.base is None:
        return (None, edge), Hook(function, None, only_looks, output=edge.output)
    if geometry.overlaps_itself(x.layout):
        fault = "a view whose elements share memory has no gradient of its own"
        raise NotImplementedError(f"{fault}; compute with a clone() of it")
    x.trail = x.trail or Trail(None)
    return (x.trail, edge), Hook(function, x.layout, only_looks, edge)


def _attach(x: Tensor, function: Function, only_looks: bool) -> Handle:
    (trail, edge), hook = hook_for(x, function, only_looks)
    if x.is_leaf:  # Its node is made anew if it is frozen for a while, and its hooks must stay.
        trail = x.trail = x.trail or Trail(None)
    holder: Any = trail or edge.node.backward
    holder.hooks += (hook,)
    registry.alive.add(hook)
    registry.ever += 1
    replay.refuse("registers a hook, or retains a gradient")

    def remove() -> None:
        holder.hooks = tuple(other for other in holder.hooks if other is not hook)
        registry.alive.discard(hook)

    return Handle(remove)


def register_hook(x: Tensor, hook: Function) -> Handle:
    """Have `backward` call a function on this tensor's gradient. It may return a replacement."""
    return _attach(x, hook, only_looks=False)


def retain_grad(x: Tensor) -> None:
    """Have `backward` fill in the `grad` of this tensor, although it is not a leaf."""
    if not (x.requires_grad and (x.is_leaf or x.retains_grad)):
        _attach(x, partial(_retain, weakref.ref(x)), only_looks=True)
        x.retains_grad = True


def _retain(owner: weakref.ref[Tensor], grad: Tensor) -> None:
    if (x := owner()) is not None:
        add_to_grad(x, grad)


def add_to_grad(x: Tensor, grad: Tensor) -> None:
    """Like your `accumulate`, but a gradient that has a history keeps it."""
    if not grad.requires_grad:
        recording.accumulate(x, grad)
    else:
        x.grad = grad.clone() if x.grad is None else x.grad + grad


def _stop(hooks: list[Hook], share: Share) -> list[Share]:
    view = hooks[0].view or share.base
    if view == share.view:
        grad = share.grad
    else:
        grad = share.whole() if view == share.base else same_view_of(share.own(), view, share.base)

    def through_hooks(grad: Any) -> list[Tensor]:
        for hook in sorted(hooks, key=lambda hook: hook.only_looks):
            new = hook.function(grad)
            if new is not None and (new.shape, new.dtype) != (grad.shape, grad.dtype):
                wanted = f"{grad.dtype} of shape {grad.shape}"
                raise RuntimeError(f"a hook gave {new.dtype} of shape {new.shape}, not {wanted}")
            grad = grad if new is None else new
        return [grad]

    tape = compute.taping.tape
    (grad,) = tape.outside(through_hooks, grad) if tape else through_hooks(grad)
    return [Share(grad, view, share.base)]


def _places(edge: Edge, trail: Trail | None) -> Iterator[tuple[Place, list[Hook]]]:
    """Yield the whole tensor and then each view that led from it to an input, with their hooks."""
    own = getattr(edge.node.backward, "hooks", ())
    yield (None, edge), [hook for hook in own if hook.output == edge.output and not hook.view]
    trails = []
    while trail is not None:
        trails.append(trail)
        trail = trail.parent
    for view in reversed(trails):
        yield (view, edge), [hook for hook in view.hooks if hook.edge == edge]


def with_stops(root: Node, wanted: dict[Place, list[Hook]] | None) -> Node | None:
    """Copy a graph, with its stops. If some are `wanted`, copy only what leads to one of those."""
    is_nested = grad_mode.afterwards is not None
    copies, stops = dict[Node, Node](), dict[Place, Edge]()

    def way_to(edge: Edge, trail: Trail | None) -> Edge | None:
        onward = Edge(copies[edge.node], edge.output) if edge.node in copies else None
        for place, hooks in _places(edge, trail):
            asked = wanted.get(place, []) if wanted else []
            if asked and is_nested:  # As in a checkpoint. The outer pass will come to these hooks.
                hooks = []
            if asked or (hooks and onward):
                if hooks:
                    replay.refuse("passes a gradient through a hook")
                stop = Node("hook", [onward], partial(_stop, hooks + asked))
                onward = stops.setdefault(place, Edge(stop))
        return onward

    for node in reversed(topological_order(root)):
        routes = getattr(node.backward, "routes", None)
        trails = [route[-1] for route in routes] if routes else [None] * len(node.inputs)
        inputs = [edge and way_to(edge, trail) for edge, trail in zip(node.inputs, trails)]
        if wanted is None or any(inputs):
            copies[node] = Node(node.name, inputs, node.backward, node.outputs)
    return copies.get(root)
