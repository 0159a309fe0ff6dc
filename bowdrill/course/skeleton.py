"""Turns a solution into its skeleton, and tells whether a student has touched one.

A comment line `# SOLUTION` means that the rest of the innermost function is the solution. If only
the file's docstring comes before it, then the rest of the file is: that task is a *blank page*.
"""

import ast
import functools
import io
import re
import tokenize
from collections.abc import Iterator
from pathlib import Path

from bowdrill import paths
from bowdrill.course.borrowing import borrowed
from bowdrill.course.manifest import PACKAGES, Task
from bowdrill.course.stubs import is_blank, stubs, stubs_stand
from bowdrill.course.tree import Tree
from bowdrill.errors import UsageError

MARKER = "# SOLUTION"
GIVEN = ("given", "__init__.py")  # what a module holds beside its tasks


@functools.lru_cache(maxsize=512)
def strip_solutions(source: str, filename: str = "<source>") -> str:
    """Return the source with every solution replaced by a raise."""
    if MARKER not in source:
        return source
    lines = source.split("\n")
    functions = [node for _, node in _functions(ast.parse(source, filename))]
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    markers = [token for token in tokens if token.string.rstrip() == MARKER]
    kept: list[str] = []
    position = 0
    for row, column in (marker.start for marker in markers):
        if row <= position:
            continue  # inside a solution that has already gone
        if not column and is_blank(page := "\n".join(lines[: row - 1])):
            return f"{page.rstrip()}\n"
        around = [
            node
            for node in functions
            if node.lineno < row <= (node.end_lineno or 0) and node.col_offset < column
        ]
        if not around or lines[row - 1].strip() != MARKER:
            raise UsageError(f"{filename}:{row}: {MARKER} must be a line inside a function's body.")
        function = around[-1]
        kept += lines[position : row - 1]
        kept.append(f'{" " * column}raise NotImplementedError("{function.name}")')
        position = function.end_lineno or row
        while position < len(lines) and lines[position].startswith(" " * column):
            position += 1  # a closing comment belongs to the solution
    return "\n".join(kept + lines[position:])


def sources(root: Path) -> list[str]:
    """Return the Python files of a tree's modules, as paths from its top."""
    files = (file for package in PACKAGES for file in (root / package).rglob("*.py*"))
    files = (file for file in files if file.suffix in (".py", ".pyi"))
    return sorted(file.relative_to(root).as_posix() for file in files if file.is_file())


def solution(file: str) -> str:
    return (paths.REFERENCE / file).read_text(encoding="utf-8")


def pristine(file: str) -> str:
    """Return a file as a student first gets it."""
    if paths.SKELETON.is_dir():
        return (paths.SKELETON / file).read_text(encoding="utf-8")
    return strip_solutions(solution(file), file)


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


def _functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, ast.FunctionDef]]:
    """Yield each function with its dotted name, the outer before the inner."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef):
            yield prefix + child.name, child
        if isinstance(child, ast.FunctionDef | ast.ClassDef):
            yield from _functions(child, f"{prefix}{child.name}.")
        elif isinstance(child, ast.stmt):
            yield from _functions(child, prefix)
