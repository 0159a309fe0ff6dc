"""Checks for scalar operators, which must be right in Python and also once they are kernels."""

import ast
import functools
import inspect
import math
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from hypothesis import strategies as st

from bowdrill.testing import expect
from module0_operators.given.dtypes import DType
from module0_operators.given.expression import rounded
from module0_operators.given.tracing import Operator, in_a_kernel

SPECIAL = (0.0, 1.0, -1.0, 0.5, -2.5, 1e-30, 1e30, -1e30, math.inf, -math.inf, math.nan)

# The relative error allowed in each width, and a few of its smallest steps above 0.
TOLERANCES = {DType.float64: (1e-9, 1e-320), DType.float32: (1e-4, 1e-43)}

# Left to itself, `floats` seldom draws a number of an everyday size.
numbers = st.floats(-8, 8) | st.floats(-800, 800) | st.floats()


def expect_operator(
    operator: Operator,
    oracle: Callable[..., float],
    inputs: Sequence[float],
    *,
    exact: bool = False,
    unit: float = 0.0,
    name: str = "",
) -> None:
    """Fail unless the operator agrees with the oracle in Python and in a 32-bit kernel.

    They must share their leading digits, or all of them if `exact`. An error that would be lost in
    rounding beside `unit` is allowed too: for a formula that subtracts from 1, the unit is 1.
    A failure speaks of `name`, or else of the operator's own.
    """
    __tracebackhide__ = True
    for dtype, (rtol, atol) in TOLERANCES.items():
        values = [rounded(x, dtype) for x in inputs]
        if dtype is DType.float64:
            actual, how = operator(*values), ""
        else:
            actual = in_a_kernel(operator, dtype, values)
            how = " when it is compiled for 32-bit floats"
        wanted = oracle(*values)
        wanted = wanted if isinstance(wanted, bool) else rounded(wanted, dtype)
        rtol, atol = (0.0, 0.0) if exact else (rtol, atol + unit * rtol / 100)
        if not _is_close(actual, wanted, rtol, atol):
            why = f"{_call(name or operator.__name__, values)} is wrong{how}"
            expect(actual, wanted, why, rtol=rtol, atol=atol)


def expect_integer_operator(operator: Operator, inputs: Sequence[int], wanted: int) -> None:
    """Fail unless the operator gives exactly `wanted`, in Python and in an integer kernel."""
    __tracebackhide__ = True
    why = f"{_call(operator.__name__, inputs)} must be exact for integers"
    expect(int(operator(*inputs)), wanted, why)
    expect(in_a_kernel(operator, DType.int64, inputs), wanted, f"{why}, when it is compiled too")


def _is_close(actual: Any, wanted: float, rtol: float, atol: float) -> bool:
    """A short cut for the usual case, since `expect` takes a hundred times as long."""
    if not isinstance(actual, int | float):
        return False
    return math.isclose(actual, wanted, rel_tol=rtol, abs_tol=atol) or (
        math.isnan(actual) and math.isnan(wanted)
    )


def _call(name: str, inputs: Sequence[float]) -> str:
    return f"{name}({', '.join(map(repr, inputs))})"


@functools.cache
def one_gradient(backward: Operator, n: int) -> Operator:
    """Return the operator that gives item n of a backward rule's tuple."""

    @functools.wraps(backward)
    def gradient(*inputs: float) -> float:
        return backward(*inputs)[n]

    return gradient


def forbid(module: ModuleType, *names: str) -> None:
    """Fail if a task's file uses any of these modules, `module.function`s or built-ins."""
    __tracebackhide__ = True
    nodes = list(ast.walk(ast.parse(inspect.getsource(module))))
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    own |= {n.name for n in nodes if isinstance(n, ast.FunctionDef)}
    for node in nodes:
        if isinstance(node, ast.Import):
            used = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            used = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Name | ast.Attribute):
            used = [name for name in [ast.unparse(node)] if name.partition(".")[0] not in own]
        else:
            continue
        for name in names:
            if any(f"{use}.".startswith(f"{name}.") for use in used):
                raise AssertionError(f"line {node.lineno} uses `{name}`, which this task rules out")
