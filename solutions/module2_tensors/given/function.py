"""Rules of one's own: `autograd.Function`, and a second rule for `create_graph` to use."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from module1_autodiff.given.graph import Edge, Node
from module2_tensors import recording
from module2_tensors.given import autograd, compute
from module2_tensors.given.history import RuleOnShares, new_node
from module2_tensors.given.tensor import Tensor

__all__ = ["Function"]


def _as_output(rule: RuleOnShares, value: Tensor, n: int, outputs: int) -> Tensor:
    """Return a value with the history of an operation's result number n."""
    out = compute.copy(value)
    out.edge = Edge(Node(rule.name, rule.edges, replace(rule, hooks=()), outputs), n)
    return out


def _as_input(rule: RuleOnShares, value: Tensor, n: int) -> Tensor:
    """Return a value with the history of an operation's input number n."""
    out, edges = compute.copy(value), [rule.edges[n]]
    if edges[0] is not None:
        passes_on = RuleOnShares(rule.name, lambda grad: [grad], edges, [rule.routes[n]], [])
        out.edge = Edge(Node(rule.name, edges, passes_on))
    return out


def _offer(
    rule: RuleOnShares, plain: Callable[..., Tensor], values: Callable[[], Sequence[Tensor]]
) -> None:
    def again(rule: RuleOnShares, grad_out: Tensor) -> list[Tensor | None]:
        inputs = [_as_input(rule, value, n) for n, value in enumerate(values())]
        moving, out = [x for x in inputs if x.requires_grad], plain(*inputs)
        grads = iter(autograd.grad(out, moving, grad_out.reshape(out.shape), create_graph=True))
        return [next(grads) if x.requires_grad else None for x in inputs]

    rule.again = again


def also(out: Tensor, plain: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    """Say that a fused operation's result is also `plain(*inputs)`, and return it.

    A fused rule reads values that have no history, so `create_graph` differentiates `plain`.
    """
    if (edge := out.owner.edge) and list(edge.node.inputs) == [x.owner.edge for x in inputs]:
        kept = [(x.data, x.storage.version) for x in inputs]

        def values() -> list[Tensor]:
            if any(x.storage.version != version for x, version in kept):
                fault = "the input of a norm or a loss was changed in place; change a clone()"
                raise RuntimeError(f"create_graph: {fault}")
            return [x for x, _ in kept]

        rule: Any = edge.node.backward
        _offer(rule, plain, values)
    return out


def also_from_result(
    out: Tensor, plain: Callable[[Tensor], Tensor], undo: Callable[[Tensor], Tensor]
) -> Tensor:
    """Like `also`, where the rule keeps its result, and `undo` of that will do for the input."""
    rule: Any = out.edge and out.edge.node.backward
    if rule and len(rule.edges) == 1 and any(out.storage is kept for kept, _, _ in rule.versions):
        result = out.data
        _offer(rule, plain, lambda: [undo(result)])
    return out


class Context(SimpleNamespace):
    """What a Function's `forward` leaves for its `backward`. It may be given any attributes."""

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        self.saved_tensors = tensors


class Function:
    """Subclass this with static `forward(ctx, *inputs)` and `backward(ctx, *grads)`, and `apply`.

    `backward` returns one gradient, or None, for each input. If there is also a static
    `setup_context(ctx, inputs, output)`, then `forward` takes no `ctx`.
    """

    @classmethod
    def apply(cls, *args: Any) -> Any:
        own: Any = cls  # A subclass has the methods.
        inputs = [x for x in args if isinstance(x, Tensor)]
        needs = tuple(isinstance(x, Tensor) and x.requires_grad for x in args)
        ctx = Context(needs_input_grad=needs, saved_tensors=())
        with recording.no_grad():
            if hasattr(cls, "setup_context"):
                own.setup_context(ctx, args, result := own.forward(*args))
            else:
                result = own.forward(ctx, *args)
        if not recording.is_recorded(inputs):
            return result
        outputs = list(result) if isinstance(result, tuple) else [result]
        kinds = [(y.layout, 0, y.dtype, y.device) if isinstance(y, Tensor) else () for y in outputs]

        saved: Any = ctx.saved_tensors
        numbers = {id(x): n for n, y in enumerate(outputs) for x in saved if x is y}
        numbers = {key: n for key, n in numbers.items() if key not in map(id, inputs)}

        def again(rule: RuleOnShares, *grads_out: Tensor | None) -> list[Tensor | None]:
            """As in PyTorch, a saved input or result has its history, and nothing else does."""
            ctx.saved_tensors = tuple(
                _as_output(rule, x, numbers[id(x)], len(kinds)) if id(x) in numbers else x
                for x in saved
            )
            try:
                return backward(*grads_out)
            finally:
                ctx.saved_tensors = saved

        def backward(*grads_out: Tensor | None) -> list[Tensor | None]:
            # Copies, since the user's rule may change them in place. An unused output has zeros.
            given = [
                grad.clone() if grad is not None else compute.full(*kind) if kind else None
                for grad, kind in zip(grads_out, kinds, strict=True)
            ]
            grads = own.backward(ctx, *given)
            grads = grads if isinstance(grads, tuple) else (grads,)
            if len(grads) < len(args) or any(grad is not None for grad in grads[len(args) :]):
                raise RuntimeError(f"{cls.__name__}: {len(grads)} gradients for {len(args)} inputs")
            return [grad for grad, x in zip(grads, args) if isinstance(x, Tensor)]

        read = [x for x in saved if x is not None]
        node: Any = new_node(cls.__name__, inputs, backward, read, len(outputs))
        node.backward.again = again
        for n, y in enumerate(outputs):
            if isinstance(y, Tensor) and y.dtype.is_floating_point:
                outputs[n] = compute.copy(y)  # An input or a view needs a place of its own.
                outputs[n].edge = Edge(node, n)
        return tuple(outputs) if isinstance(result, tuple) else outputs[0]
