"""The results of a benchmark as a table and as a plot."""

from pathlib import Path
from typing import Any

Row = dict[str, Any]

HEADING = (
    f"{'case':23}{'peer':14}{'ours, ms':>15}{'peer, ms':>15}{'ratio':>7}"
    f"{'first call, s':>15}{'peak, MB':>18}"
)


def _time(row: Row, prefix: str) -> str:
    if row[f"{prefix}seconds"] is None:
        return "-"
    middle, (low, high) = row[f"{prefix}seconds"], row[f"{prefix}spread"]
    return f"{middle * 1e3:.{3 if middle < 0.01 else 1}f} ~{(high - low) / 2 / middle:3.0%}"


def _pair(row: Row, field: str, unit: float) -> str:
    values = row[field], row[f"peer_{field}"]
    return " / ".join("-" if value is None else f"{value / unit:.1f}" for value in values)


def line(row: Row) -> str:
    ratio = f"{row['seconds'] / row['peer_seconds']:.2f}" if row["peer"] else "-"
    return (
        f"{row['name']:23}{row['peer'] or '-':14}{_time(row, ''):>15}{_time(row, 'peer_'):>15}"
        f"{ratio:>7}{_pair(row, 'first_call_seconds', 1):>15}{_pair(row, 'peak_bytes', 1e6):>18}"
    )


def growth_line(row: Row) -> str:
    ratios = [f"{field} x{row[field]:.2f}" for field in ("work", "time", "memory") if field in row]
    return f"{row['name']:36}{', '.join(ratios)}"


def plot(rows: list[Row], title: str, file: Path) -> None:
    from matplotlib.figure import Figure

    rows = [row for row in rows if row["peer"]]
    names = list(dict.fromkeys(row["name"] for row in rows))
    figure = Figure(figsize=(7.5, 1.4 + 0.26 * len(names)), layout="constrained")
    axes = figure.subplots()
    for peer, marker in zip(dict.fromkeys(row["peer"] for row in rows), "osD^", strict=False):
        own = [row for row in rows if row["peer"] == peer]
        ratios = [row["seconds"] / row["peer_seconds"] for row in own]
        axes.plot(ratios, [names.index(row["name"]) for row in own], marker, label=peer)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(
        xscale="log", xlabel="our time as a multiple of the peer's (left is faster)", title=title
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_yticks(range(len(names)), names)
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    if rows:
        axes.legend()
    figure.savefig(file, dpi=110)
