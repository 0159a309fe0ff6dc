"""`utils.checkpoint`, on your `checkpointing`."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from module2_tensors.given import joining
from module2_tensors.given.history import grad_mode
from module2_tensors.given.precision import autocasting
from module2_tensors.given.tensor import Tensor
from module4_nn import checkpointing


def _has_history(value: object) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def checkpoint(
    function: Callable[..., Any], *args: Any, use_reentrant: bool | None = None,
    preserve_rng_state: bool = True, **keywords: Any,
) -> Any:  # fmt: skip
    """Call a function, and again in the backward pass. Both of PyTorch's kinds are the same here.

    Its results are joined into one tensor for your `checkpoint`, and then cut apart.
    """
    if not grad_mode.enabled:
        return function(*args, **keywords)
    given: dict[Any, Any] = dict(enumerate(args)) | keywords
    names = [name for name, x in given.items() if isinstance(x, Tensor)]
    halves, first = (autocasting.cpu, autocasting.gpu), list[Any]()

    def joined(*tensors: Tensor) -> Tensor:
        values = given | dict(zip(names, tensors))
        autocasting.begin(*halves)
        try:
            out = function(*[values.pop(n) for n in range(len(args))], **values)
        finally:
            autocasting.end()
        parts = out if isinstance(out, tuple | list) else [out]
        if not first:
            first.append(out)
        return joining.cat([x.flatten() for x in parts if _has_history(x)] or [Tensor()])

    whole = checkpointing.checkpoint(joined, *(given[name] for name in names))
    out, first[0] = first[0], None
    parts = out if isinstance(out, tuple | list) else [out]
    pieces = iter(whole.split([x.numel() for x in parts if _has_history(x)] or [0]))
    parts = [next(pieces).view(x.shape).to(x.dtype) if _has_history(x) else x for x in parts]
    if not isinstance(out, tuple | list):
        return parts[0]
    return type(out)(*parts) if hasattr(out, "_fields") else type(out)(parts)


def checkpoint_sequential(
    functions: Any, segments: int, input: Any, use_reentrant: bool | None = None
) -> Any:
    """Apply some layers in turn, in so many runs, with every run but the last checkpointed."""

    def through(layers: Sequence[Any], x: Any) -> Any:
        return reduce(lambda value, layer: layer(value), layers, x)

    layers = list(functions)
    size = len(layers) // segments
    for n in range(segments - 1):
        input = checkpoint(through, layers[n * size : (n + 1) * size], input)
    return through(layers[(segments - 1) * size :], input)
