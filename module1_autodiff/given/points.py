"""Points in the plane, each labelled 0 or 1, for a small network to tell apart.

>>> [label for _, label in points("xor", 4, seed=0)]
[0, 1, 0, 1]
"""

import math
from collections.abc import Callable
from random import Random

Point = tuple[float, float]

# Roughly how far a point lies from the border between the classes: positive on the side of 1.
SIDES: dict[str, Callable[[float, float], float]] = {
    "line": lambda x, y: 0.6 * x + 0.8 * y - 0.2,
    "xor": lambda x, y: math.copysign(min(abs(x), abs(y)), -x * y),
    "circle": lambda x, y: 0.65 - math.hypot(x, y),
}
NAMES = (*SIDES, "spiral")
MARGIN = 0.15  # No point is nearer than this to a border, so a perfect score is within reach.


def points(name: str, count: int, seed: int) -> list[tuple[Point, int]]:
    """Return `count` pairs `((x, y), label)`, with x and y between -1 and 1. Labels alternate."""
    if name not in NAMES:
        raise ValueError(f"points: there is no set named {name!r}; choose from {', '.join(NAMES)}")
    random = Random(seed)
    return [(_draw(name, n % 2, random), n % 2) for n in range(count)]


def _draw(name: str, label: int, random: Random) -> Point:
    if name == "spiral":  # Each class is an arm that makes one full turn.
        along = random.random()
        radius = 0.2 + 0.75 * along + random.uniform(-0.05, 0.05)
        angle = math.tau * along + math.pi * label
        return radius * math.cos(angle), radius * math.sin(angle)
    while True:
        x, y = random.uniform(-1, 1), random.uniform(-1, 1)
        if SIDES[name](x, y) * (1 if label else -1) > MARGIN:
            return x, y
