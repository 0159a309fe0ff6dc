"""Runs on another file than the student's. Nothing is copied, and no file is changed.

A *borrowed* task runs on the reference, because its student asked. A *provided* one was given code
in the edition that the workspace began with, and runs on that until its student starts on it.
"""

import importlib.util
from importlib.machinery import ModuleSpec
from pathlib import Path

from bowdrill import paths
from bowdrill.course import manifest, notes
from bowdrill.course.manifest import PACKAGES, Task
from bowdrill.course.stripping import pristine
from bowdrill.course.stubs import stubs_stand

NOTES = "borrowed"
BY_NAME, IN_BULK = 1, 2  # A loan's note: it was asked for alone, or with a module or by `--for`.
MOST_NAMED = 4
REVEALED = "revealed"  # the folder of a release that holds past modules' solutions
PROVIDED = ".bowdrill/provided/"


def solution(root: Path, name: str) -> Path | None:
    """Return the file that can stand in for a task: the reference's, or a copy of that."""
    pattern = f"module*/{name.replace('-', '_')}.py"
    folders = paths.REFERENCE, root / REVEALED, root / PROVIDED
    return next((file for folder in folders for file in folder.glob(pattern)), None)


def is_provided(root: Path, task: Task) -> bool:
    own, provided = root / task.file, root / PROVIDED / task.file
    if not provided.is_file():
        return False
    return not own.is_file() or stubs_stand(pristine(task.file), own.read_bytes())


def provided(root: Path) -> list[str]:
    return [task.name for task in manifest.load().values() if is_provided(root, task)]


def stand_in(root: Path, task: Task) -> Path | None:
    """Return the file that runs in place of a task's own, if one does."""
    if task.name in borrowed(root):
        return solution(root, task.name)
    return root / PROVIDED / task.file if is_provided(root, task) else None


def borrowed(root: Path) -> list[str]:
    """Return the names of a workspace's borrowed tasks. A task with no solution is not one."""
    return [name for name in notes.read(root, NOTES) if solution(root, name)]


def unhonoured(root: Path) -> list[str]:
    """Return the loans that were made in a copy with the solutions, which this one lacks."""
    return [name for name in notes.read(root, NOTES) if not solution(root, name)]


def describe(names: list[str]) -> str:
    """Return a few words for some tasks, however many they are."""
    if len(names) <= MOST_NAMED:
        return ", ".join(names)
    parts = []
    for module in range(len(manifest.PACKAGES)):
        every = [task.name for task in manifest.load().values() if task.module == module]
        match [name for name in every if name in names]:
            case []:
                pass
            case [only]:
                parts.append(only)
            case some:
                parts.append(f"{len(some)} tasks of " * (some != every) + f"module {module}")
    return ", ".join(parts)


class Lender:
    """An import hook that finds a task's module in its stand-in."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def find_spec(self, module: str, *_: object) -> ModuleSpec | None:
        package, _dot, name = module.partition(".")
        task = manifest.load().get(name.replace("_", "-")) if package in PACKAGES else None
        if task is None or PACKAGES[task.module] != package:
            return None
        file = stand_in(self.root, task)
        return importlib.util.spec_from_file_location(module, file) if file else None
