"""Tells which task an error is waiting for."""

import traceback
from pathlib import Path

from bowdrill import course, tree
from bowdrill.course import Task
from bowdrill.errors import NotReleased


def awaited(error: BaseException | None) -> tuple[Task, str] | None:
    """Return the task and function whose stub caused an error, or None if no stub did."""
    while error and not isinstance(error, NotImplementedError):
        error = error.__cause__ or error.__context__
    if error is None:
        return None
    root, stub = tree.activate().root, f'raise NotImplementedError("{error}")'
    tasks = [
        task
        for task in course.load().values()
        if (root / task.file).is_file() and stub.encode() in (root / task.file).read_bytes()
    ]
    # Stubs share names, so prefer the innermost frame's file. Compiled code leaves no frame.
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        for task in tasks:
            if Path(frame.filename) == root / task.file:
                return task, str(error)
    return (tasks[0], str(error)) if tasks else None


def notice(error: BaseException, what: str = "This cell") -> str | None:
    """Return the sentence to show in place of an error's traceback, if a stub caused it."""
    if isinstance(error, NotReleased):
        return str(error)
    if not (found := awaited(error)):
        return None
    task, function = found
    return f"{what} needs the task {task.name}: `{function}` in {task.file} is not written yet."
