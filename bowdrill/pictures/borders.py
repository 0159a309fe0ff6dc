"""Where a classifier of points in the plane changes its mind."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from bowdrill.pictures.canvas import BLUE, INK, ORANGE, WIDTH, Picture, as_array, blank, tint

Point = tuple[float, float]


def survey(
    score: Callable[[Any], Any], *, batch: bool = False, side: int = 17, span: Point = (-1.0, 1.0)
) -> np.ndarray:
    """Score a square lattice of points as the model now stands, for `boundary` to draw.

    `score` takes one point (x, y), or with `batch` a list of them all. Above 0 means label 1.
    """
    ticks = np.linspace(*span, side).tolist()
    lattice = [(x, y) for y in ticks for x in ticks]
    scores = score(lattice) if batch else [getattr(s, "data", s) for s in map(score, lattice)]
    return as_array(scores).astype(float).reshape(side, side)


def boundary(
    title: str,
    surveys: Mapping[str, np.ndarray],
    examples: Sequence[tuple[Point, int]],
    *,
    span: Point = (-1.0, 1.0),
) -> Picture:
    """Draw named surveys in a row, such as the stages of training, under the labelled points."""
    height = 0.8 + min(WIDTH / len(surveys), 3)
    picture, _ = blank(title, 1, len(surveys), height=height)
    for axes, (name, scores) in zip(picture.axes, surveys.items()):
        ticks, scores = np.linspace(*span, len(scores)), np.nan_to_num(scores).clip(-1e6, 1e6)
        axes.contourf(ticks, ticks, scores, [-1e7, 0, 1e7], colors=[tint(ORANGE), tint(BLUE)])
        if scores.min() < 0 < scores.max():
            axes.contour(ticks, ticks, scores, [0], colors=INK, linewidths=1)
        for label, colour, marker in (0, ORANGE, "s"), (1, BLUE, "o"):
            x, y = np.reshape([point for point, its in examples if its == label], (-1, 2)).T
            size = 12 if len(examples) > 20 else 60
            axes.scatter(x, y, size, colour, marker=marker, edgecolors=INK, linewidths=0.3)
        axes.set(xlim=span, ylim=span, aspect=1)
        axes.set_title(name, fontsize=9)
        axes.set_axis_off()
    return picture
