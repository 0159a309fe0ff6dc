"""Labelled points from a CSV file: a row for each, with its coordinates and then its class."""

import csv
import math
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bowdrill.errors import UsageError

Row = tuple[int, list[str]]  # The number of its line, and its cells.
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Table(NamedTuple):
    points: np.ndarray  # float64, of shape (rows, coordinates)
    labels: np.ndarray  # int64: places in `classes`
    classes: list[str]


def read(file: Path) -> Table:
    """Read a table, which may have titles and a header above it, and empty rows and columns."""
    try:
        lines = file.read_text(encoding="utf-8-sig").split("\n")
        separator = max("\t;,", key=lambda mark: sum(mark in line for line in lines[1:]))
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except (OSError, UnicodeError, csv.Error) as error:
        raise UsageError(f"Cannot read {file}: {error}. It must be CSV, saved as UTF-8.") from error

    rows = _body(file, rows)
    decimal = _decimal_mark([cell for _, cells in rows for cell in cells[:-1]])
    points = [[_number(file, line, cell, decimal) for cell in cells[:-1]] for line, cells in rows]
    names = [_class_name(cells[-1]) for _, cells in rows]
    counts = Counter(names)
    for (line, cells), name in zip(rows, names):
        if not name or counts[name] == 1:
            fault = f"no other row has the class {cells[-1]!r}" if name else "the class is missing"
            raise UsageError(f"{file}, line {line}: {fault}. The last column must be the class.")
    if len(counts) < 2 or len(rows) < 10:
        found = f"{len(rows)} rows and {len(counts)} classes"
        raise UsageError(f"{file} has {found}; training needs at least 10 rows and 2 classes.")
    classes = sorted(counts)
    return Table(np.array(points), np.searchsorted(classes, names), classes)


def _body(file: Path, rows: list[Row]) -> list[Row]:
    """Return the rows from the first that has a number, less the columns that hold no data."""
    rows = [(line, cells) for line, cells in rows if any(cells) and not cells[0].startswith("# ")]
    start = next((n for n, (_, cells) in enumerate(rows) if _is_data(cells)), None)
    if start is None:
        raise UsageError(f"{file} has no rows of numbers with a class, such as: 0.5,-1.2,cat")
    width = max(len(cells) for _, cells in rows[start:])
    padded = [(line, cells + [""] * (width - len(cells))) for line, cells in rows]
    used = [n for n in range(width) if any(cells[n] for _, cells in padded[start:])]
    header = padded[start - 1][1] if start else []
    if header and not header[used[0]] and all(header[n] for n in used[1:]) and len(used) > 2:
        del used[0]  # The row numbers that pandas and R write.
    return [(line, [cells[n] for n in used]) for line, cells in padded[start:]]


def _is_data(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return any(NUMBER.fullmatch(_plain(cell).replace(",", ".")) for cell in filled[:-1])


def _plain(cell: str) -> str:
    return cell.replace("\N{MINUS SIGN}", "-")


def _decimal_mark(cells: list[str]) -> str:
    """Return "," only if no number has a point, and some comma cannot be for thousands."""
    is_certain = any("," in cell and not THOUSANDS.fullmatch(_plain(cell)) for cell in cells)
    return "," if is_certain and not any("." in cell for cell in cells) else "."


def _number(file: Path, line: int, cell: str, decimal: str) -> float:
    text = _plain(cell).replace(decimal, ".")
    if not NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        raise UsageError(
            f"{file}, line {line}: {cell!r} is not a plain number, such as -1234.5. "
            "Every column but the last must hold one, in every row."
        )
    return float(text)


def _class_name(cell: str) -> str:
    """Return one name for "Cat" and "cat", and one for "1" and "1.0"."""
    return re.sub(r"^(-?\d+)[.,]0*$", r"\1", _plain(cell)).casefold()
