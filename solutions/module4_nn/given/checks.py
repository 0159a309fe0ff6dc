"""The ways in which an argument can be wrong, each put into words once."""

import math
from collections.abc import Collection, Sequence
from typing import Any

from module2_tensors.given.errors import DomainError, ShapeError

Sizes = int | Sequence[int]


def require(holds: object, message: str) -> None:
    if not holds:
        raise ShapeError(message)


def within(name: str, value: float, low: float, high: float = math.inf) -> None:
    if not low <= value <= high:
        raise DomainError(f"{name} must be from {low} to {high}, not {value}")


def among(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise DomainError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")


def shaped(operation: str, shape: Sequence[int], **tensors: Any) -> None:
    """Check that each tensor has this shape, unless it is None."""
    for name, x in tensors.items():
        if x is not None and x.shape != tuple(shape):
            raise ShapeError(f"{operation}: {name} is {x.shape}, but its shape must be {shape}")


def sizes(name: str, given: Any, count: int, least: int = 1) -> tuple[int, ...]:
    """Return `count` whole numbers, given one for all of them or one for each."""
    found = given if hasattr(given, "__len__") else [given] * count
    if len(found) != count or not all(hasattr(n, "__index__") and n >= least for n in found):
        raise ShapeError(f"{name} must be {count} whole number(s), {least} or more, not {given!r}")
    return tuple(map(int, found))


def per_axis(name: str, given: Any, count: int, least: int = 1) -> tuple[int, ...]:
    """Do `sizes`, for a window's setting, where a list of one number also serves every axis."""
    is_one = isinstance(given, list | tuple) and len(given) == 1
    return sizes(name, given[0] if is_one else given, count, least)


def channels_in_groups(name: str, inputs: int, outputs: int, groups: int) -> tuple[int, ...]:
    """Return a convolution's three counts, if the groups share out the channels evenly."""
    channels = inputs, outputs
    inputs, outputs, groups = sizes(f"{name}: channels and groups", (*channels, groups), 3)
    require(inputs % groups == outputs % groups == 0, f"{name}: {groups=} must divide {channels=}")
    return inputs, outputs, groups
