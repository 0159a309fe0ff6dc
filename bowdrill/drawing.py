"""Draw graphs of kernels as boxes and arrows, each box below those that it needs."""

import io
from collections import defaultdict
from textwrap import fill
from typing import Any, NamedTuple

COLOURS = {"map": "#dbeafe", "reduce": "#fde9c8", "matmul": "#d7f0dc"}
MOST_BOXES = 60  # Any more could not be read.
WIDTH, HEIGHT = 1.55, 0.8  # The room for one box, in inches.


class Box(NamedTuple):
    label: str
    note: str
    kind: str
    needs: list[int]  # The numbers of earlier boxes.


def _places(boxes: list[Box]) -> list[tuple[float, int]]:
    """Return each box's distance from the middle, and its row."""
    rows: list[int] = []
    members = defaultdict(list)
    for n, box in enumerate(boxes):
        rows.append(max((rows[need] + 1 for need in box.needs), default=0))
        members[rows[n]].append(n)
    return [(members[r].index(n) - (len(members[r]) - 1) / 2, r) for n, r in enumerate(rows)]


def _draw(axes: Any, boxes: list[Box], places: list[tuple[float, int]]) -> None:
    drawn = []
    for box, place in zip(boxes, places, strict=True):
        text = f"{fill(box.label, 22, max_lines=2, placeholder=' ...')}\n{box.note}"
        frame = {"boxstyle": "round,pad=0.4", "fc": COLOURS[box.kind], "ec": "#475569"}
        drawn.append(axes.text(*place, text, ha="center", va="center", size=8, bbox=frame))
        for need in box.needs:
            bend = 0.35 if place[1] - places[need][1] > 1 else 0  # Go round the rows between.
            arrow = {"arrowstyle": "-|>", "color": "#94a3b8", "connectionstyle": f"arc3,rad={bend}"}
            arrow |= {"patchA": drawn[need].get_bbox_patch(), "patchB": drawn[-1].get_bbox_patch()}
            axes.annotate("", place, places[need], arrowprops=arrow, zorder=2)


def side_by_side(graphs: dict[str, list[Box]]) -> bytes:
    """Return a PNG of some graphs, each under its title."""
    from matplotlib.figure import Figure

    layouts = [_places(boxes[:MOST_BOXES]) for boxes in graphs.values()]
    widths = [max(2.4, 2 * max((x for x, _ in places), default=0) + 1.4) for places in layouts]
    rows = 1 + max((row for places in layouts for _, row in places), default=0)
    height = rows * HEIGHT + 0.6
    figure = Figure((sum(widths) * WIDTH, height))
    spacing = {"left": 0, "right": 1, "bottom": 0, "top": 1 - 0.6 / height, "wspace": 0}
    panels = figure.subplots(1, len(graphs), width_ratios=widths, gridspec_kw=spacing)
    for axes, (title, boxes), places, width in zip(
        panels, graphs.items(), layouts, widths, strict=True
    ):
        title += f"\n(the first {MOST_BOXES} are shown)" * (len(boxes) > MOST_BOXES)
        axes.set(xlim=(-width / 2, width / 2), ylim=(rows - 0.5, -0.5), title=title)
        axes.axis("off")
        _draw(axes, boxes[:MOST_BOXES], places)
    figure.draw_without_rendering()  # The arrows go behind the boxes, but need their outlines.
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()
