"""An operator written down as a formula, which a back end can turn into a kernel."""

import operator
import textwrap
from collections.abc import Callable, Iterable, Sequence
from ctypes import c_float
from dataclasses import dataclass
from functools import cache
from typing import Any

from module0_operators.given import half, primitives
from module0_operators.given.dtypes import DType


@dataclass(frozen=True, eq=False, slots=True)
class Expr:
    """One step of a formula. Equal formulas are the same object, so make them with `expr`.

    `op` is "input" (`value` is its number), "constant" (`value` is its text, such as "0.5" or
    "-inf"), "cast", or a key of `MEANINGS`. Casts are explicit: the arguments of a step share one
    dtype, except for the condition of a "where". Only an input and a last cast can be narrow, and
    there a half type stands for its bits.
    """

    op: str
    dtype: DType
    args: tuple["Expr", ...]
    value: Any


FUNCTIONS = (
    *("exp", "log", "log1p", "log2", "log10", "sqrt", "power"),
    *("tanh", "erf", "sin", "cos", "floor", "fmod"),
)
OPERATORS = ("add", "sub", "mul", "neg", "abs", "lt", "le", "eq", "ne", "xor", "lshift", "rshift")
MEANINGS: dict[str, Callable[..., Any]] = {
    **{name: getattr(primitives, name) for name in (*FUNCTIONS, "divide")},
    **{name: getattr(operator, name) for name in OPERATORS},
    "and": operator.and_,
    "or": operator.or_,
    "floordiv": lambda a, b: a // b if b else 0,  # For integers only, and rounded down.
    "where": lambda condition, a, b: a if condition else b,
    "cast": lambda x: x,
    "bits_of": half.bits_of,
    "with_bits": half.with_bits,
}


@cache
def _interned(op: str, dtype: DType, args: tuple[Expr, ...], value: Any) -> Expr:
    return Expr(op, dtype, args, value)


def expr(op: str, dtype: DType, *args: Expr, value: Any = None) -> Expr:
    return _interned(op, dtype, args, value)


def rounded(number: float, dtype: DType) -> Any:
    """Return the value that a number has once it is stored as `dtype`. An integer wraps round."""
    if dtype == DType.float32:
        return c_float(number).value
    if dtype == DType.float64:
        return float(number)
    if dtype == DType.bool:
        return bool(number)
    whole = int(number) if isinstance(number, int) or abs(number) < 2**63 else -(2**63)
    storage = DType(dtype).storage
    count = 1 << 8 * storage.itemsize
    lowest = 0 if storage.kind == "u" else -count // 2
    return (whole - lowest) % count + lowest


def constant(number: float, dtype: DType) -> Expr:
    return expr("constant", dtype, value=repr(rounded(number, dtype) * 1))


def value_of(step: Expr) -> float:
    """Return the number that a "constant" step stands for."""
    return float(step.value) if step.dtype.is_floating_point else int(step.value)


def cast(step: Expr, dtype: DType) -> Expr:
    if step.dtype is dtype:
        return step
    return constant(value_of(step), dtype) if step.op == "constant" else expr("cast", dtype, step)


def steps(formulas: Iterable[Expr]) -> list[Expr]:
    """Return every step of these formulas once, each after its arguments."""
    done: dict[Expr, None] = {}
    stack = list(formulas)[::-1]
    while stack:
        waiting = [arg for arg in stack[-1].args if arg not in done]
        if waiting:
            stack += reversed(waiting)
        else:
            done[stack.pop()] = None
    return list(done)


def spelt(formula: Expr) -> str:
    """Return a formula as a person would read it, such as "add(x0, 1.0)". Casts are left out."""
    texts: dict[Expr, str] = {}
    for step in steps([formula]):
        arguments = ", ".join(texts[arg] for arg in step.args)
        plain = {"input": f"x{step.value}", "constant": str(step.value), "cast": arguments}
        texts[step] = textwrap.shorten(plain.get(step.op, f"{step.op}({arguments})"), 300)
    return texts[formula]


def inputs_of(formula: Expr) -> list[int]:
    """Return the numbers of the inputs that a formula really reads, in order of first use."""
    return [step.value for step in steps([formula]) if step.op == "input"]


def substitute(formula: Expr, inputs: Sequence[Expr] | dict[int, Expr]) -> Expr:
    """Return the formula with `inputs[n]` wherever it had input number n."""
    new: dict[Expr, Expr] = {}
    for step in steps([formula]):
        if step.op == "input":
            new[step] = inputs[step.value]
        else:
            args = [new[arg] for arg in step.args]
            new[step] = expr(step.op, step.dtype, *args, value=step.value)
    return new[formula]


def evaluate(formula: Expr, inputs: Sequence[float]) -> float:
    """Work a formula out as a kernel would, rounding each step to its dtype."""
    values: dict[Expr, float] = {}
    for step in steps([formula]):
        if step.op == "input":
            value = inputs[step.value]
        elif step.op == "constant":
            value = value_of(step)
        else:
            value = MEANINGS[step.op](*(values[arg] for arg in step.args))
        values[step] = rounded(value, step.dtype)
    return values[formula]
