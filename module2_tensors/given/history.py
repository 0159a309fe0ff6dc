"""What module 1's engine needs in order to work on tensors.

A view has no node of its own. An operation on a view points straight at the node of its base, and
sends it a `Share`: a gradient, with the part of the base to which it belongs.
"""

import threading
import weakref
from collections.abc import Callable, Sequence
from typing import NamedTuple

from module0_operators.given.dtypes import DType
from module1_autodiff.backprop import backpropagate
from module1_autodiff.given.graph import Edge, Node
from module2_tensors.given import compute
from module2_tensors.given.backend import identity
from module2_tensors.given.errors import DTypeError, ShapeError
from module2_tensors.given.geometry import is_dense, overlaps_itself, same_steps
from module2_tensors.given.replay import leaves
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Layout
from module2_tensors.view_gradients import add_view_gradient, same_view_of

Backward = Callable[..., Sequence[Tensor | None]]


class GradMode(threading.local):
    enabled = True
    retain_graph = False


grad_mode = GradMode()


class Share(NamedTuple):
    grad: Tensor
    view: Layout
    base: Layout
    owned: bool = False  # Nothing else refers to `grad`, which has the strides of `base`.

    def covers_base(self) -> bool:
        """Return whether the view is only a rearrangement, such as a transpose."""
        return self.view.size == self.base.size and is_dense(self.view) and is_dense(self.base)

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
        if self.covers_base() and same_steps(grad.layout, view):
            return Tensor(grad.storage, base._replace(offset=grad.layout.offset))
        return self.own()


def add_shares(first: Share, second: Share) -> Share:
    total = first.own()
    if second.view == second.base:
        compute.map(identity, second.grad, out=total, add=True)
    else:
        add_view_gradient(total, second.grad, second.view, second.base)
    return Share(total, first.base, first.base, owned=True)


class _Rule:
    """A backward rule on tensors, adapted to take and give shares."""

    def __init__(
        self, name: str, inputs: Sequence[Tensor], backward: Backward, saved: Sequence[Tensor]
    ) -> None:
        self.name = name
        self.backward: Backward | None = backward
        self.routes = [(x.layout, x.owner.layout, x.dtype, x.requires_grad) for x in inputs]
        self.versions = [(x.storage, x.storage.version, x.shape) for x in saved]

    def __call__(self, *shares: Share | None) -> list[Share | None]:
        if self.backward is None:
            raise RuntimeError(
                f"{self.name}: an earlier backward() has freed this history. Run the forward "
                "computation again, detach() what is carried over, or pass retain_graph=True"
            )
        for storage, version, shape in self.versions:
            if storage.version != version:
                raise RuntimeError(
                    f"{self.name}: its gradient needs a tensor of shape {shape} that has since "
                    "been changed in place. Change a clone() of it, or call backward() first"
                )
        grads = self.backward(*(share and share.whole() for share in shares))
        if not grad_mode.retain_graph:
            self.backward, self.versions = None, []
        return [
            self._share(grad, view, base, dtype) if grad is not None and wanted else None
            for grad, (view, base, dtype, wanted) in zip(grads, self.routes, strict=True)
        ]

    def _share(self, grad: Tensor, view: Layout, base: Layout, dtype: DType) -> Share:
        if grad.layout.shape != view.shape:
            raise RuntimeError(
                f"{self.name}: backward gave a gradient of shape {grad.shape} "
                f"for an input of shape {view.shape}"
            )
        return Share(grad if grad.dtype is dtype else compute.copy(grad, dtype), view, base)


def new_node(
    name: str,
    inputs: Sequence[Tensor],
    backward: Backward,
    saved: Sequence[Tensor] = (),
    outputs: int = 1,
) -> Node:
    """Return the node of an operation. With several outputs, `backward` may be given some None."""
    return Node(name, [x.owner.edge for x in inputs], _Rule(name, inputs, backward, saved), outputs)


def requires_grad_(x: Tensor, requires_grad: bool = True) -> Tensor:
    """Make a tensor a leaf, whose `grad` is filled in by `backward`, or stop it being one."""
    from module2_tensors.recording import accumulate

    def store(share: Share) -> tuple[()]:
        if (tensor := leaf()) is not None and tensor.requires_grad:
            accumulate(tensor, share.whole())
        return ()

    if requires_grad == x.requires_grad:
        return x
    if not x.is_leaf:
        raise RuntimeError(
            "requires_grad_: only a leaf can stop requiring a gradient; use detach()"
        )
    if not x.dtype.is_floating_point:
        raise DTypeError(f"requires_grad_: {x.dtype} has no gradients; convert it with .float()")
    if overlaps_itself(x.layout):  # Each element needs a gradient, and so a place, of its own.
        x.data = compute.copy(x)
    leaf, leaves[id(x)] = weakref.ref(x), x
    x.base, x.edge = None, Edge(Node("leaf", (), store)) if requires_grad else None
    return x


def backward(x: Tensor, gradient: Tensor | None = None, retain_graph: bool | None = None) -> None:
    """Add to the `grad` of every leaf behind `x`. The history is freed, unless it is retained."""
    if x.owner.edge is None:
        raise RuntimeError(
            "backward: this tensor has no history. Make an input with requires_grad=True, "
            "and compute outside no_grad()"
        )
    if gradient is None and x.layout.size == 1:
        gradient = compute.full(x.layout, 1, x.dtype, x.storage.device)
    if gradient is None or gradient.shape != x.shape:
        raise ShapeError(f"backward: pass a gradient of shape {x.shape}, or call it on a sum()")
    compute.device_of("backward", (x, gradient))
    gradient = gradient if gradient.dtype is x.dtype else compute.copy(gradient, x.dtype)

    before = grad_mode.enabled, grad_mode.retain_graph
    grad_mode.enabled, grad_mode.retain_graph = False, bool(retain_graph)
    try:
        backpropagate(x.owner.edge, Share(gradient, x.layout, x.owner.layout), add_shares)
    finally:
        grad_mode.enabled, grad_mode.retain_graph = before
