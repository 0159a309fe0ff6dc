"""Turns one file of the reference into the file that a student gets.

A comment line `# SOLUTION` means that the rest of the innermost function is the solution. If only
the file's docstring comes before it, then the rest of the file is: that task is a *blank page*.
"""

import ast
import functools
import io
import tokenize

from bowdrill import paths
from bowdrill.course.stubs import is_blank
from bowdrill.errors import UsageError

MARKER = "# SOLUTION"


@functools.lru_cache(maxsize=512)
def strip_solutions(source: str, filename: str = "<source>") -> str:
    """Return the source with every solution replaced by a raise."""
    if MARKER not in source:
        return source
    lines = source.split("\n")
    nodes = ast.walk(ast.parse(source, filename))  # The outer come before the inner.
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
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


def solution(file: str) -> str:
    return (paths.REFERENCE / file).read_text(encoding="utf-8")


def pristine(file: str) -> str:
    """Return a file as a student first gets it."""
    if paths.SKELETON.is_dir():
        return (paths.SKELETON / file).read_text(encoding="utf-8")
    return strip_solutions(solution(file), file)
