"""Which tasks a tree has, so that the framework can use the best kernels that exist so far."""

from collections.abc import Callable
from typing import Any

from module0_operators.given.rebind import names_in


def is_written(*functions: Callable[..., Any]) -> bool:
    """Return whether none of these functions, nor one nested in them, is still a stub."""
    return not any("NotImplementedError" in names_in(function.__code__) for function in functions)
