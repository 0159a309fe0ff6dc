"""Curves and bars."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from bowdrill.pictures.canvas import FAINT, Picture, as_array, blank, brief

DASHES = ("-", "--", "-.", ":")


def curves(
    title: str,
    lines: Mapping[str, Callable[[float], float] | Sequence[float]],
    x: Any = None,
    *,
    xlabel: str = "x",
    ylabel: str = "",
    log: str = "",
) -> Picture:
    """Draw named lines, each a function of x or a list of heights. NaN and infinity leave a gap.

    `x` is a tuple (low, high) or a list of places, and by default counts from 0. `log` names the
    axes that are logarithmic: "x", "y" or "xy".
    """
    if isinstance(x, tuple) and len(x) == 2:
        x = (np.geomspace if "x" in log else np.linspace)(*x, 241).tolist()
    heights = {
        name: as_array([line(at) for at in x] if callable(line) else line).astype(float)
        for name, line in lines.items()
    }
    picture, axes = blank(title)
    for n, (name, y) in enumerate(heights.items()):
        places = range(len(y)) if x is None else as_array(x)
        axes.plot(places, y, DASHES[n % 4], marker="o" * (len(y) < 20), markersize=4, label=name)
    axes.set(xlabel=xlabel, ylabel=ylabel, **{f"{axis}scale": "log" for axis in log})
    axes.grid(alpha=0.25)
    axes.legend(fontsize=9)
    return picture


def losses(title: str, runs: Mapping[str, Sequence[float]], *, xlabel: str = "step") -> Picture:
    """Draw the loss of each named run against time."""
    return curves(title, runs, xlabel=xlabel, ylabel="loss")


def bars(title: str, values: Mapping[str, float], *, label: str = "", log: bool = False) -> Picture:
    """Draw a horizontal bar for each named number."""
    picture, axes = blank(title, height=1.1 + 0.35 * len(values))
    drawn = axes.barh(list(values), list(values.values()), log=log)
    texts = [f"{value:,.0f}" if abs(value) >= 100 else brief(value) for value in values.values()]
    axes.bar_label(drawn, texts, padding=3, fontsize=9)
    axes.set(xlabel=label, xmargin=0.15)
    axes.invert_yaxis()
    return picture


def roofline(
    title: str,
    kernels: Mapping[str, tuple[float, float, float]],
    peak_gflops: float | None = None,
    gb_per_second: float | None = None,
) -> Picture:
    """Draw each kernel's speed against its work per byte, from its (flops, bytes, seconds).

    The roof is the lower of two limits, the processor's and the memory's. A limit that is not
    given is taken to be the best that any of these kernels reached.
    """
    points = {name: (flops / size, flops / 1e9 / t) for name, (flops, size, t) in kernels.items()}
    peak = peak_gflops or max(speed for _, speed in points.values())
    bandwidth = gb_per_second or max(speed / work for work, speed in points.values())
    works = [peak / bandwidth, *(work for work, _ in points.values())]
    x = np.array([min(works) / 2, works[0], max(works) * 2])
    picture, axes = blank(title, height=4)
    roof = f"{peak:.3g} GFLOP/s, {bandwidth:.3g} GB/s"
    kind = "roof" if peak_gflops and gb_per_second else "best reached"
    axes.loglog(x, np.minimum(peak, bandwidth * x), color=FAINT, label=f"{kind}: {roof}")
    for n, (name, point) in enumerate(points.items()):
        axes.plot(*point, "osD^vP*"[n % 7], label=name)
    axes.set(xlabel="operations for each byte of memory", ylabel="GFLOP/s")
    axes.grid(alpha=0.25)
    picture.legend(fontsize=8, loc="outside lower center", ncols=2, frameon=False)
    return picture
