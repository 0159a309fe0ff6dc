"""Where a history begins and is used, and how to switch it off."""

import inspect
import itertools
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import partial, wraps
from importlib import import_module
from typing import Any

from module1_autodiff.backprop import backpropagate
from module1_autodiff.given.graph import Edge, Node
from module1_autodiff.topological_order import topological_order
from module2_tensors import recording
from module2_tensors.given import compute, errors, geometry, hooks, replay
from module2_tensors.given.history import Share, add_shares, grad_mode, new_node
from module2_tensors.given.tensor import Tensor

__all__ = ["Variable", "backward", "grad"]

Tensors = Tensor | Iterable[Tensor]


@dataclass(eq=False, slots=True)
class Leaf:
    """The rule of a leaf, which stores its gradient. `afterwards` is called when the pass ends."""

    tensor: weakref.ref[Tensor]
    afterwards: Callable[[], None] | None = None

    @property
    def hooks(self) -> tuple[Any, ...]:
        x = self.tensor()
        return () if x is None or x.trail is None else x.trail.hooks

    def __call__(self, share: Share) -> tuple[()]:
        if (x := self.tensor()) is not None and x.requires_grad:
            if tape := compute.taping.tape:
                tape.outside(partial(hooks.add_to_grad, x), share.whole())
            else:
                recording.accumulate(x, share.whole())
            if self.afterwards and grad_mode.afterwards is not None:
                grad_mode.afterwards[self.afterwards] = None
        return ()


def requires_grad_(x: Tensor, requires_grad: bool = True) -> Tensor:
    """Make a tensor a leaf, whose `grad` is filled in by `backward`, or stop it being one."""
    if requires_grad == x.requires_grad:
        return x
    if not x.is_leaf:
        raise RuntimeError("requires_grad_: only a leaf can stop requiring one; use detach()")
    if not x.dtype.is_floating_point:
        raise errors.DTypeError(f"requires_grad_: {x.dtype} has no gradients; use .float()")
    if geometry.overlaps_itself(x.layout):  # Each element needs a gradient, so a place, of its own.
        x.data = compute.copy(x)
    x.base, x.edge = None, Edge(Node("leaf", (), Leaf(weakref.ref(x)))) if requires_grad else None
    return x


def detach_(x: Tensor) -> Tensor:
    """Forget this tensor's history."""
    x.base = x.edge = None
    return x


def Variable(data: Tensor, requires_grad: bool = False) -> Tensor:
    """PyTorch's old way to make a leaf."""
    return data.detach().requires_grad_(requires_grad)


def leaves_behind(x: Tensor) -> list[Tensor]:
    """Return every leaf that a gradient of `x` would reach."""
    nodes = topological_order(x.owner.edge.node) if x.owner.edge else []
    found = [node.backward.tensor() for node in nodes if isinstance(node.backward, Leaf)]
    return [leaf for leaf in found if leaf is not None and leaf.requires_grad]


def _listed(tensors: Any) -> list[Any]:
    return [tensors] if isinstance(tensors, Tensor) else list(tensors)


def _first_gradient(x: Tensor, gradient: Tensor | None) -> Tensor:
    if x.owner.edge is None:
        advice = "Make an input with requires_grad=True, and compute outside no_grad()"
        if x.edge is not None:
            advice = "It was recorded, but is a view: record a tensor that has its own memory"
        raise RuntimeError(f"backward: this tensor has no history. {advice}")
    if gradient is None and x.layout.size == 1:
        return compute.full(x.layout, 1, x.dtype, x.storage.device)
    if gradient is None or gradient.shape != x.shape:
        raise errors.ShapeError(f"backward: pass a gradient of shape {x.shape}, or sum() first")
    compute.one_device("backward", (x.storage.device, gradient.storage.device))
    return gradient


