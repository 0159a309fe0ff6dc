"""Marks a class."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from grading.marking import Mark, Plan, mark_submission

Key = TypeVar("Key")


def mark_all(
    work: Iterable[tuple[Key, dict[str, bytes]]],
    plan: Plan,
    store: Path,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Iterator[tuple[Key, list[Mark]]]:
    for key, files in work:
        yield key, mark_submission(files, plan)
