"""`einsum`, and `@` as one case of it. Each product of two tensors is one contraction."""

from functools import lru_cache
from typing import Any

import numpy as np

from module2_tensors.contraction_gradients import contract
from module2_tensors.given import compute
from module2_tensors.given.errors import ShapeError
from module2_tensors.given.precision import autocast_to_half
from module2_tensors.given.tensor import Tensor

DIGITS = "9876543210"  # They name the axes that ... stands for, so that the last is always 0.


@lru_cache(maxsize=1024)
def _name_axes(operation: str, equation: str, *shapes: Any) -> tuple[list[str], list[Any], str]:
    """Return the letters and sizes of the axes that each operand keeps, and the result's name.

    An axis that would be stretched is dropped instead: it is then the other operands' alone.
    """
    left, arrow, out = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    names = [t.replace("...", DIGITS[7 + len(t) - len(shape) :]) for t, shape in zip(terms, shapes)]
    axes = [axis for name, shape in zip(names, shapes) for axis in zip(name, shape)]
    sizes = dict(axes) | {letter: size for letter, size in axes if size != 1}
    used_once = sorted(n for n in sizes if left.count(n) == 1)
    out = out if arrow else "..." + "".join(used_once)
    out = out.replace("...", "".join(n for n in DIGITS if n in sizes))

    fits = len(terms) == len(shapes) and list(map(len, names)) == list(map(len, shapes))
    broadcasts = all(size in (1, sizes[letter]) for letter, size in axes)
    fits &= all(len({*zip(name, shape)}) == len({*name}) for name, shape in zip(names, shapes))
    if not (fits and broadcasts and len(sizes.keys() & out) == len(out)):
        raise ShapeError(f"{operation}: the shapes {list(shapes)} do not fit {equation!r}")
    kept = [[n for n, size in zip(*pair) if size == sizes[n]] for pair in zip(names, shapes)]
    return ["".join(name) for name in kept], [[sizes[n] for n in name] for name in kept], out


def _keep_only(wanted: str, x: Tensor, name: str) -> tuple[Tensor, str]:
    """Take the diagonal of any letter that is repeated, and sum over those that are not wanted."""
    for letter in dict.fromkeys(name):
        while name.count(letter) > 1:
            x = x.diagonal(0, name.index(letter), name.rindex(letter))
            name = "".join(name.replace(letter, "", 1).rsplit(letter, 1)) + letter
        if letter not in wanted:
            x, name = x.sum(name.index(letter)), name.replace(letter, "")
    return x, name


@autocast_to_half
def _multiply(operation: str, equation: str, *tensors: Tensor) -> Tensor:
    """Multiply tensors from left to right, summing each letter as soon as nothing else needs it."""
    names, shapes, out = _name_axes(operation, equation, *[x.layout.shape for x in tensors])
    first, *others = [x if x.ndim == len(s) else x.view(s) for x, s in zip(tensors, shapes)]
    total, has = _keep_only(out + "".join(names[1:]), first, names[0])
    for place, x in enumerate(others, 1):
        wanted = out + "".join(names[place + 1 :])
        x, name = _keep_only(wanted + has, x, names[place])
        kept = "".join([n for n in dict.fromkeys(wanted) if n in has + name])
        total, has = contract(total, has, x, name, kept), kept
    return total if has == out else total.permute([has.index(n) for n in out])


def einsum(equation: str, *operands: Any) -> Tensor:
    """Multiply and add along the axes that an equation names, as in "ij,jk->ik"."""
    tensors = operands[0] if operands and isinstance(operands[0], list | tuple) else operands
    return _multiply("einsum", equation, *tensors)


def matmul(x: Tensor, other: Tensor) -> Tensor:
    """Multiply matrices in the last two axes, and broadcast the rest. 1-D tensors are vectors."""
    if isinstance(x, np.ndarray) or isinstance(other, np.ndarray):
        x, other = (y.to(compute.result_dtype(x, other)) for y in compute.as_tensors([x, other]))
    if not isinstance(other, Tensor):
        raise TypeError(f"matmul: expected a tensor, got {type(other).__name__}")
    left, right = x.layout.shape, other.layout.shape
    if not left or not right or left[-1] != right[-min(2, len(right))]:
        raise ShapeError(f"matmul: cannot multiply {left} by {right}: their inner sizes differ")
    terms = "...ik" if len(left) > 1 else "k", "...kj" if len(right) > 1 else "k"
    return _multiply("matmul", ",".join(terms), x, other)


def _with_axes(name: str, ndims: tuple[int, int], x: Tensor, other: Tensor) -> Tensor:
    if (x.ndim, other.ndim) != ndims or x.shape[:-2] != other.shape[:-2]:
        raise ShapeError(f"{name}: cannot multiply {x.shape} by {other.shape}; see matmul")
    return matmul(x, other)


def dot(x: Tensor, other: Tensor) -> Tensor:
    """Multiply two vectors."""
    return _with_axes("dot", (1, 1), x, other)


def mv(x: Tensor, other: Tensor) -> Tensor:
    """Multiply a matrix by a vector."""
    return _with_axes("mv", (2, 1), x, other)


def mm(x: Tensor, other: Tensor) -> Tensor:
    """Multiply two matrices."""
    return _with_axes("mm", (2, 2), x, other)


def bmm(x: Tensor, other: Tensor) -> Tensor:
    """Multiply two batches of matrices, which are equally long."""
    return _with_axes("bmm", (3, 3), x, other)


def outer(x: Tensor, vec2: Tensor) -> Tensor:
    """Return the matrix of the products of each pair from two vectors."""
    if (x.ndim, vec2.ndim) != (1, 1):
        raise ShapeError(f"outer: shapes {x.shape} and {vec2.shape} must have one axis each")
    return x.unsqueeze(1) * vec2
