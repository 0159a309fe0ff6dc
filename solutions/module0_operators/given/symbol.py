"""A stand-in for a number, which writes down what is done to it instead of computing."""

from collections.abc import Callable
from typing import Any

from module0_operators.given.dtypes import DType, widest
from module0_operators.given.expression import Expr, cast, constant, expr, spelt

COMPARISONS = ("lt", "le", "eq", "ne")
ON_INTEGERS = ("add", "sub", "mul", "neg", "abs", "floordiv", "lshift", "rshift")
# The narrowest dtype in which each step can be done. Any other step is done on fractions.
NARROWEST = dict.fromkeys(("and", "or", "xor", *COMPARISONS), DType.bool)
NARROWEST |= dict.fromkeys(ON_INTEGERS, DType.int64)

# The outcome chosen for each condition, on the path through an operator that is being followed.
outcomes: dict[Expr, bool] = {}
MOST_BRANCHES = 24  # On one path.


class Undecided(BaseException):
    """The operator has branched on a condition for which no outcome is chosen yet."""

    def __init__(self, condition: "Symbol") -> None:
        super().__init__(condition)
        self.condition = condition


def _method(op: str, flip: bool = False) -> Any:
    if flip:
        return lambda self, other: self.apply(op, other, self)
    return lambda self, *others: self.apply(op, self, *others)


def _both_ways(op: str) -> tuple[Any, Any]:
    return _method(op), _method(op, flip=True)


class Symbol:
    """A formula with a number's operators. `real` is the dtype of all its fractional steps."""

    __array_ufunc__ = None  # NumPy cannot be traced, so let it fail at once.

    def __init__(self, formula: Expr, real: DType) -> None:
        self.formula, self.real = formula, real

    def __repr__(self) -> str:
        return spelt(self.formula)

    def lift(self, value: Any) -> Expr:
        """Return the formula of a symbol or of a plain number."""
        if isinstance(value, Symbol):
            return value.formula
        for kind, dtype in (bool, DType.bool), (int, DType.int64), (float, self.real):
            if isinstance(value, kind):
                return constant(value, dtype)
        raise TypeError(f"every path must give a number, and one gives {value!r}")

    def apply(self, op: str, *values: Any) -> "Symbol":
        formulas = [self.lift(value) for value in values]
        dtype = widest(NARROWEST.get(op, self.real), *(formula.dtype for formula in formulas))
        result = DType.bool if op in COMPARISONS else dtype
        return Symbol(expr(op, result, *(cast(formula, dtype) for formula in formulas)), self.real)

    def to(self, dtype: DType) -> "Symbol":
        return Symbol(cast(self.formula, dtype), self.real)

    def choose(self, a: Any, b: Any) -> "Symbol":
        """Return `a` where this condition holds, and `b` elsewhere."""
        dtype = widest(self.lift(a).dtype, self.lift(b).dtype)
        a, b = cast(self.lift(a), dtype), cast(self.lift(b), dtype)
        return Symbol(a if a is b else expr("where", dtype, self.formula, a, b), self.real)

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("sub")
    __mul__, __rmul__ = _both_ways("mul")
    __and__, __rand__ = _both_ways("and")
    __or__, __ror__ = _both_ways("or")
    __xor__, __rxor__ = _both_ways("xor")
    __truediv__, __rtruediv__ = _both_ways("divide")
    __lt__, __gt__ = _both_ways("lt")
    __le__, __ge__ = _both_ways("le")
    __eq__, __ne__, __neg__, __abs__ = map(_method, ("eq", "ne", "neg", "abs"))
    __lshift__, __rshift__ = _method("lshift"), _method("rshift")
    __rpow__ = _method("power", flip=True)

    def __format__(self, spec: str) -> str:
        return "a traced number"  # So that a `print` left in an operator does no harm.

    def __pos__(self) -> "Symbol":
        return self

    def __divmod__(self, other: Any) -> tuple["Symbol", "Symbol"]:
        other = Symbol(self.lift(other), self.real)
        if widest(self.formula.dtype, other.formula.dtype).is_floating_point:
            return _divide_floats(self, other)
        quotient = self.apply("floordiv", self, other)
        return quotient, self - quotient * other

    def __floordiv__(self, other: Any) -> "Symbol":
        return divmod(self, other)[0]

    def __mod__(self, other: Any) -> "Symbol":
        return divmod(self, other)[1]

    def __rfloordiv__(self, other: Any) -> "Symbol":
        return Symbol(self.lift(other), self.real) // self

    def __rmod__(self, other: Any) -> "Symbol":
        return Symbol(self.lift(other), self.real) % self

    def __pow__(self, exponent: Any) -> "Symbol":
        if isinstance(exponent, int | float) and exponent in (1, 2, 3, 4):
            return self if exponent == 1 else self * self ** (exponent - 1)
        return self.apply("power", self, exponent)

    def __bool__(self) -> bool:
        condition = self.to(DType.bool)
        match condition.formula:
            case Expr("ne", args=(a, b)) if a is b and not a.dtype.is_floating_point:
                return False  # An integer is never NaN, so that branch must not make it a float.
        if condition.formula in outcomes:
            return outcomes[condition.formula]
        if len(outcomes) >= MOST_BRANCHES:
            raise ValueError("it keeps branching on its input")
        raise Undecided(condition)


def variables(count: int) -> list[Symbol]:
    """Return symbols for so many inputs, which are 64-bit floats."""
    return [Symbol(expr("input", DType.float64, value=n), DType.float64) for n in range(count)]


def _divide_floats(a: Symbol, b: Symbol) -> tuple[Symbol, Symbol]:
    """Return Python's `a // b` and `a % b`, which both start from the exact remainder.

    The floor of `a / b` will not do: 0.1 goes into 1.0 only 9 times, but `1.0 / 0.1` rounds to 10.
    """
    rest, ratio = a.apply("fmod", a, b), a / b
    overshot = (rest != 0) & ((rest < 0) != (b < 0))  # fmod rounds towards 0, and Python down.
    nearly_whole = (a - rest) / b - overshot
    low = a.apply("floor", nearly_whole)
    quotient = low + (nearly_whole - low > 0.5)
    remainder = overshot.choose(rest + b, rest)
    return (
        (quotient == 0).choose(ratio * 0.0, quotient),  # Each zero has a sign.
        (rest == 0).choose((b < 0).choose(-0.0, 0.0), remainder),
    )


def on_symbols(plain: Callable[..., Any], symbolic: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that calls `symbolic` if an argument is a symbol, and otherwise `plain`."""

    def function(*args: Any) -> Any:
        symbol = next((arg for arg in args if isinstance(arg, Symbol)), None)
        if symbol is None:
            return plain(*args)
        return symbolic(*(Symbol(symbol.lift(arg), symbol.real) for arg in args))

    return function
