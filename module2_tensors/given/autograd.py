"""Switching history on and off, and operations whose backward rule the user writes."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from inspect import isgenerator
from itertools import repeat
from typing import Any

from module1_autodiff.given.graph import Edge
from module2_tensors import recording
from module2_tensors.given import compute
from module2_tensors.given.history import grad_mode, new_node
from module2_tensors.given.tensor import Tensor

__all__ = ["Function"]


class _Mode:
    """Grad mode for any number of `with` blocks, or for a function or generator that it wraps."""

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled
        self.blocks: list[AbstractContextManager[None]] = []

    def __enter__(self) -> None:
        self.blocks.append(recording.no_grad())  # It will put the old mode back.
        self.blocks[-1].__enter__()
        grad_mode.enabled = self.enabled

    def __exit__(self, *error: object) -> None:
        self.blocks.pop().__exit__(None, None, None)

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def in_mode(*args: Any, **options: Any) -> Any:
            with _Mode(self.enabled):
                result = function(*args, **options)
            return map(self(next), repeat(result)) if isgenerator(result) else result

        return in_mode


def no_grad(function: Callable[..., Any] | None = None) -> Any:
    """Record nothing inside a `with` block, or a function under `@no_grad()` or `@no_grad`."""
    return _Mode(False)(function) if function else _Mode(False)


def enable_grad(function: Callable[..., Any] | None = None) -> Any:
    return _Mode(True)(function) if function else _Mode(True)


def inference_mode(mode: Any = True) -> Any:
    return no_grad(mode) if callable(mode) else _Mode(not mode)


def is_grad_enabled() -> bool:
    return grad_mode.enabled


class set_grad_enabled(AbstractContextManager[None]):
    """Switch history on or off from now on, or until the end of a `with` block."""

    def __init__(self, mode: bool) -> None:
        self.before, grad_mode.enabled = grad_mode.enabled, bool(mode)

    def __exit__(self, *error: object) -> None:
        grad_mode.enabled = self.before


class Context:
    """What a Function's `forward` leaves for its `backward`. It may be given any attributes."""

    def __init__(self, needs_input_grad: tuple[bool, ...]) -> None:
        self.needs_input_grad = needs_input_grad
        self.saved_tensors: tuple[Tensor | None, ...] = ()

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        self.saved_tensors = tuple(None if x is None else x.detach() for x in tensors)


class Function:
    """Subclass this with static `forward(ctx, *inputs)` and `backward(ctx, *grads)`, and `apply`.

    `backward` returns one gradient, or None, for each input. If there is also a static
    `setup_context(ctx, inputs, output)`, then `forward` takes no `ctx`.
    """

    forward: Callable[..., Any]
    backward: Callable[..., Any]

    @classmethod
    def apply(cls, *args: Any) -> Any:
        inputs = [x for x in args if isinstance(x, Tensor)]
        ctx = Context(tuple(isinstance(x, Tensor) and x.requires_grad for x in args))
        with recording.no_grad():
            if hasattr(cls, "setup_context"):
                cls.setup_context(ctx, args, result := cls.forward(*args))
            else:
                result = cls.forward(ctx, *args)
        if not recording.is_recorded(inputs):
            return result
        outputs = list(result) if isinstance(result, tuple) else [result]
        kinds = [(y.layout, 0, y.dtype, y.device) if isinstance(y, Tensor) else () for y in outputs]

        def backward(*grads_out: Tensor | None) -> list[Tensor | None]:
            # Copies, since the user's rule may change them in place. An unused output has zeros.
            given = [
                compute.copy(grad) if grad is not None else compute.full(*kind) if kind else None
                for grad, kind in zip(grads_out, kinds, strict=True)
            ]
            grads = cls.backward(ctx, *given)
            grads = grads if isinstance(grads, tuple) else (grads,)
            if len(grads) < len(args) or any(grad is not None for grad in grads[len(args) :]):
                raise RuntimeError(f"{cls.__name__}: {len(grads)} gradients for {len(args)} inputs")
            return [grad for grad, x in zip(grads, args) if isinstance(x, Tensor)]

        saved = [x for x in ctx.saved_tensors if x is not None]
        node = new_node(cls.__name__, inputs, backward, saved, len(outputs))
        for n, y in enumerate(outputs):
            if isinstance(y, Tensor) and y.dtype.is_floating_point:
                outputs[n] = compute.copy(y)  # An input or a view needs a place of its own.
                outputs[n].edge = Edge(node, n)
        return tuple(outputs) if isinstance(result, tuple) else outputs[0]
