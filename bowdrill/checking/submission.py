"""Checks a submission's zip as the grader will: on the original tests and given code, and with
nothing else of the workspace.
"""

import dataclasses
import os
import tempfile
import zipfile
from pathlib import Path

from bowdrill import paths
from bowdrill.checking.result import Result
from bowdrill.checking.standing import standing
from bowdrill.course import borrowing, manifest, notes, skeleton, workspace
from bowdrill.course.manifest import PACKAGES, Task
from bowdrill.course.tree import Tree
from bowdrill.course.updating.changes import received
from bowdrill.course.workspace import STUBS, TOOLS, Files

# Results are remembered by a tree's files. This one keeps them apart from those of the workspace,
# where a task may have passed with the help of something that is not in the zip.
APART = f"{PACKAGES[0]}/given/_from_a_zip.py"


def check(archive: Path, root: Path, tasks: list[Task]) -> dict[Task, Result]:
    """Return how each task stands in the zip that was made from the workspace at `root`."""
    with zipfile.ZipFile(archive) as opened:
        own = {name: opened.read(name) for name in opened.namelist() if name.startswith(PACKAGES)}
    needed = manifest.with_prerequisites(tasks)
    suites = {task.suite: _original_suite(root, task) for task in needed}
    with tempfile.TemporaryDirectory(prefix="bowdrill-", ignore_cleanup_errors=True) as scratch:
        tree = Tree(Path(scratch).resolve())
        workspace.write(tree.root, _original_modules(root) | suites | own | {APART: b""})
        provided = root / borrowing.PROVIDED
        workspace.write(tree.root / borrowing.PROVIDED, workspace.read_all(provided))
        results = standing(needed, tree)
        while _stand_in(results, tree, root):
            results |= standing([x for x in needed if results[x].status == "blocked"], tree)
    for task in tasks:
        message = results[task].message.replace(f"{tree.root}{os.sep}", "")
        message = message if task.file in own else f"{task.file} is missing."
        results[task] = dataclasses.replace(results[task], message=message)
    return {task: results[task] for task in tasks}


def _stand_in(results: dict[Task, Result], tree: Tree, root: Path) -> bool:
    """The grader puts solutions in place of the tasks that block others. Do so with those that
    the student has, and tell whether there were any more.
    """
    blocked = [task for task, result in results.items() if result.status == "blocked"]
    lent = borrowing.borrowed(tree.root)
    count = len(lent)
    for task in manifest.with_prerequisites(blocked):
        solution = borrowing.solution(root, task.name)
        if solution and results[task].status in ("failed", "todo") and task.name not in lent:
            workspace.write(tree.root / borrowing.REVEALED, {task.file: solution.read_bytes()})
            lent.append(task.name)
    notes.write(tree.root, borrowing.NOTES, dict.fromkeys(lent, 1))
    return len(lent) > count


def _original_modules(root: Path) -> Files:
    for folder in (root / STUBS, paths.SKELETON):
        if folder.is_dir():
            return workspace.read(folder, skeleton.sources(folder))
    return {file: skeleton.pristine(file).encode() for file in skeleton.sources(paths.REFERENCE)}


def _original_suite(root: Path, task: Task) -> bytes:
    """The workspace's own is as good as any, if it is as it came."""
    spare, own = root / TOOLS / task.suite, root / task.suite
    if spare.is_file():
        return spare.read_bytes()
    if own.is_file() and workspace.digest(own.read_bytes()) == received(root).get(task.suite):
        return own.read_bytes()
    return (paths.PROJECT / task.suite).read_bytes()
