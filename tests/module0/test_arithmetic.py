import itertools
import math
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import (
    SPECIAL,
    expect_integer_operator,
    expect_operator,
    forbid,
    numbers,
)
from module0_operators import arithmetic
from module0_operators.given.tracing import check_compiles

# Each operator's number of inputs, and what it must agree with.
OPERATORS = {
    "add": (2, operator.add),
    "sub": (2, operator.sub),
    "mul": (2, operator.mul),
    "less": (2, operator.lt),
    "where": (3, lambda condition, a, b: (b, a)[condition != 0]),
    "maximum": (2, np.maximum),
    "minimum": (2, np.minimum),
    "relu": (1, lambda x: np.maximum(x, 0)),
}


def check(name, values):
    count, oracle = OPERATORS[name]
    expect_operator(getattr(arithmetic, name), oracle, values[:count], exact=True)


def test_the_rules_are_kept():
    forbid(arithmetic, "numpy", "torch")


@pytest.mark.parametrize("name", OPERATORS)
def test_ties_infinities_and_nan(name):
    count, _ = OPERATORS[name]
    conditions = [(1.0, 0.0, -2.0, 0.25)] if name == "where" else []
    for values in itertools.product(*conditions, *[SPECIAL] * (count - len(conditions))):
        check(name, values)


@given(numbers, numbers, numbers)
def test_any_numbers(a, b, c):
    for name in OPERATORS:
        check(name, (a, b, c))


def test_less_gives_true_or_false():
    for a, b in (1.0, 2.0), (2.0, 1.0), (2.0, 2.0), (math.nan, 1.0):
        expect(type(arithmetic.less(a, b)).__name__, "bool", f"the type of less({a}, {b})")


@pytest.mark.parametrize("name", ["add", "sub", "mul"])
def test_integers_give_an_integer(name):
    expect(type(getattr(arithmetic, name)(2, 3)).__name__, "int", f"the type of {name}(2, 3)")


@given(st.integers(2**53, 2**60) | st.integers(-(2**60), 9), st.integers(-7, 7))
def test_large_integers_stay_exact(a, b):
    for name, (count, oracle) in OPERATORS.items():
        values = {"where": (b, a, a + 1), "mul": (a, b)}.get(name, (a, a + b)[:count])
        expect_integer_operator(getattr(arithmetic, name), values, int(oracle(*values)))


@pytest.mark.parametrize("name", OPERATORS)
def test_it_can_become_a_kernel(name):
    check_compiles(getattr(arithmetic, name), OPERATORS[name][0])
