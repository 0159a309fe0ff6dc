"""The manifest: every task of the course, in learning order."""

import dataclasses
import difflib
import functools
import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from bowdrill import paths
from bowdrill.console import command
from bowdrill.errors import NotReleased, UsageError

VERSION = 1
EDITION = 2  # the latest. A course keeps the one that it began with, and so keeps its maximum.
MANIFEST = paths.PACKAGE / "course.toml"
PACKAGES = (
    "module0_operators",
    "module1_autodiff",
    "module2_tensors",
    "module3_fast",
    "module4_nn",
)


@dataclass(frozen=True)
class Task:
    name: str
    title: str
    module: int
    track: str
    needs: tuple[str, ...]
    points: float
    hours: float
    milestone: bool = False
    optional: bool = False
    seconds: float | None = None  # overrides the usual time limit
    edition: int = 1  # the first edition of the course that has it
    once_given: bool = False  # whether earlier editions had its work done in given code

    @property
    def file(self) -> str:
        """The file that the student edits, from the top of a tree."""
        return f"{PACKAGES[self.module]}/{self.name.replace('-', '_')}.py"

    @property
    def suite(self) -> str:
        """The file of tests, from the top of a workspace or of the project."""
        return f"tests/module{self.module}/test_{self.name.replace('-', '_')}.py"

    @property
    def time_limit(self) -> float:
        """The CPU seconds after which one test counts as endless. Later modules must compile."""
        usual = (10, 10, 30, 120, 120)[self.module]
        return self.seconds or (max(120, 5 * usual) if self.milestone else usual)


@functools.cache
def load(manifest: Path = MANIFEST) -> dict[str, Task]:
    """Return the tasks by name, in learning order. In a release, only those released so far."""
    tasks, through = _read(manifest)
    return {name: task for name, task in tasks.items() if task.module <= through}


def unreleased() -> dict[str, Task]:
    return {name: task for name, task in _read(MANIFEST)[0].items() if name not in load()}


def is_released(module: int) -> bool:
    return module <= _read(MANIFEST)[1]


def not_released(module: int, subject: str = "This needs") -> NotReleased:
    return NotReleased(
        f"{subject} module {module}, which is not released yet. Once it is: {command('update')}"
    )


def to_toml(tasks: list[Task], through: int) -> str:
    """Return a manifest. JSON writes these strings, numbers and lists just as TOML does."""
    lines = [f"version = {VERSION}", f"released_through = {through}"]
    for task in tasks:
        fields = {k: v for k, v in dataclasses.asdict(task).items() if v is not None}
        lines += ["", "[[task]]"]
        lines += [f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in fields.items()]
    return "\n".join(lines) + "\n"


@functools.cache
def _read(manifest: Path) -> tuple[dict[str, Task], int]:
    try:
        document = tomllib.loads(manifest.read_text(encoding="utf-8"))
        if document.get("version") != VERSION:
            raise ValueError(f"this Bowdrill reads only `version = {VERSION}`")
        tasks: dict[str, Task] = {}
        for entry in document["task"]:
            task = Task(**{**entry, "needs": tuple(entry.get("needs", ()))})
            _validate(task, tasks)
            tasks[task.name] = task
    except (ValueError, TypeError, KeyError) as error:
        raise UsageError(f"{manifest} is not a valid manifest: {error}") from error
    return tasks, document.get("released_through", len(PACKAGES) - 1)


def _validate(task: Task, earlier: dict[str, Task]) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", task.name):
        raise ValueError(f"{task.name!r} must be small letters and hyphens, as in hard-step")
    if task.name in earlier:
        raise ValueError(f"{task.name} is listed twice")
    if task.module not in range(len(PACKAGES)):
        raise ValueError(f"{task.name} is in module {task.module}, which does not exist")
    for name in task.needs:
        if name not in earlier:
            raise ValueError(f"{task.name} needs {name}, which is not listed before it")
        if earlier[name].module > task.module:
            raise ValueError(f"{task.name} needs {name}, which is in a later module")


def with_prerequisites(tasks: list[Task]) -> list[Task]:
    """Return the tasks and everything that they stand on, in learning order."""
    names, every = {task.name for task in tasks}, _read(MANIFEST)[0]
    for task in reversed(every.values()):
        if task.name in names:
            names.update(task.needs)
    return [task for task in every.values() if task.name in names]


def select(what: str) -> list[Task]:
    """Return the tasks that a task's name or file, a module's number, or "all" stands for."""
    tasks = load()
    name = Path(what).stem.replace("_", "-")
    if name in tasks:
        return [tasks[name]]
    if later := unreleased().get(name):
        raise not_released(later.module, f"{name} is in")
    if what == "all" or what in map(str, range(len(PACKAGES))):
        required = [task for task in tasks.values() if not task.optional]
        if chosen := [task for task in required if what in ("all", str(task.module))]:
            return chosen
        if what != "all" and not is_released(int(what)):
            raise not_released(int(what))
        raise UsageError(f"Module {what} has no tasks in this course.")
    close = difflib.get_close_matches(name, tasks, n=1)
    advice = f"Did you mean {close[0]}?" if close else f"To list them: {command('status', '--all')}"
    raise UsageError(f"{what!r} is not a task, a module (0 to 4) or 'all'. {advice}")
