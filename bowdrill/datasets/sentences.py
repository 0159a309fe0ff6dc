"""Labelled sentences from a file: a row for each, with its class in the first or last column."""

import csv
import io
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bowdrill.errors import UsageError

SAMPLE = Path(__file__).with_name("text_samples") / "sentiment.tsv"
# Marks, such as the halves of a smile, count one by one. So do Chinese and Japanese characters.
WORD = re.compile(r"[^\W\u3040-\u9fff]+(?:'\w+)*|[^\s\"]")
PADDING, UNKNOWN = 0, 1
TITLES = 5  # So many rows at the top may be titles or a header.


class Sentences(NamedTuple):
    texts: list[str]
    labels: np.ndarray  # int64: places in `classes`
    classes: list[str]
    first_line: int  # Any rows above it were taken for titles or a header.


def read(file: Path = SAMPLE) -> Sentences:
    rows = _rows(file)
    end = min((-1, 0), key=lambda end: len({cells[end] for _, cells in rows}))
    names = [cells[end].casefold() if len(cells) > 1 else "" for _, cells in rows]
    counts = Counter(names)
    is_example = [bool(name) and counts[name] > 1 for name in names]
    start = is_example.index(True) if any(is_example[: TITLES + 1]) else 0
    for (line, cells), name, fits in list(zip(rows, names, is_example))[start:]:
        if not fits:
            fault = f"no other row has the class {cells[end][:40]!r}" if name else "it has one cell"
            raise UsageError(
                f"{file}, line {line}: {fault}. "
                "Each row must be a sentence, a tab or a comma, and a class, such as: Lovely!,1"
            )
    rows, names = rows[start:], names[start:]
    classes = sorted(set(names))
    if len(classes) < 2 or len(rows) < 10:
        raise UsageError(
            f"{file} has {len(rows)} sentences, of the classes {classes}. Training needs at least "
            "10 sentences and 2 classes, and the class must be in the first or the last column."
        )
    texts = [" ".join(cells[:-1] if end else cells[1:]) for _, cells in rows]
    return Sentences(texts, np.searchsorted(classes, names).astype(np.int64), classes, rows[0][0])


def _rows(file: Path) -> list[tuple[int, list[str]]]:
    """Return the line number and the filled cells of each row that has any."""
    try:
        text = file.read_text(encoding="utf-8-sig")
        lines = text.split("\n")  # A sentence may hold other characters that splitlines cuts at.
        separator = max("\t;,", key=lambda mark: sum(mark in line for line in lines[1:]))
        # Between tabs, a quotation mark is part of the sentence, and need not be closed.
        quoting: Any = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
        reader = csv.reader(
            io.StringIO(text), delimiter=separator, quoting=quoting, skipinitialspace=True,
            strict=True,
        )  # fmt: skip
        rows = [(reader.line_num, [cell.strip().strip('"') for cell in row]) for row in reader]
    except (OSError, UnicodeError) as error:
        raise UsageError(
            f"Cannot read {file}: {error}. It must be text, saved as UTF-8."
        ) from error
    except csv.Error as error:
        where = f"{file}, at or before line {reader.line_num}"
        raise UsageError(f"{where}: {error}. Check its quotation marks.") from error
    return [(line, list(filter(None, cells))) for line, cells in rows if any(cells)]


def words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).translate(str.maketrans("‘’“”", "''\"\""))
    return WORD.findall(plain.casefold())


def vocabulary(texts: list[str]) -> dict[str, int]:
    """Number the words that come more than once. The rest teach the model what `UNKNOWN` means."""
    counts = Counter(word for text in texts for word in words(text))
    common = sorted(word for word, count in counts.items() if count > 1)
    return {word: n for n, word in enumerate(common, UNKNOWN + 1)}


def encode(texts: list[str], known: dict[str, int], length: int) -> np.ndarray:
    """Return a row of tokens for each text, cut or padded to one length."""
    tokens = np.full((len(texts), length), PADDING, np.int64)
    for row, text in zip(tokens, texts):
        found = [known.get(word, UNKNOWN) for word in words(text)[:length]]
        row[: len(found)] = found
    return tokens
