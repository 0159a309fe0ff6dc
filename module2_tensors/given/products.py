"""`@` for tensors with any number of axes, and `einsum`: each product is one contraction."""

from collections.abc import Callable
from functools import lru_cache
from string import ascii_uppercase
from typing import Any

from module2_tensors.broadcasting import broadcast_shapes
from module2_tensors.contraction_gradients import contract
from module2_tensors.given.errors import ShapeError
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Shape


@lru_cache(maxsize=1024)
def _name_axes(left: Shape, right: Shape) -> tuple[dict[str, int], dict[str, int], str]:
    """Return the letter and size of each axis that each operand keeps, and the result's letters.

    A batch axis that would be stretched is dropped instead: it is then the other operand's alone.
    """
    if not left or not right or left[-1] != right[-min(2, len(right))]:
        raise ShapeError("the inner sizes must be equal")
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
        raise ShapeError(f"matmul: cannot multiply {x.shape} by {other.shape}: {error}") from None
    x, other = x.view(tuple(left.values())), other.view(tuple(right.values()))
    return contract(x, "".join(left), other, "".join(right), out)


def _with_axes(name: str, *ndims: int) -> Callable[[Tensor, Tensor], Tensor]:
    def product(x: Tensor, other: Tensor) -> Tensor:
        if (x.ndim, other.ndim) != ndims or x.shape[:-2] != other.shape[:-2]:
            raise ShapeError(f"{name}: cannot multiply {x.shape} by {other.shape}; see matmul")
        return matmul(x, other)

    return product


dot, mv = _with_axes("dot", 1, 1), _with_axes("mv", 2, 1)
mm, bmm = _with_axes("mm", 2, 2), _with_axes("bmm", 3, 3)


def outer(x: Tensor, vec2: Tensor) -> Tensor:
    if (x.ndim, vec2.ndim) != (1, 1):
        raise ShapeError(f"outer: shapes {x.shape} and {vec2.shape} must have one axis each")
    return x.unsqueeze(1) * vec2


def _keep_only(wanted: str, x: Tensor, axes: str) -> tuple[Tensor, str]:
    """Take the diagonal of any letter that is repeated, and sum over those that are not wanted."""
    for letter in dict.fromkeys(axes):
        while axes.count(letter) > 1:
            x = x.diagonal(0, axes.index(letter), axes.rindex(letter))
            axes = "".join(axes.replace(letter, "", 1).rsplit(letter, 1)) + letter
        if letter not in wanted:
            x, axes = x.sum(axes.index(letter)), axes.replace(letter, "")
    return x, axes


def einsum(equation: str, *operands: Any) -> Tensor:
    """Multiply tensors from left to right, summing each letter as soon as nothing else needs it."""
    tensors = operands[0] if operands and isinstance(operands[0], list | tuple) else operands
    left, arrow, out = equation.replace(" ", "").partition("->")
    shapes = [x.shape for x in tensors]
    misfit = ShapeError(f"einsum: {equation!r} does not fit the shapes {shapes}")
    # The axes that ... stands for are named by digits, which count down to 0 from the left.
    terms = left.split(",")
    dots = ["9876543210"[7 + len(term) - len(shape) :] for term, shape in zip(terms, shapes)]
    names = [term.replace("...", digits) for term, digits in zip(terms, dots)]
    if len(terms) != len(shapes) or list(map(len, names)) != list(map(len, shapes)):
        raise misfit
    out = out if arrow else "..." + "".join(sorted(n for n in left if left.count(n) == 1))
    digits = "".join(sorted({n for name in names for n in name if n.isdigit()}, reverse=True))
    out = out.replace(",", "").replace("...", digits)
    axes = [axis for name, shape in zip(names, shapes) for axis in zip(name, shape)]
    sizes = dict(axes) | {letter: size for letter, size in axes if size != 1}
    if any(size not in (1, sizes[n]) for n, size in axes) or len(sizes.keys() & out) < len(out):
        raise misfit

    stretched = [x.expand([sizes[n] for n in name]) for x, name in zip(tensors, names)]
    total, has = _keep_only(out + "".join(names[1:]), stretched[0], names[0])
    for place in range(1, len(names)):
        wanted = out + "".join(names[place + 1 :])
        x, name = _keep_only(wanted + has, stretched[place], names[place])
        kept = "".join(n for n in dict.fromkeys(has + name) if n in wanted)
        total, has = contract(total, has, x, name, kept), kept
    return total.permute([has.index(n) for n in out])
