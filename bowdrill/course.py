"""The manifest: every task of the course, in learning order."""

import difflib
import functools
import tomllib
from dataclasses import dataclass
from pathlib import Path

from bowdrill import paths
from bowdrill.console import command
from bowdrill.errors import UsageError
from bowdrill.tree import PACKAGES

VERSION = 1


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
def load(manifest: Path = paths.PACKAGE / "course.toml") -> dict[str, Task]:
    """Return the tasks by name, in learning order."""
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
    return tasks


def _validate(task: Task, earlier: dict[str, Task]) -> None:
    if task.name in earlier:
        raise ValueError(f"{task.name} is listed twice")
    if task.module not in range(len(PACKAGES)):
        raise ValueError(f"{task.name} is in module {task.module}, which does not exist")
    for name in task.needs:
        if name not in earlier:
            raise ValueError(f"{task.name} needs {name}, which is not listed before it")


def with_prerequisites(tasks: list[Task]) -> list[Task]:
    """Return the tasks and everything that they stand on, in learning order."""
    names = {task.name for task in tasks}
    for task in reversed(load().values()):
        if task.name in names:
            names.update(task.needs)
    return [task for task in load().values() if task.name in names]


def select(what: str) -> list[Task]:
    """Return the tasks that a task's name or file, a module's number, or "all" stands for."""
    tasks = load()
    name = Path(what).stem.replace("_", "-")
    if name in tasks:
        return [tasks[name]]
    if what == "all" or what in map(str, range(len(PACKAGES))):
        required = [task for task in tasks.values() if not task.optional]
        if chosen := [task for task in required if what in ("all", str(task.module))]:
            return chosen
        raise UsageError(f"Module {what} has no tasks in this course.")
    close = difflib.get_close_matches(name, tasks, n=1)
    advice = f"Did you mean {close[0]}?" if close else f"To list them: {command('status', '--all')}"
    raise UsageError(f"{what!r} is not a task, a module (0 to 4) or 'all'. {advice}")
