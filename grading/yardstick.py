"""What marks are measured by. A regrade must not change that by accident."""

import hashlib
from pathlib import Path

from bowdrill import paths
from bowdrill.course import skeleton
from bowdrill.course.manifest import PACKAGES
from bowdrill.errors import UsageError
from grading import origin
from grading.history import Digests, Run
from grading.marking import Plan

SEED, LIMITS = "the seed", "the limits"
ADVICE = "If you mean to mark with this copy's, add --new-tests."


def of(plan: Plan) -> Digests:
    """Return a digest of each thing that decides a verdict, under a name that can be shown."""
    parts = {hidden_tests(task): suite for task, suite in plan.hidden_tests.items()}
    parts |= {SEED: str(plan.seed).encode(), LIMITS: repr(plan.limits).encode()}
    return _of_the_copy(plan) | {name: _digest(content) for name, content in parts.items()}


def hidden_tests(task: str) -> str:
    return f"the hidden tests of {task}"


def refuse_another_copy(plan: Plan, last: Run, settings: Path | None) -> None:
    """Stop if this copy of Bowdrill has other tests than the one that the course is marked with.

    A change within that one copy is the instructor's own correction, and goes through.
    """
    if last.copy and Path(last.copy) != paths.PROJECT:
        ours = _of_the_copy(plan)
        if other := [name for name in ours if last.yardstick.get(name, ours[name]) != ours[name]]:
            raise _refusal("These marks were made by", Path(last.copy), other)
        return
    places = [*(settings.absolute().parents if settings else ()), Path.cwd()]
    home = next((place.resolve() for place in places if origin.is_noted(place)), None)
    if home and not last.copy:
        suites = [task.suite for task in plan.tasks if (home / task.suite).is_file()]
        if other := [name for name in suites if _file(home / name) != _file(paths.PROJECT / name)]:
            raise _refusal("This course belongs to", home, other)


def _refusal(opening: str, copy: Path, files: list[str]) -> UsageError:
    some = ", ".join(files[:3]) + f" and {len(files) - 3} more" * (len(files) > 3)
    return UsageError(
        f"{opening} the copy of Bowdrill in {copy}. This one, in {paths.PROJECT}, differs from it "
        f"in {some}, so marks could change. Grade with {copy / 'drill.py'}. {ADVICE}"
    )


def _of_the_copy(plan: Plan) -> Digests:
    packages = PACKAGES[: max(task.module for task in plan.tasks) + 1]
    reference = [file for file in skeleton.sources(paths.REFERENCE) if file.startswith(packages)]
    return {task.suite: _file(paths.PROJECT / task.suite) for task in plan.tasks} | {
        f"solutions/{file}": _file(paths.REFERENCE / file) for file in reference
    }


def _file(path: Path) -> str:
    return _digest(path.read_bytes())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
