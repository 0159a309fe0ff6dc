"""Says who wrote each line of a framework: its student, the course, or the reference."""

from dataclasses import dataclass
from pathlib import Path

from bowdrill.course import borrowing, counting, manifest, skeleton
from bowdrill.course.manifest import PACKAGES, Task
from bowdrill.course.workspace import Files


@dataclass
class Lines:
    written: int = 0
    borrowed: int = 0
    given: int = 0


def from_the_reference(task: Task, framework: Files, root: Path) -> bool:
    """Tell whether a task's code is the solution's, be it borrowed or copied."""
    solution = borrowing.solution(root, task.name)
    if solution is None or task.file not in framework:
        return False
    if borrowing.stand_in(root, task):
        return True
    source = _text(framework[task.file])
    # A short task has few right answers, so the same code proves nothing without the marker.
    same = counting.lines_of_code(source) == counting.lines_of_code(_text(solution.read_bytes()))
    return same and skeleton.MARKER in source


def lines(framework: Files, root: Path) -> dict[str, Lines]:
    """Return the counts of each module that is there."""
    lent = {t.file for t in manifest.load().values() if from_the_reference(t, framework, root)}
    counts: dict[str, Lines] = {}
    for file, source in framework.items():
        if not file.endswith(".py"):
            continue
        try:
            original = skeleton.pristine(file)
        except FileNotFoundError:  # the student's own file
            original = ""
        added, kept = counting.added_and_kept(_text(source), original)
        module = counts.setdefault(file.partition("/")[0], Lines())
        if file in lent:
            module.borrowed += added
        elif file.split("/")[1] in skeleton.GIVEN and original:
            kept += added  # It may differ only by being of another release.
        else:
            module.written += added
        module.given += kept
    return {package: counts[package] for package in PACKAGES if package in counts}


def _text(source: bytes) -> str:
    return source.decode("utf-8-sig", "replace")
