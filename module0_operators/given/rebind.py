"""Copy a function so that the names it uses mean something else.

This is how one plain Python function serves as a formula, a CPU kernel or a GPU kernel.
"""

from collections.abc import Callable
from types import CellType, CodeType, FunctionType
from typing import Any


def names_in(code: CodeType) -> list[str]:
    """Return the global and attribute names that some code mentions, nested functions included."""
    nested = [names_in(item) for item in code.co_consts if isinstance(item, CodeType)]
    return list(dict.fromkeys(sum(nested, list(code.co_names))))


def rebind(function: Any, convert: Callable[[Any], Any]) -> Any:
    """Return a copy that sees `convert(value)` for each global, built-in or enclosed value."""
    visible = function.__builtins__ | function.__globals__
    names = [name for name in names_in(function.__code__) if name in visible]
    scope = {name: convert(visible[name]) for name in names} | {"__name__": function.__module__}
    cells = tuple(CellType(convert(cell.cell_contents)) for cell in function.__closure__ or ())
    copy = FunctionType(function.__code__, scope, function.__name__, function.__defaults__, cells)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
