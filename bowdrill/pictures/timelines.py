"""What each rank does when, from the checker's model of time."""

from typing import Any

from bowdrill.pictures.canvas import BLUE, INK, ORANGE, Picture, blank, tint

MICRO = 1e6
MOST_ARROWS = 200


def timeline(title: str, outcome: Any) -> Picture:
    """Draw a bar for each rank of a `rankcheck.run`, and an arrow for each message."""
    picture, axes = blank(title, height=1.5 + 0.45 * min(len(outcome.costs), 12))
    for rank, costs in enumerate(outcome.costs):
        waits = [(start * MICRO, (end - start) * MICRO) for start, end in costs.waits]
        kinds = ("works", [(0, costs.seconds * MICRO)], BLUE), ("waits", waits, ORANGE)
        for name, spans, colour in kinds:
            label = None if rank else name
            axes.broken_barh(spans, (rank - 0.25, 0.5), color=tint(colour, 0.6), label=label)
    style = {"arrowstyle": "->", "color": INK, "linewidth": 0.7, "shrinkA": 0, "shrinkB": 0}
    for source, target, (start, end) in outcome.arrows[:MOST_ARROWS]:
        axes.annotate("", (end * MICRO, target), (start * MICRO, source), arrowprops=style)
    axes.set(xlabel="modelled microseconds", ylabel="rank", yticks=range(len(outcome.costs)))
    axes.invert_yaxis()
    picture.legend(fontsize=9, loc="outside lower center", ncols=2, frameon=False)
    return picture
