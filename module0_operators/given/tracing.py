"""Turn an ordinary Python operator into a formula, by running it on symbols.

Your `every_branch` makes one formula of an operator that branches. The checks that come before that
task follow only one path at a time.

>>> formula = trace(lambda x: x if x > 0 else 0.0, (DType.float32,), DType.float32)
>>> formula.op, evaluate(formula, [-2.0])
('where', 0.0)
"""

import cmath
import inspect
import itertools
import math
import random
import sys
import sysconfig
import traceback
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from module0_operators.given import half, primitives
from module0_operators.given.dtypes import DType, widest
from module0_operators.given.expression import FUNCTIONS, Expr, cast, evaluate, expr, substitute
from module0_operators.given.rebind import rebind, rebind_module
from module0_operators.given.symbol import Symbol, Undecided, on_symbols, outcomes

Operator = Callable[..., Any]
Explore = Callable[[Callable[[], Any]], Any]  # Runs a function on symbols, despite its branches.
Decisions = list[tuple[Expr, bool]]

PROBES = (0.0, 0.75, -1.5, 3.0, 1000.0, -1000.0, math.inf, math.nan)
RANDOM_PATHS = 24  # Are tried as well, for the branches that no probe takes.
LIBRARIES = (str(Path(__file__).parent), *map(sysconfig.get_path, ("stdlib", "purelib")))

_explore: ContextVar[Explore] = ContextVar("explore")


class CannotCompile(TypeError):
    """An operator does something that a kernel cannot."""


@cache
def trace(operator: Operator, inputs: tuple[DType, ...], result: DType) -> Expr:
    """Return the formula of an operator whose inputs and result have these dtypes."""
    from module0_operators.branches import every_branch  # Earlier tasks do not depend on it.

    return _traced(operator, inputs, result, every_branch)


def _traced(operator: Operator, inputs: tuple[DType, ...], result: DType, explore: Explore) -> Expr:
    result, inputs = DType(result), tuple(map(DType, inputs))
    dtype = widest(*(each.arithmetic for each in (result, *inputs)))
    real = dtype if dtype.is_floating_point else DType.float64
    anchor = Symbol(expr("input", real, value=0), real)
    loaded = [expr("input", kind, value=n) for n, kind in enumerate(inputs)]
    symbols = [Symbol(_widened(step), real) for step in loaded]
    symbols = [s.to(real) if s.formula.dtype.is_floating_point else s for s in symbols]
    token = _explore.set(explore)
    try:
        formula = _stored(anchor.lift(_symbolic(operator)(*symbols)), result.arithmetic)
        for step in loaded:
            if step.dtype is result and formula is _widened(step):
                return step  # A plain copy need not convert.
        return _narrowed(formula, result)
    except NotImplementedError:
        raise
    except SyntaxError as error:
        raise _refusal(operator, (str(error.filename), error.lineno), error.msg) from error
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [f for f in frames if not _is_library(f.filename)]
        place = (own[-1].filename, own[-1].lineno) if own else _start_of(operator)
        raise _refusal(operator, place, _reason(error)) from error
    finally:
        _explore.reset(token)


def _one_path(
    operator: Operator, dtype: DType, inputs: int, decide: Callable[[Expr], bool]
) -> tuple[Expr, Decisions]:
    """Return the formula of the path that `decide` chooses, and the decisions that it made."""
    decisions: Decisions = []

    def follow(run: Callable[[], Any]) -> Any:
        before = len(outcomes)
        try:
            while True:
                try:
                    return run()
                except Undecided as question:
                    condition = question.condition.formula
                    outcomes[condition] = decide(condition)
                    decisions.append((condition, outcomes[condition]))
        finally:
            while len(outcomes) > before:
                outcomes.popitem()

    return _traced(operator, (dtype,) * inputs, dtype, follow), decisions


@cache
def _known_paths(operator: Operator, dtype: DType, inputs: int) -> list[tuple[Expr, Decisions]]:
    return []


def in_a_kernel(operator: Operator, dtype: DType, values: Sequence[float]) -> float:
    """Return what an operator gives for some values, once it is compiled for their dtype."""

    def holds(condition: Expr) -> bool:
        return evaluate(condition, values) != 0

    paths = _known_paths(operator, dtype, len(values))
    for formula, decisions in paths:
        if all(holds(condition) == outcome for condition, outcome in decisions):
            return evaluate(formula, values)
    paths.append(_one_path(operator, dtype, len(values), holds))
    return evaluate(paths[-1][0], values)


def check_compiles(operator: Operator, inputs: int) -> None:
    """Raise CannotCompile unless the operator's formula gives what the operator itself does.

    They differ if it keeps state, or if its result is a complex number.
    """
    coin = random.Random(0)
    for odds in 0.0, 1.0, *[0.5] * RANDOM_PATHS:
        _one_path(operator, DType.float64, inputs, partial(_toss, coin, odds))
    for probe in itertools.islice(itertools.product(PROBES, repeat=inputs), 600):
        try:
            wanted = operator(*probe)
        except (ArithmeticError, ValueError):
            continue
        got = in_a_kernel(operator, DType.float64, probe)
        if not (cmath.isclose(got, wanted, abs_tol=1e-12) or got != got and wanted != wanted):
            reason = f"at {probe} it returns {wanted} in Python, but would return {got} in a kernel"
            raise _refusal(operator, _start_of(operator), reason)


