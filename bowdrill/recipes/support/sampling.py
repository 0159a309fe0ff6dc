"""The options of whatever writes text."""

import argparse
import math

from bowdrill.recipes.support import runs


def temperature(text: str) -> float:
    """An argparse type: a finite number that is not negative."""
    if not 0 <= float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def add_sampling_arguments(parser: argparse.ArgumentParser, usual: float = 0.8) -> None:
    add = parser.add_argument
    add(
        "--temperature",
        type=temperature,
        default=usual,
        help=f"0 takes the best (default: {usual})",
    )
    add(
        "--top-k", type=runs.count, default=40, metavar="K", help="draw among so many (default: 40)"
    )
