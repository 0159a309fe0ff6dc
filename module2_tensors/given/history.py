"""What module 1's engine needs in order to work on tensors.

A view has no node of its own. An operation on a view points straight at the node of its base, and
sends it a `Share`: a gradient, with the part of the base to which it belongs.
"""

import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from module0_operators.arithmetic import add
from module0_operators.given.dtypes import DType
from module1_autodiff.given.graph import Edge, Node
from module2_tensors.given import compute, geometry
from module2_tensors.given.backend import identity
from module2_tensors.given.tensor import Storage, Tensor, Trail
from module2_tensors.layout import Layout, Shape
from module2_tensors.view_gradients import add_view_gradient, same_view_of


class GradMode(threading.local):
    enabled = True
    retain_graph = False
    afterwards: dict[Callable[[], None], None] | None = (
        None  # What is to follow this backward pass.
    )


grad_mode = GradMode()
withheld = weakref.WeakSet[Storage]()  # Of weights that were detached, to get a gradient otherwise.


class Share(NamedTuple):
    grad: Tensor
    view: Layout
    base: Layout
    owned: bool = False  # Nothing else refers to `grad`, which has the strides of `base`.

    def covers_base(self) -> bool:
        """Return whether the view is only a rearrangement, such as a transpose."""
        _, view, base, _ = self
        return view.size == base.size and geometry.is_dense(view) and geometry.is_dense(base)

    def own(self) -> Tensor:
        """Return this share as a gradient for the whole base, which may be changed in place."""
        grad, view, base, owned = self
        if owned:
            return grad
        if view == base or self.covers_base():
            total = compute.allocate(base, grad.dtype, grad.storage.device)
            part = total if view == base else same_view_of(total, view, base)
            compute.map(identity, grad, out=part)
        else:
            total = compute.full(base, 0, grad.dtype, grad.storage.device)
            add_view_gradient(total, grad, view, base)
        return total

    def whole(self) -> Tensor:
        """Return this share as a gradient for the whole base, with no copy if that can be done."""
        grad, view, base, _ = self
        if view == base:
            return grad
        if self.covers_base() and geometry.same_steps(grad.layout, view):
            return Tensor(grad.storage, base._replace(offset=grad.layout.offset))
        return self.own()


def add_shares(first: Share, second: Share) -> Share:
    """Add two gradients of one base. The first sum makes new memory, and later ones reuse it."""
    grad, view, base, _ = second
    if view != base:
        add_view_gradient(total := first.own(), grad, view, base)
    elif first.view == base and not first.owned:
        total = compute.allocate(base, grad.dtype, grad.storage.device)
        compute.map(add, first.grad, grad, out=total)
    else:
        total = compute.map(identity, grad, out=first.own(), add=True)
    return Share(total, base, base, owned=True)


# Of an input: its view, its base, its dtype, the id of its storage, and its trail.
Route = tuple[Layout, Layout, DType, int, Trail | None]


@dataclass(eq=False, slots=True)
class RuleOnShares:
    """An operation's rule on tensors, adapted to take and give shares.

    Unless the history is retained it forgets the rule after one use, which frees the tensors that
    the rule reads.
    """

    name: str
    rule: Callable[..., Sequence[Tensor | None]] | None
    edges: list[Edge | None]
    routes: list[Route]
    versions: list[tuple[Storage, int, Shape]]  # Of each tensor that the rule will read.
    hooks: tuple[Any, ...] = ()
    again: Callable[..., Sequence[Tensor | None]] | None = None  # For `tape.py` to use instead.

    def __call__(self, *shares: Share | None) -> list[Share | None]:
        name = self.name
        if self.rule is None:
            advice = "Compute it again, detach() what is carried over, or pass retain_graph=True"
            raise RuntimeError(f"{name}: an earlier backward() has freed this history. {advice}")
        for storage, version, shape in self.versions:
            if storage.version != version:
                fault = f"its gradient needs a tensor of shape {shape} that was changed in place"
                raise RuntimeError(f"{name}: {fault}. Change a clone(), or call backward() first")
        grads_out, tape = [share and share.whole() for share in shares], compute.taping.tape
        grads = tape.run(self, grads_out) if tape else self.rule(*grads_out)
        if not grad_mode.retain_graph:
            self.rule, self.versions, self.again = None, [], None
        return [
            None if grad is None or edge is None else _share(name, grad, route)
            for grad, edge, route in zip(grads, self.edges, self.routes, strict=True)
        ]


def new_node(
    name: str, inputs: Sequence[Tensor], backward: Callable[..., Sequence[Tensor | None]] | None,
    saved: Sequence[Tensor] = (), outputs: int = 1,
) -> Node:  # fmt: skip
    """Return the node of an operation. With several outputs, `backward` may be given some None."""
    edges = [x.owner.edge for x in inputs]
    routes = [(x.layout, x.owner.layout, x.storage.dtype, id(x.storage), x.trail) for x in inputs]
    versions = [(x.storage, x.storage.version, x.layout.shape) for x in saved]
    return Node(name, edges, RuleOnShares(name, backward, edges, routes, versions), outputs)


def has_live_history(x: Tensor) -> bool:
    """Return whether `x` was computed from leaves, by steps that no `backward` has yet freed."""
    if x.owner.edge is None or x.owner.is_leaf:
        return False
    unvisited = [x.owner.edge.node]
    seen: set[object] = set()
    while unvisited:
        node = unvisited.pop()
        if isinstance(node.backward, RuleOnShares) and node.backward.rule is None:
            return False
        behind = {edge.node for edge in node.inputs if edge is not None} - seen
        seen |= behind
        unvisited += behind
    return True


def _share(name: str, grad: Tensor, route: Route) -> Share:
    view, base, dtype, _, _ = route
    if grad.layout.shape != view.shape:
        fault = f"a gradient of shape {grad.shape} for an input of shape {view.shape}"
        raise RuntimeError(f"{name}: backward gave {fault}")
    return Share(grad if grad.storage.dtype is dtype else compute.copy(grad, dtype), view, base)
