"""Tells which task an error is waiting for."""

import re
import traceback
from pathlib import Path

from bowdrill.course import manifest, skeleton, tree
from bowdrill.course.borrowing import borrowed
from bowdrill.course.manifest import Task
from bowdrill.course.stubs import is_blank
from bowdrill.errors import NotReleased


def awaited(error: BaseException | None) -> tuple[Task, str] | None:
    """Return the task and function whose stub caused an error, or None if no stub did."""
    if isinstance(error, ImportError):
        return _blank_page(error)
    while error and not isinstance(error, NotImplementedError):
        error = error.__cause__ or error.__context__
    if error is None:
        return None
    root, name = tree.activate().root, str(error)
    frames = traceback.extract_tb(error.__traceback__)[::-1]
    tasks = {root / task.file: task for task in manifest.load().values()}
    # Stubs share names, so try the innermost frame's file first. Compiled code leaves no frame.
    files = [Path(frame.filename) for frame in frames]
    suspects = files[:1] if frames and frames[0].name == name else [*files, *tasks]
    for task in filter(None, map(tasks.get, suspects)):
        names = [dotted.rpartition(".")[2] for dotted in skeleton.unwritten(task, root)]
        if name in names and task.name not in borrowed(root):
            return task, name
    return None


def _blank_page(error: ImportError) -> tuple[Task, str] | None:
    """A blank page has no stubs: what is not yet written there cannot be imported."""
    missing = re.match(r"cannot import name '(\w+)'", str(error))
    for task in manifest.load().values():
        is_its_module = task.file == f"{error.name}.py".replace(".", "/", 1)
        if missing and is_its_module and is_blank(skeleton.pristine(task.file)):
            return task, missing[1]
    return None


def notice(error: BaseException, what: str = "This cell") -> str | None:
    """Return the sentence to show in place of an error's traceback, if a stub caused it."""
    if isinstance(error, NotReleased):
        return str(error)
    if not (found := awaited(error)):
        return None
    task, function = found
    return f"{what} needs the task {task.name}: `{function}` in {task.file} is not written yet."
