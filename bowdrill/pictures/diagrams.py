"""Boxes and arrows, laid out in layers."""

from collections.abc import Hashable, Mapping, Sequence
from graphlib import TopologicalSorter
from statistics import fmean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from bowdrill.pictures.canvas import FAINT, INK, RED, WIDTH, Picture, blank
from bowdrill.pictures.cells import group_colour

Arrow = tuple[Any, ...]  # (from, to) or (from, to, label)


class Diagram:
    """Boxes in layers, such that every arrow leads to a later layer. There must be no cycle."""

    def __init__(
        self,
        arrows: Sequence[Arrow],
        labels: Mapping[Any, str] | None = None,
        groups: Mapping[Any, int] | None = None,
    ) -> None:
        self.arrows, self.groups = arrows, groups or {}
        ends = [end for arrow in arrows for end in arrow[:2]]
        self.labels = {end: str(end) for end in ends} | dict(labels or {})
        before = {box: [a[0] for a in arrows if a[1] == box] for box in self.labels}
        depth: dict[Hashable, int] = {}
        for box in TopologicalSorter(before).static_order():
            depth[box] = max((depth[other] + 1 for other in before[box]), default=0)
        for box in self.labels:  # A source waits until just before its first use.
            if not before[box]:
                depth[box] = min((depth[a[1]] - 1 for a in arrows if a[0] == box), default=0)
        self.layers: list[list[Any]] = [[] for _ in range(max(depth.values()) + 1)]
        for box in self.labels:
            self.layers[depth[box]].append(box)
        # A long arrow gets a place of its own in each layer that it crosses, to miss the boxes.
        self.routes = []
        for n, (start, end, *_) in enumerate(arrows):
            bends = [(Diagram, n, layer) for layer in range(depth[start] + 1, depth[end])]
            for bend in bends:
                self.layers[bend[2]].append(bend)
            self.routes.append([start, *bends, end])
        self.places = self._untangle()

    def _untangle(self) -> dict[Any, tuple[float, float]]:
        """Sweep to and fro, sorting each layer by where its neighbours are."""
        across = {b: (n + 0.5) / len(row) for row in self.layers for n, b in enumerate(row)}
        steps = [step for route in self.routes for step in zip(route, route[1:])]
        for backwards in (False, True, False, True, False):
            for layer in self.layers[:: -1 if backwards else 1]:
                pulls = {
                    box: [across[step[backwards]] for step in steps if step[not backwards] == box]
                    for box in layer
                }
                layer.sort(key=lambda box: fmean(pulls[box] or [across[box]]))
                across |= {box: (n + 0.5) / len(layer) for n, box in enumerate(layer)}
        count = len(self.layers)
        return {b: ((n + 0.5) / count, across[b]) for n, row in enumerate(self.layers) for b in row}

    def height(self, down: bool) -> float:
        lines = max(label.count("\n") + 1 for label in self.labels.values())
        rows = len(self.layers) if down else max(map(len, self.layers))
        labelled = any(len(arrow) > 2 for arrow in self.arrows)
        return rows * (0.17 * lines + 0.4 + 0.15 * labelled)

    def font_size(self, down: bool, inches: float) -> float:
        longest = max(len(line) for text in self.labels.values() for line in text.split("\n"))
        columns = max(map(len, self.layers)) if down else len(self.layers)
        gap = 2 if down else 5 + max((len(str(a[2])) for a in self.arrows if a[2:]), default=0)
        return min(10, 115 * inches / columns / (longest + gap))

    def draw(self, axes: Axes, down: bool, inches: float = WIDTH) -> None:
        at = {box: place[::-1] if down else place for box, place in self.places.items()}
        size = self.font_size(down, inches)
        style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": size}
        frames = {}
        for box, label in self.labels.items():
            fill = group_colour(self.groups.get(box, -1))
            frame = {"boxstyle": "round,pad=0.4", "facecolor": fill, "edgecolor": FAINT}
            text = axes.text(*at[box], label, bbox=frame, **style)
            text.set_in_layout(False)
            frames[box] = text.get_bbox_patch()
        for n, (arrow, route) in enumerate(zip(self.arrows, self.routes)):
            twins = [k for k, other in enumerate(self.routes) if other == route]
            bow = 0.4 * (twins.index(n) - (len(twins) - 1) / 2)
            for start, end in zip(route, route[1:]):
                line = FancyArrowPatch(
                    at[start],
                    at[end],
                    patchA=frames.get(start),
                    patchB=frames.get(end),
                    shrinkA=0,
                    shrinkB=0,
                    arrowstyle="-|>" if end in frames else "-",
                    connectionstyle=f"arc3,rad={bow}",
                    mutation_scale=11,
                    color=INK,
                    linewidth=0.8,
                    zorder=4,  # A box has no outline to stop at until it has been drawn.
                )
                axes.add_artist(line).set_in_layout(False)
            if len(arrow) > 2:
                share = 0.5 + bow / 2
                x, y = (a + share * (b - a) for a, b in zip(at[route[0]], at[route[1]]))
                backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
                axes.text(x, y, arrow[2], color=RED, bbox=backing, zorder=5, **style)
        axes.set(xlim=(0, 1), ylim=(1, 0))
        axes.set_axis_off()


def boxes(
    title: str,
    arrows: Sequence[Arrow],
    labels: Mapping[Any, str] | None = None,
    *,
    groups: Mapping[Any, int] | None = None,
    down: bool | None = None,
) -> Picture:
    """Draw boxes joined by arrows, each `(from, to)` or `(from, to, label)`, with no cycle.

    A box shows its entry in `labels`, or else its own name. `groups` numbers the boxes to colour.
    The arrows run `down`, or to the right: by default, whichever leaves the text larger.
    """
    diagram = Diagram(arrows, labels, groups)
    if down is None:
        down = diagram.font_size(False, WIDTH) < min(8, diagram.font_size(True, WIDTH))
    picture, axes = blank(title, height=0.5 + diagram.height(down))
    diagram.draw(axes, down)
    return picture


def side_by_side(title: str, diagrams: Mapping[str, Diagram]) -> Picture:
    """Draw diagrams that run downwards, each under its heading."""
    height = 0.8 + max(diagram.height(True) for diagram in diagrams.values())
    picture, panels = blank(title, 1, len(diagrams), height=height)
    for axes, (heading, diagram) in zip(panels, diagrams.items()):
        diagram.draw(axes, True, WIDTH / len(diagrams))
        axes.set_title(heading, fontsize=10)
    return picture
