"""What the suites of the puzzles share."""

import ast
import inspect
import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import strategies as st

from bowdrill.testing import expect

FUNCTIONS, ATTRIBUTES = ("abs", "arange", "len"), ("shape", "sum")
CONTROL = (ast.comprehension, ast.Lambda, ast.IfExp, ast.BoolOp, ast.NamedExpr, ast.MatMult)

sizes = st.integers(1, 4)


def rows(length: int | None = None, low: int = -3, high: int = 3) -> st.SearchStrategy[list[int]]:
    """Draw lists of integers, from a range so narrow that ties are common."""
    return st.lists(st.integers(low, high), min_size=length or 1, max_size=length or 5)


def tables(width: int | None = None, low: int = -3) -> st.SearchStrategy[list[list[int]]]:
    widths = st.just(width) if width else sizes
    return widths.flatmap(lambda n: st.lists(rows(n, low), min_size=1, max_size=4))


def expect_one_line(puzzle: Callable[..., Any], *arguments: Any, gives: Any) -> None:
    """Check a puzzle's answer, with each list passed as a tensor, and then that it is fair."""
    from bowdrill.testing.tensors import tensor_of

    __tracebackhide__ = True
    actual = puzzle(*(tensor_of(np.array(x)) if isinstance(x, list) else x for x in arguments))
    call = f"{puzzle.__name__}({', '.join(map(repr, arguments))})"
    expect(actual, gives, f"{call} is wrong", rtol=1e-5, atol=1e-6)
    if fault := unfair(inspect.getsource(puzzle)):
        raise AssertionError(f"{puzzle.__name__} gives the right answer, but {fault}")


def unfair(source: str) -> str | None:
    """Return how a function breaks the rules of the one-line puzzles, if it does."""
    function = ast.parse(textwrap.dedent(source)).body[0]
    if not isinstance(function, ast.FunctionDef):
        return "it must be written with `def`"
    body = function.body[ast.get_docstring(function) is not None :]
    if len(body) > 1 or not isinstance(body[0], ast.Return):
        return "it must be one `return` statement"
    for node in ast.walk(body[0]):
        match node:
            case ast.Attribute(attr=name) if name not in ATTRIBUTES:
                return f"it may not use `.{name}`"
            case ast.Call(func=ast.Name(id=name)) if name not in FUNCTIONS:
                return f"it may not call `{name}`"
        if isinstance(node, CONTROL):
            return "it may have no comprehension, `lambda`, `if`, `and`, `or`, `:=` or `@`"
    return None


def launched(kernel: Any, grid: Any, *values: Any, block: Any = 16) -> tuple[list[Any], Any]:
    """Check a kernel on arrays of int64. Return the first array as a list, and the counts."""
    from bowdrill.kernelcheck import Checker

    __tracebackhide__ = True
    checker, arrays = Checker(), [np.array(value, np.int64) for value in values]
    checker.launch(kernel, grid, block, *arrays)
    expect(arrays[1:], [np.array(value) for value in values[1:]], "an input has been changed")
    return arrays[0].tolist(), checker.counts


def run(kernel: Any, grid: Any, *values: Any, block: Any = 16) -> list[Any]:
    """Return what a kernel leaves in its first array."""
    return launched(kernel, grid, *values, block=block)[0]
