"""A ledger as two tables, as JSON, and as a picture."""

import linecache
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bowdrill.profiling.ledger import Ledger, Line, Total
from bowdrill.profiling.machine import Roof

VERSION = 1
MOST_DRAWN = 7
HEADING = f"{'ms':>9}{'share':>7}{'calls':>8}{'MB':>10}{'MFLOP':>11}{'GB/s':>7}{'GFLOP/s':>9}  "


def by_kernel(ledger: Ledger) -> dict[Any, Total]:
    return ledger.totals(lambda work: [work.name])


def by_line(ledger: Ledger) -> dict[Any, Total]:
    return ledger.totals(lambda work: work.lines)


def _label(line: Line) -> str:
    if not line.file:
        return "the framework's own work"
    source = linecache.getline(line.file, line.number).strip()
    return f"{Path(line.file).name}:{line.number}{' backward' * line.is_backward}  {source}"


def _table(totals: dict[Any, Total], label: Callable[[Any], str], most: int) -> Iterator[str]:
    whole = sum(total.seconds for total in totals.values())
    for key, total in list(totals.items())[:most]:
        seconds = max(total.seconds, 1e-9)
        yield (
            f"{seconds * 1e3:9.1f}{seconds / whole:7.0%}{total.calls:8,.0f}"
            f"{total.bytes / 1e6:10,.0f}{total.flops / 1e6:11,.0f}"
            f"{total.bytes / seconds / 1e9:7.1f}{total.flops / seconds / 1e9:9.1f}"
            f"  {textwrap.shorten(label(key), 72)}"
        )
    if others := list(totals.values())[most:]:
        seconds = sum(total.seconds for total in others)
        yield f"{seconds * 1e3:9.1f}{seconds / whole:7.0%}{'':47}and {len(others)} more"


def text(ledger: Ledger, seconds: float, roof: Roof | None, most: int) -> str:
    kernels = by_kernel(ledger)
    steady = sum(total.seconds for total in kernels.values())
    lines = [
        f"The script ran for {seconds:.2f} s. Kernels took {steady:.2f} s, at their usual speed.",
        "The rest was Python, compiling, and whatever else it does.",
    ]
    if roof:
        lines += [
            f"This machine can do {roof.gflops:.0f} GFLOP/s, or {roof.gb_per_second:.0f} GB/s."
        ]
    lines += ["", f"{HEADING}kernel", *_table(kernels, str, most)]
    return "\n".join([*lines, "", f"{HEADING}line", *_table(by_line(ledger), _label, most)])


def document(ledger: Ledger, seconds: float, roof: Roof | None) -> dict[str, Any]:
    return {
        "version": VERSION,
        "seconds": seconds,
        "roof": roof and roof._asdict(),
        "kernels": [{"name": name, **vars(total)} for name, total in by_kernel(ledger).items()],
        "lines": [line._asdict() | vars(total) for line, total in by_line(ledger).items()],
    }


def picture(ledger: Ledger, title: str, roof: Roof | None = None) -> Any:
    """Draw the slowest kernels. One that only copies is put at an operation for each 64 bytes."""
    from bowdrill import pictures

    points = {
        textwrap.shorten(name, 44): (max(total.flops, total.bytes / 64), total.bytes, total.seconds)
        for name, total in list(by_kernel(ledger).items())[:MOST_DRAWN]
    }
    return pictures.roofline(title.replace("$", r"\$"), points, *(roof or ()))
