"""The rules that hold in every task: no library, and not the reference, may do its work.

They cover the task's file and the student's own helper files that it imports, but not a block
under `if __name__ == "__main__"`. They stop short cuts, and are no defence against an attack.
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from bowdrill.course import manifest, skeleton
from bowdrill.course.manifest import PACKAGES, Task
from bowdrill.course.stubs import is_blank

NUMPY = "NumPy may not do this task's work"
BLANK = "a blank page uses neither the given code nor another task"
RULES = {
    **dict.fromkeys(["numpy", ".numpy"], NUMPY),
    **dict.fromkeys(
        ["torch", "jax", "tensorflow", "scipy", "cupy", "autograd", "tinygrad", "sklearn"],
        "no other framework may do a task's work",
    ),
    **dict.fromkeys(
        ["solutions", "bowdrill"], "neither the reference nor the tools may do a task's work"
    ),
    **dict.fromkeys(
        ["importlib", "runpy", "__import__"], "a task loads code only by plain `import` statements"
    ),
}


def allows_numpy(task: Task) -> bool:
    """NumPy is for the tasks that come with it imported, and for kernels unless they say not."""
    stub = skeleton.pristine(task.file)
    if any(name == "numpy" for name, _ in _uses(ast.parse(stub))):
        return True
    return task.module == 3 and not re.search(r"no\s+NumPy", stub)


def broken_rule(task: Task, root: Path) -> str | None:
    """Return the first rule that a task's code breaks, with the place."""
    tasks = {other.file for other in manifest.load().values()}
    files, is_a_page = [task.file], is_blank(skeleton.pristine(task.file))
    for file in files:
        try:
            module = ast.parse((root / file).read_bytes())
        except (OSError, SyntaxError, ValueError, RecursionError):
            continue  # importing it will say so
        for name, line in _uses(module, package=file.partition("/")[0]):
            library = name if name in RULES else name.partition(".")[0]
            if library in RULES and not (RULES[library] == NUMPY and allows_numpy(task)):
                return f"a rule is broken: {RULES[library]}, but {file}:{line} uses `{library}`"
            helper = f"{name.replace('.', '/')}.py"
            is_the_framework = helper in tasks - {task.file} or name.split(".")[1:2] == ["given"]
            if is_a_page and library in PACKAGES and is_the_framework:
                return f"a rule is broken: {BLANK}, but {file}:{line} uses `{name}`"
            if library in PACKAGES and name.count(".") == 1 and helper not in {*tasks, *files}:
                files.append(helper)
    return None


def _uses(node: ast.AST, package: str = "") -> Iterator[tuple[str, int]]:
    """Yield what the code imports, and its other ways to reach a library, each with its line."""
    match node:
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))):
            return
        case ast.Import():
            yield from ((alias.name, node.lineno) for alias in node.names)
        case ast.ImportFrom():
            source = ".".join(filter(None, [package if node.level else "", node.module]))
            yield source, node.lineno
            yield from ((f"{source}.{alias.name}", node.lineno) for alias in node.names)
        case ast.Attribute(attr="numpy"):
            yield ".numpy", node.lineno
        case ast.Name(id="__import__"):
            yield node.id, node.lineno
    for child in ast.iter_child_nodes(node):
        yield from _uses(child, package)