def _toss(coin: random.Random, odds: float, condition: Expr) -> bool:
    return coin.random() < odds


def _widened(step: Expr) -> Expr:
    """Return the value of a stored number, in the dtype in which it is computed."""
    if step.dtype.is_half:
        decode = trace(half.DECODERS[step.dtype], (DType.int64,), DType.float32)
        return substitute(decode, [expr("cast", DType.int64, step)])
    return cast(step, step.dtype.arithmetic)


def _narrowed(formula: Expr, dtype: DType) -> Expr:
    if dtype.is_half:
        encode = trace(half.ENCODERS[dtype], (DType.float32,), DType.int64)
        formula = substitute(encode, [formula])
    return expr("cast", dtype, formula) if dtype.is_narrow else formula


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
    is_the_tracer = Path(file).match("module0_operators/branches.py")
    return is_the_tracer or file.startswith(LIBRARIES) or "site-packages" in Path(file).parts


def _start_of(operator: Operator) -> tuple[str, int | None]:
    code = inspect.unwrap(operator).__code__
    return code.co_filename, code.co_firstlineno


def _reason(error: Exception) -> str:
    if isinstance(error, AssertionError):
        return "a kernel raises no exceptions, so it cannot `assert` anything about its input"
    if isinstance(error, TypeError) and "Symbol" in str(error):
        said = str(error).replace("Symbol", "traced number")
        return f"this line needs something that a kernel lacks, or finds it in an object ({said})"
    return str(error).replace("Symbol", "traced number")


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
    return _explore.get()(partial(rebind(function, _symbolic), *args, **keywords))


def _primitive(op: str, *symbols: Symbol) -> Symbol:
    return symbols[0].apply(op, *symbols)


def _reinterpreted(op: str, given: DType, result: DType, x: Symbol) -> Symbol:
    return Symbol(expr(op, result, cast(x.formula, given)), x.real)


def _log(x: Symbol, base: Symbol | None = None) -> Symbol:
    return _primitive("log", x) if base is None else _log(x) / _log(base)


_SYMBOLIC: dict[Any, Operator] = {
    **{getattr(primitives, op): partial(_primitive, op) for op in (*FUNCTIONS, "divide")},
    **{getattr(math, op): partial(_primitive, op) for op in FUNCTIONS if op != "power"},
    half.bits_of: partial(_reinterpreted, "bits_of", DType.float32, DType.int64),
    half.with_bits: partial(_reinterpreted, "with_bits", DType.int64, DType.float32),
    math.log: _log,
    math.pow: pow,
    math.fabs: abs,
    math.isnan: lambda x: x != x,
    math.isinf: lambda x: abs(x) == math.inf,
    math.isfinite: lambda x: abs(x) < math.inf,
}


class _NumberType:
    """Stands in for `float` or `int`, which convert a number, but are also named as types."""

    def __init__(self, kind: type, convert: Operator) -> None:
        self.kind, self.convert = kind, on_symbols(kind, convert)

    def __call__(self, *args: Any) -> Any:
        return self.convert(*args)

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, self.kind)

    def __or__(self, other: Any) -> tuple[Any, ...]:
        return self, other

    __ror__ = __or__


def _isinstance(value: Any, kinds: Any) -> bool:
    """A symbol is of the type that its number will have."""
    if isinstance(value, Symbol):
        value = {DType.bool: False, DType.int64: 0}.get(value.formula.dtype, 0.0)
    return isinstance(value, kinds)


def _do_nothing(*args: Any, **keywords: Any) -> None:
    """Stands in for `print` and `breakpoint`: a formula has no values to show."""


_BUILT_IN: dict[Any, Operator] = {
    float: _NumberType(float, lambda x: x.to(x.real)),
    int: _NumberType(int, lambda x: x.to(DType.int64)),
    isinstance: _isinstance,
    print: _do_nothing,
    breakpoint: _do_nothing,
}


_CACHED = type(cache(_do_nothing))


def _symbolic(value: Any) -> Any:
    """Return the version that works on symbols of a function, or of whatever holds functions."""
    match value:
        case FunctionType() | BuiltinFunctionType() if value in _SYMBOLIC:
            return on_symbols(value, _SYMBOLIC[value])
        case BuiltinFunctionType() | type():
            return _BUILT_IN.get(value, value)
        case FunctionType() if not _is_pythons_own(value):
            return lambda *args, **keywords: _call(value, *args, **keywords)
        case ModuleType():
            return rebind_module(value, _symbolic)
        case partial():
            keywords = _symbolic(value.keywords)
            return partial(_symbolic(value.func), *_symbolic(value.args), **keywords)
        case _ if type(value) is _CACHED:
            return _symbolic(value.__wrapped__)
        case _ if type(value) in (tuple, list) and any(map(callable, value)):
            return type(value)(map(_symbolic, value))
        case dict() if any(map(callable, value.values())):
            return {key: _symbolic(item) for key, item in value.items()}
    return value


def _is_pythons_own(function: FunctionType) -> bool:
    return function.__globals__.get("__name__", "").partition(".")[0] in sys.stdlib_module_names
