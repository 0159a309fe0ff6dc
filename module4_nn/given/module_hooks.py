"""Functions that a module calls round its `forward`, and on the way back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from module2_tensors.given import replay
from module2_tensors.given.function import Function
from module2_tensors.given.hooks import Handle
from module2_tensors.given.tensor import Tensor
from module2_tensors.recording import is_recorded

Hook = Callable[..., Any]


def add_hook(hooks: list[Hook], hook: Hook) -> Handle:
    """The same function may be added twice, so each time it is wrapped afresh."""
    hooks.append(own := partial(hook))

    def remove() -> None:
        hooks[:] = [other for other in hooks if other is not own]

    return Handle(remove)


class _Watch(Function):
    """Passes tensors on, and has a function see all their gradients at once."""

    @staticmethod
    def forward(ctx: Any, see: Hook, *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.see = see
        return tensors

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Any, ...]:
        return None, *ctx.see(grads)


def _watched(values: Sequence[Any], see: Hook) -> tuple[Any, ...]:
    """`see` gets, and returns, a gradient or None for each of the values."""
    places = [n for n, x in enumerate(values) if isinstance(x, Tensor) and x.requires_grad]

    def see_some(grads: Sequence[Tensor]) -> list[Any]:
        found = dict(zip(places, grads))
        changed = see(tuple(found.get(n) for n in range(len(values))))
        return [changed[n] for n in places]

    passed = dict(zip(places, _Watch.apply(see_some, *(values[n] for n in places))))
    return tuple(passed.get(n, x) for n, x in enumerate(values))


@dataclass(eq=False)
class Hooks:
    before: list[Hook] = field(default_factory=list)
    after: list[Hook] = field(default_factory=list)
    backward: list[Hook] = field(default_factory=list)

    def call(self, module: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if self.before or self.after or self.backward:
            replay.refuse("calls a module that has a hook")
        for hook in list(self.before):
            if (changed := hook(module, args)) is not None:
                args = changed if isinstance(changed, tuple) else (changed,)
        grads_out: list[Any] = []
        has_history = is_recorded([x for x in args if isinstance(x, Tensor)])
        if self.backward:
            args = _watched(args, partial(self._on_the_way_back, module, grads_out))
        out = module.forward(*args, **keywords)
        for hook in list(self.after):
            out = out if (changed := hook(module, args, out)) is None else changed
        if not self.backward:
            return out

        def note(grads: tuple[Any, ...]) -> tuple[Any, ...]:
            grads_out[:] = grads
            if not has_history:  # No gradient will come to the inputs.
                self._on_the_way_back(module, grads_out, (None,) * len(args))
            return grads

        return _watched(out, note) if isinstance(out, tuple) else _watched([out], note)[0]

    def _on_the_way_back(self, module: Any, grads_out: list[Any], grads_in: Any) -> Any:
        for hook in list(self.backward):
            changed = hook(module, grads_in, tuple(grads_out))
            grads_in = grads_in if changed is None else changed
        return grads_in
