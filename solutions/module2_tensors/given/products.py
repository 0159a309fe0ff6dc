"""`@` for tensors with any number of axes, as one contraction."""

from functools import lru_cache
from string import ascii_uppercase

from module2_tensors.broadcasting import broadcast_shapes
from module2_tensors.contraction_gradients import contract
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Shape


@lru_cache(maxsize=1024)
def _name_axes(left: Shape, right: Shape) -> tuple[dict[str, int], dict[str, int], str]:
    """Return the letter and size of each axis that each operand keeps, and the result's letters.

    A batch axis that would be stretched is dropped instead: it is then the other operand's alone.
    """
    if not left or not right or left[-1] != right[-min(2, len(right))]:
        raise ValueError("the inner sizes must be equal")
    batch = broadcast_shapes(left[:-2], right[:-2])
    letters = ascii_uppercase[: len(batch)]

    def axes(shape: Shape, matrix: str) -> dict[str, int]:
        outer = zip(letters[::-1], shape[-3::-1], batch[::-1], strict=False)
        kept = {letter: size for letter, size, full in reversed(list(outer)) if size == full}
        return kept | dict(zip(matrix if len(shape) > 1 else "k", shape[-2:], strict=True))

    out = letters + "i" * (len(left) > 1) + "j" * (len(right) > 1)
    return axes(left, "ik"), axes(right, "kj"), out


def matmul(x: Tensor, other: Tensor) -> Tensor:
    """Multiply matrices in the last two axes, and broadcast the rest. 1-D tensors are vectors."""
    if not isinstance(other, Tensor):
        raise TypeError(f"matmul: expected a tensor, got {type(other).__name__}")
    try:
        left, right, out = _name_axes(x.layout.shape, other.layout.shape)
    except ValueError as error:
        raise ValueError(f"matmul: cannot multiply {x.shape} by {other.shape}: {error}") from None
    x, other = x.view(tuple(left.values())), other.view(tuple(right.values()))
    return contract(x, "".join(left), other, "".join(right), out)
