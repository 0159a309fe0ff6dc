"""Flat storage against the views that read it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from bowdrill.pictures.canvas import WIDTH, Picture, blank
from bowdrill.pictures.cells import draw_cells, group_colour


def storage(title: str, views: Mapping[str, Any], size: int | None = None) -> Picture:
    """Draw `size` cells of memory, and under it named layouts, or tensors, that read it.

    Each cell of a view shows its position, as the student's `position` finds it, in that
    position's colour. Axes before the last two are stacked, with a gap between the slices.
    """
    from module2_tensors.layout import position

    layouts = {name: getattr(view, "layout", view) for name, view in views.items()}
    tables = []
    for layout in layouts.values():
        found = np.array([position(layout, index) for index in np.ndindex(layout.shape)], int)
        slices = found.reshape(-1, *(1, 1, *layout.shape)[-2:]).astype(object)
        gap = np.full((1, slices.shape[2]), None)
        tables.append(np.vstack([part for one in slices for part in (gap, one)][1:]))
    used = {at for table in tables for at in table.flat if at is not None}
    size = size or max(used) + 1

    rows, columns = max(len(table) for table in tables), [max(t.shape[1], 3) for t in tables]
    inches = min(0.42, (WIDTH - 0.3 * len(tables)) / sum(columns), 4.5 / rows)
    strip = min(0.42, (WIDTH - 0.3) / min(size, 24))
    heights = [strip * math.ceil(size / 24), rows * inches]
    picture, spare = blank(title, height=1.45 + sum(heights))
    spare.remove()
    grid = picture.add_gridspec(2, len(tables), height_ratios=heights, width_ratios=columns)

    def draw(place: Any, table: np.ndarray, caption: str, inches: float) -> Any:
        axes = picture.add_subplot(place)
        texts = np.array([None if at is None else str(at) for at in table.flat], object)
        fills = [group_colour(at if at in used and 0 <= at < size else -1) for at in table.flat]
        draw_cells(axes, texts.reshape(table.shape), fills, inches)
        axes.set_title(caption, fontsize=9)
        return axes

    flat = np.array([*range(size), *[None] * (-size % min(size, 24))], object)
    draw(grid[0, :], flat.reshape(-1, min(size, 24)), "positions in memory", strip)
    for n, ((name, layout), table) in enumerate(zip(layouts.items(), tables)):
        facts = f"shape {layout.shape}\nstrides {layout.strides}"
        facts += f" + {layout.offset}" * (layout.offset != 0)
        draw(grid[1, n], table, f"{name}\n{facts}", inches).set_ylim(rows - 0.45, -0.55)
    return picture
