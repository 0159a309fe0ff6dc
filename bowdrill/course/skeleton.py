"""Writes a tree of skeletons, and tells whether a student has touched one."""

import re
from pathlib import Path

from bowdrill import paths
from bowdrill.course.borrowing import borrowed
from bowdrill.course.manifest import PACKAGES, Task
from bowdrill.course.stripping import MARKER, pristine, solution
from bowdrill.course.stubs import stubs, stubs_stand
from bowdrill.course.tree import Tree
from bowdrill.errors import UsageError

GIVEN = ("given", "__init__.py")  # what a module holds beside its tasks


def sources(root: Path) -> list[str]:
    """Return the Python files of a tree's modules, as paths from its top."""
    files = (file for package in PACKAGES for file in (root / package).rglob("*.py*"))
    files = (file for file in files if file.suffix in (".py", ".pyi"))
    return sorted(file.relative_to(root).as_posix() for file in files if file.is_file())


def require_solution(task: Task) -> None:
    """Refuse a task whose skeleton would be its solution."""
    if not (paths.REFERENCE / task.file).is_file() or pristine(task.file) == solution(task.file):
        raise UsageError(f"{task.name} needs solutions/{task.file}, with a {MARKER} line.")


def write(root: Path, file: str, text: str) -> None:
    (root / file).parent.mkdir(parents=True, exist_ok=True)
    (root / file).write_text(text, encoding="utf-8", newline="\n")


def write_tree(root: Path, solved: set[str]) -> None:
    """Write all five modules under `root`: skeletons, except for the files named in `solved`."""
    for file in sources(paths.REFERENCE):
        write(root, file, solution(file) if file in solved else pristine(file))


def is_untouched(task: Task, tree: Tree) -> bool:
    """Tell whether all of a task's stubs still stand. Comments and new helpers do not count."""
    if task.name in borrowed(tree.root):
        return False  # its stubs never run
    if not (tree.root / task.file).is_file():
        return True
    source = (tree.root / task.file).read_bytes()
    if b"NotImplementedError" not in source and re.search(rb"^(def|class) ", source, re.M):
        return False  # which is far quicker to see
    return stubs_stand(pristine(task.file), source)


def unwritten(task: Task, root: Path) -> list[str]:
    """Return the dotted names of the functions that a task asks for, and that are still stubs."""
    if not (root / task.file).is_file():
        return []
    current = stubs((root / task.file).read_bytes())
    return [name for name in stubs(pristine(task.file)) if name in current]
