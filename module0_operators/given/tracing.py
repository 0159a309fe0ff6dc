"""Turn an ordinary Python operator into a formula, by running it on symbols.

An operator that branches is run once for each outcome, and the results are joined by "where".

>>> formula = trace(lambda x: x if x > 0 else 0.0, (DType.float32,), DType.float32)
>>> formula.op, evaluate(formula, [-2.0])
('where', 0.0)
"""

import cmath
import inspect
import itertools
import math
import sysconfig
import traceback
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from module0_operators.given import primitives
from module0_operators.given.dtypes import DType, widest
from module0_operators.given.expression import FUNCTIONS, Expr, cast, evaluate, expr
from module0_operators.given.rebind import rebind
from module0_operators.given.symbol import Symbol, Undecided, on_symbols, outcomes

Operator = Callable[..., Any]

MOST_BRANCHES = 24
PROBES = (0.0, 0.75, -1.5, 3.0, 1000.0, -1000.0, math.inf, math.nan)
LIBRARIES = (str(Path(__file__).parent), *map(sysconfig.get_path, ("stdlib", "purelib")))


class CannotCompile(TypeError):
    """An operator does something that a kernel cannot."""


@cache
def trace(operator: Operator, inputs: tuple[DType, ...], result: DType) -> Expr:
    """Return the formula of an operator whose inputs and result have these dtypes."""
    dtype = widest(result, *inputs)
    real = dtype if dtype.is_floating_point else DType.float64
    anchor = Symbol(expr("input", real, value=0), real)
    symbols = [Symbol(expr("input", kind, value=n), real) for n, kind in enumerate(inputs)]
    symbols = [s.to(real) if s.formula.dtype.is_floating_point else s for s in symbols]
    try:
        return _stored(anchor.lift(_symbolic(operator)(*symbols)), result)
    except NotImplementedError:
        raise
    except SyntaxError as error:
        raise _refusal(operator, (str(error.filename), error.lineno), error.msg) from error
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames if not _is_library(f.filename)]
        place = (own[-1].filename, own[-1].lineno) if own else _start_of(operator)
        raise _refusal(operator, place, str(error).replace("Symbol", "traced number")) from error


def check_compiles(operator: Operator, inputs: int) -> None:
    """Raise CannotCompile unless the operator's formula gives what the operator itself does.

    They differ if it keeps state, or if its result is a complex number.
    """
    formula = trace(operator, (DType.float64,) * inputs, DType.float64)
    for probe in itertools.islice(itertools.product(PROBES, repeat=inputs), 600):
        try:
            wanted = operator(*probe)
        except (ArithmeticError, ValueError):
            continue
        got = evaluate(formula, probe)
        if not (cmath.isclose(got, wanted, abs_tol=1e-12) or got != got and wanted != wanted):
            reason = f"at {probe} it returns {wanted} in Python, but would return {got} in a kernel"
            raise _refusal(operator, _start_of(operator), reason)


def _stored(formula: Expr, dtype: DType) -> Expr:
    """Cast a result. The n in `0.0 if n < 0 else n` stays whole: as a float it might round."""
    if dtype is DType.int64 and formula.dtype.is_floating_point:
        if formula.op == "where":
            condition, a, b = formula.args
            return expr("where", dtype, condition, _stored(a, dtype), _stored(b, dtype))
        if formula.op == "cast" and formula.args[0].dtype is dtype:
            return formula.args[0]
    return cast(formula, dtype)


def _is_library(file: str) -> bool:
    return file.startswith(LIBRARIES) or "site-packages" in Path(file).parts


def _start_of(operator: Operator) -> tuple[str, int | None]:
    code = inspect.unwrap(operator).__code__
    return code.co_filename, code.co_firstlineno


def _refusal(operator: Operator, place: tuple[str, int | None], reason: str) -> CannotCompile:
    fault = f"{operator.__name__} cannot become a kernel ({Path(place[0]).name}, line {place[1]})"
    allowed = "arithmetic, comparisons, `if`, the given primitives and your own helpers"
    return CannotCompile(f"{fault}: {reason}. Use {allowed}, with no `try`, `raise` or `while`.")


def _call(function: FunctionType, *args: Any, **keywords: Any) -> Any:
    """Run a function on symbols. They raise nothing, so an `except` would silently be left out."""
    if function.__code__.co_exceptiontable:
        lines, first = inspect.getsourcelines(function.__code__)
        for number, line in enumerate(lines, first):
            if line.lstrip().startswith("try:"):
                place = (function.__code__.co_filename, number, None, line)
                raise SyntaxError("a kernel raises no exceptions, so it cannot catch one", place)
    return _every_branch(rebind(function, _symbolic), *args, **keywords)


def _every_branch(function: Operator, *args: Any, **keywords: Any) -> Any:
    try:
        return function(*args, **keywords)
    except Undecided as undecided:
        (condition,) = undecided.args
        if len(outcomes) >= MOST_BRANCHES:
            endless = ValueError("it keeps branching on its input")
            raise endless.with_traceback(undecided.__traceback__) from None
    results = []
    for outcome in True, False:
        outcomes[condition.formula] = outcome
        try:
            results.append(_every_branch(function, *args, **keywords))
        finally:
            del outcomes[condition.formula]
    return condition.choose(*results)


def _primitive(op: str, *symbols: Symbol) -> Symbol:
    return symbols[0].apply(op, *symbols)


def _log(x: Symbol, base: Symbol | None = None) -> Symbol:
    return _primitive("log", x) if base is None else _log(x) / _log(base)


_SYMBOLIC: dict[Any, Operator] = {
    **{getattr(primitives, op): partial(_primitive, op) for op in (*FUNCTIONS, "divide")},
    **{getattr(math, op): partial(_primitive, op) for op in FUNCTIONS if op != "power"},
    math.log: _log,
    math.pow: pow,
    math.fabs: abs,
    math.isnan: lambda x: x != x,
    math.isinf: lambda x: abs(x) == math.inf,
    math.isfinite: lambda x: abs(x) < math.inf,
    float: lambda x: x.to(x.real),
    int: lambda x: x.to(DType.int64),
}


class _SymbolicModule:
    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return _symbolic(getattr(self._module, name))


def _symbolic(value: Any) -> Any:
    """Return the version of a function or module that works on symbols."""
    if isinstance(value, FunctionType | BuiltinFunctionType | type) and value in _SYMBOLIC:
        return on_symbols(value, _SYMBOLIC[value])
    if isinstance(value, FunctionType):
        return lambda *args, **keywords: _call(value, *args, **keywords)
    return _SymbolicModule(value) if isinstance(value, ModuleType) else value
