"""What every picture is drawn on."""

import io
from typing import Any

import numpy as np
from matplotlib.figure import Figure

WIDTH = 6.4  # inches: at this width the text can still be read on a phone
INK, FAINT = "#222222", "#888888"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PINK, SKY, YELLOW = COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#f0e442",
)


class Picture(Figure):
    """A Matplotlib figure that shows itself when it ends a notebook's cell."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=110)
        return file.getvalue()


def blank(
    title: str, rows: int = 1, columns: int = 1, *, height: float = 3.0, **options: Any
) -> tuple[Picture, Any]:
    """Return a picture and its axes, as `pyplot.subplots` does. The title is also its alt text."""
    picture = Picture(figsize=(WIDTH, height), layout="constrained")
    picture.suptitle(title, fontsize=11, wrap=True)
    axes = picture.subplots(rows, columns, **options)
    for one in picture.axes:
        one.set_prop_cycle(color=COLOURS)
        one.spines[["top", "right"]].set_visible(False)
    return picture, axes


def as_array(values: Any) -> np.ndarray:
    """Return a tensor, an array or nested lists as an array."""
    return np.asarray(values.detach().cpu().numpy() if hasattr(values, "detach") else values)


def brief(value: Any) -> str:
    """Return a short label for a number, or for anything else."""
    return f"{value + 0.0:.3g}" if isinstance(value, float | np.floating) else str(value)


def tint(colour: Any, strength: float = 0.35) -> tuple[float, ...]:
    """Return a colour made pale enough to write on."""
    from matplotlib.colors import to_rgb

    return tuple(1 - strength * (1 - part) for part in to_rgb(colour))