def _send_back(
    outputs: Tensors, gradients: Any, retain_graph: bool | None, create_graph: bool,
    wanted: dict[hooks.Place, list[hooks.Hook]] | None,
) -> None:  # fmt: skip
    """Run a backward pass: to the leaves, or else to the places that are `wanted`."""
    if compute.taping.tape:
        raise NotImplementedError("create_graph cannot pass through a checkpoint")
    ends = _listed(outputs)
    given = [None] * len(ends) if gradients is None else _listed(gradients)
    if len(given) != len(ends):
        raise errors.ShapeError(f"backward: {len(given)} gradients for {len(ends)} tensors")
    firsts = [_first_gradient(x, gradient) for x, gradient in zip(ends, given)]
    start: Any = new_node("backward", ends, lambda _: firsts)
    start.backward.again = lambda *_: firsts
    replay.assume(lambda: hooks.registry.ever)
    if wanted is not None or hooks.registry.alive:
        start = hooks.with_stops(start, wanted)
    tape = import_module("module2_tensors.given.tape").Tape() if create_graph else None

    before = grad_mode.enabled, grad_mode.retain_graph, grad_mode.afterwards
    is_retained = create_graph if retain_graph is None else retain_graph
    afterwards: dict[Callable[[], None], None] = {}
    grad_mode.enabled, grad_mode.retain_graph = False, bool(is_retained)
    grad_mode.afterwards = afterwards if before[2] is None else before[2]
    try:
        compute.taping.tape = tape
        if start is not None:  # It is sent a share that it does not look at.
            nothing = compute.scalar(0, firsts[0].dtype, firsts[0].storage.device)
            backpropagate(Edge(start), Share(nothing, compute.POINT, compute.POINT), add_shares)
        compute.taping.tape = None
        for call in afterwards:
            call()
    finally:
        compute.taping.tape = None
        grad_mode.enabled, grad_mode.retain_graph, grad_mode.afterwards = before


def _wanting(
    inputs: Sequence[Tensor], receive: Callable[[int, Tensor], None]
) -> dict[hooks.Place, list[hooks.Hook]]:
    wanted = defaultdict(list)
    for n, x in enumerate(inputs):
        place, hook = hooks.hook_for(x, partial(receive, n), only_looks=True)
        wanted[place].append(hook)
    return wanted


def backward(
    x: Tensor, gradient: Any = None, retain_graph: bool | None = None, create_graph: bool = False,
    inputs: Any = None,
) -> None:  # fmt: skip
    """Add to the `grad` of every leaf behind `x`, or only to that of some `inputs`.

    The history is freed, unless it is retained. With `create_graph`, the gradients get one.
    """
    only = [] if inputs is None else list(dict.fromkeys(_listed(inputs)))
    wanted = _wanting(only, lambda n, grad: hooks.add_to_grad(only[n], grad))
    _send_back(x, gradient, retain_graph, create_graph, None if inputs is None else wanted)


def grad(
    outputs: Tensors, inputs: Tensors, grad_outputs: Any = None, retain_graph: bool | None = None,
    create_graph: bool = False, only_inputs: bool = True, allow_unused: bool | None = None,
    *, materialize_grads: bool = False,
) -> tuple[Any, ...]:  # fmt: skip
    """Return the gradients of some tensors, and change no `grad`. An unused one's is None."""
    sources = _listed(inputs)
    found: list[Tensor | None] = [None] * len(sources)
    wanted = _wanting(sources, lambda n, grad: found.__setitem__(n, grad.clone()))
    _send_back(outputs, grad_outputs, retain_graph, create_graph, wanted)
    for n, x in enumerate(sources):
        if found[n] is None and materialize_grads:
            found[n] = x.new_zeros(x.shape, requires_grad=create_graph)
        elif found[n] is None and not allow_unused:
            raise RuntimeError(f"grad: input {n} had no part in this; or pass allow_unused=True")
    return tuple(found)


class _Mode(ExitStack):
    """Grad mode for a `with` block, or for a function or generator that it wraps."""

    def __init__(self, enabled: bool) -> None:
        super().__init__()
        self.enabled = enabled

    def __enter__(self) -> Any:
        self.enter_context(recording.no_grad())  # It will put the old mode back.
        grad_mode.enabled = self.enabled

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def in_mode(*args: Any, **options: Any) -> Any:
            with _Mode(self.enabled):
                out = function(*args, **options)
            return map(self(next), itertools.repeat(out)) if inspect.isgenerator(out) else out

        return in_mode


def no_grad(function: Callable[..., Any] | None = None) -> Any:
    """Record nothing inside a `with` block, or a function under `@no_grad()` or `@no_grad`."""
    return _Mode(False)(function) if function else _Mode(False)


def enable_grad(function: Callable[..., Any] | None = None) -> Any:
    """Record history inside a `with` block or a function, even under `no_grad`."""
    return _Mode(True)(function) if function else _Mode(True)


def inference_mode(mode: Any = True) -> Any:
    """Do as `no_grad` does."""
    return no_grad(mode) if callable(mode) else _Mode(not mode)


def is_grad_enabled() -> bool:
    """Return whether operations are recording their history."""
    return grad_mode.enabled


class set_grad_enabled(AbstractContextManager[None]):
    """Switch history on or off from now on, or until the end of a `with` block."""

    def __init__(self, mode: bool) -> None:
        self.before, grad_mode.enabled = grad_mode.enabled, bool(mode)

    def __exit__(self, *error: object) -> None:
        grad_mode.enabled = self.before
