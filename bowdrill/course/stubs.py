"""Tells whether a student has begun on a file."""

import ast
import functools
import runpy
from collections.abc import Callable

from bowdrill import paths

RECOGNISER = "module0_operators/given/stubs.py"
UNREADABLE = SyntaxError, ValueError, RecursionError, MemoryError


def stubs_stand(original: str | bytes, source: bytes) -> bool:
    """Tell whether nothing has been done of what the original asks for."""
    if is_blank(original):
        return is_blank(source)
    wanted, current = stubs(original), stubs(source)
    return bool(wanted) and all(current.get(name) == code for name, code in wanted.items())


def is_blank(source: str | bytes) -> bool:
    """Tell whether a file has nothing but a docstring and comments."""
    try:
        module = ast.parse(source)
    except UNREADABLE:
        return False
    return len(module.body) == (ast.get_docstring(module) is not None)


def stubs(source: str | bytes) -> dict[str, list[str]]:
    """Return the code of each stub, less its docstring. A file that cannot be parsed has none."""
    try:
        return {
            name: [ast.dump(line) for line in node.body[ast.get_docstring(node) is not None :]]
            for name, node in _recogniser()(source).items()
        }
    except UNREADABLE:
        return {}


@functools.cache
def _recogniser() -> Callable[[str | bytes], dict[str, ast.FunctionDef]]:
    """Return the framework's own `stubs_in`, from our copy: to import it would choose a tree."""
    folder = paths.SKELETON if paths.SKELETON.is_dir() else paths.REFERENCE
    return runpy.run_path(str(folder / RECOGNISER))["stubs_in"]
