"""Grids of numbers, and of pixels."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from bowdrill.pictures.canvas import (
    BLUE,
    COLOURS,
    FAINT,
    RED,
    WIDTH,
    Picture,
    as_array,
    blank,
    brief,
    tint,
)


def draw_cells(axes: Axes, texts: np.ndarray, fills: Sequence[Any], inches: float) -> None:
    """Draw a table of squares about `inches` wide, with a hole wherever a text is None."""
    corners = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
    squares = [corners + (j, i) for i, j in np.ndindex(texts.shape)]
    edges = ["none" if text is None else FAINT for text in texts.flat]
    axes.add_collection(PolyCollection(squares, facecolors=fills, edgecolors=edges, linewidths=0.6))
    longest = max((len(line) for text in texts.flat for line in str(text or "").split()), default=1)
    size = min(10, 45 * inches, 95 * inches / max(longest, 1))
    for (i, j), text in np.ndenumerate(texts):
        if text and size >= 3.5:
            axes.text(j, i, text, ha="center", va="center", fontsize=size).set_in_layout(False)
    axes.set(xlim=(-0.55, texts.shape[1] - 0.45), ylim=(texts.shape[0] - 0.45, -0.55), aspect=1)
    axes.set_axis_off()


def group_colour(group: int) -> Any:
    return "white" if group < 0 else tint(COLOURS[group % 7], 0.45 if group % 14 < 7 else 0.2)


def _fills(table: np.ndarray, groups: Any) -> list[Any]:
    if groups is not None:
        numbers = np.broadcast_to(np.atleast_2d(as_array(groups)), table.shape)
        return [group_colour(int(group)) for group in numbers.flat]
    if table.dtype.kind not in "biuf":
        return ["white"] * table.size
    values = np.nan_to_num(table.astype(float), nan=0, posinf=0, neginf=0)
    most = np.abs(values).max(initial=0) or 1
    return [tint(BLUE if value > 0 else RED, 0.5 * abs(value) / most) for value in values.flat]


def grids(
    title: str,
    tables: Mapping[str, Any],
    *,
    groups: Mapping[str, Any] | None = None,
    stacked: bool = False,
) -> Picture:
    """Draw named tables side by side, or `stacked`: tensors, arrays or lists, of numbers or text.

    Cells are shaded by value: blue above 0 and red below. A table that is named in `groups` is
    coloured by the integers there instead, one colour for each, and white for -1.
    """
    arrays = {name: np.atleast_2d(as_array(table)) for name, table in tables.items()}
    if deep := [name for name, array in arrays.items() if array.ndim > 2]:
        raise ValueError(f"grids: {deep[0]} has more than two axes; draw its slices one by one")
    rows, columns = zip(*(array.shape for array in arrays.values()))
    if stacked:
        inches = min(0.5, (WIDTH - 0.3) / max(columns), 6 / sum(rows))
        height = 0.5 + sum(rows) * inches + 0.38 * len(rows)
        picture, _ = blank(title, len(rows), 1, height=height, height_ratios=rows)
    else:
        inches = min(0.55, (WIDTH - 0.2 * len(rows)) / sum(columns), 4 / max(rows))
        height = 0.85 + max(rows) * inches
        picture, _ = blank(title, 1, len(rows), height=height, width_ratios=columns)
    for axes, (name, array) in zip(picture.axes, arrays.items()):
        texts = np.array([brief(value) for value in array.flat], object).reshape(array.shape)
        draw_cells(axes, texts, _fills(array, (groups or {}).get(name)), inches)
        if not stacked:  # Pad the shorter tables, so that all cells are of one size.
            axes.set_ylim(max(rows) - 0.45, -0.55)
        axes.set_title(name, fontsize=9)
    return picture


def images(title: str, panels: Any, *, columns: int = 8) -> Picture:
    """Draw 2-D arrays, such as filters or digits: a stack of them, or a dictionary with captions.

    One that has a negative value is blue above 0 and red below. The others are grey.
    """
    if not isinstance(panels, Mapping):
        stack = as_array(panels)
        panels = dict(enumerate(stack.reshape(-1, *stack.shape[-2:])))
    columns = min(columns, len(panels))
    rows = math.ceil(len(panels) / columns)
    captioned = any(isinstance(name, str) for name in panels)
    height = 0.45 + rows * (min(WIDTH / columns, 2.4) + 0.25 * captioned)
    picture, _ = blank(title, rows, columns, height=height, subplot_kw={"xticks": [], "yticks": []})
    for axes, (name, panel) in zip(picture.axes, panels.items()):
        array = as_array(panel).astype(float)
        most = np.abs(array).max() or 1
        signed = array.min() < 0
        axes.imshow(array, cmap="RdBu" if signed else "gray_r", vmin=-most * signed, vmax=most)
        axes.spines[:].set(visible=True, color=FAINT)
        axes.set_title(name if captioned else "", fontsize=9)
    for axes in picture.axes[len(panels) :]:
        axes.remove()
    return picture


def attention(title: str, weights: Any, tokens: Sequence[str]) -> Picture:
    """Draw attention weights of shape (queries, keys), or (heads, queries, keys)."""
    maps = as_array(weights)
    maps = maps.reshape(-1, *maps.shape[-2:])
    columns = min(len(maps), 2)
    rows = math.ceil(len(maps) / columns)
    picture, _ = blank(title, rows, columns, height=0.5 + 2.8 * rows)
    panels = picture.axes
    labels = [token.replace(" ", "_").replace("\n", "\\n").replace("$", r"\$") for token in tokens]
    upright = max(map(len, labels)) > 2
    for head, (axes, one) in enumerate(zip(panels, maps)):
        drawn = axes.imshow(one, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(labels)), labels, fontsize=8, rotation=90 * upright)
        axes.set_yticks(range(len(labels)), labels, fontsize=8)
        axes.set(xlabel="looks at (key)", ylabel="query")
        axes.set_title(f"head {head}" * (len(maps) > 1), fontsize=9)
    for axes in panels[len(maps) :]:
        axes.remove()
    picture.colorbar(drawn, ax=panels[: len(maps)], shrink=0.7, label="weight")
    return picture
