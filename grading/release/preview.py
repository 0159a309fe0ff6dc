"""Says what a release adds to the last one, while that can still be stopped."""

import textwrap
from collections.abc import Iterable

from bowdrill.course import manifest
from bowdrill.course.borrowing import PROVIDED, REVEALED
from bowdrill.course.workspace import Files, Record, digest
from grading.release import instructor, markers
from grading.release.leaks import source_of


def describe(files: Files, last: Record, by_hand: Iterable[str]) -> str:
    changed = [name for name in files if digest(files[name]) != last.digests.get(name)]
    new = {name for name in changed if name not in last.digests}
    tasks = manifest.load().values()
    own = sorted(instructor.own_files().intersection(map(source_of, changed)))
    whole = [
        f"{task.name}:{name}"
        for task in tasks
        if task.file in changed and source_of(task.file) in own
        for name, is_stub in markers.functions(files[task.file].decode()).items()
        if not is_stub and name not in _functions_as_they_came(task)
    ]
    theirs = sum(source_of(name) not in own for name in changed)
    rows = {
        "new tasks": [task.name for task in tasks if task.file in new],
        "SOLUTIONS of": [task.name for task in tasks if f"{REVEALED}/{task.file}" in changed],
        "still given": [task.name for task in tasks if PROVIDED + task.file in new],
        "from your files": own,
        "with no stub": whole,
        "your commits": sorted(set(by_hand)),
        "removed": sorted(last.digests.keys() - files.keys()),
        "from Bowdrill": [f"{theirs} files"] * bool(theirs),
    }
    return "\n".join(_row(heading, items) for heading, items in rows.items() if items)


def _functions_as_they_came(task: manifest.Task) -> Iterable[str]:
    return markers.functions(instructor.as_it_came(source_of(task.file)))


def _row(heading: str, items: list[str]) -> str:
    start = f"  {heading:17}"
    return textwrap.fill(
        ", ".join(items),
        width=100,
        initial_indent=start,
        subsequent_indent=" " * len(start),
        break_long_words=False,
        break_on_hyphens=False,
    )
