import math

import numpy as np
import pytest
from hypothesis import given

from bowdrill.testing.operators import expect_operator, forbid, numbers
from module0_operators import stable_functions
from module0_operators.given.tracing import check_compiles


def true_softplus(x):
    return x if math.isnan(x) else float(np.logaddexp(0.0, x))


ORACLES = {"sigmoid": lambda x: math.exp(-true_softplus(-x)), "softplus": true_softplus}
each_function = pytest.mark.parametrize("name", ORACLES)


def check(name, *sizes):
    for size in sizes:
        for x in size, -size:
            expect_operator(getattr(stable_functions, name), ORACLES[name], [x])


def test_the_rules_are_kept():
    forbid(stable_functions, "numpy", "torch", "scipy")


@each_function
def test_everyday_numbers(name):
    check(name, 0.0, 1.0, 0.25, 3.0, 1e-9)


@each_function
def test_tiny_results_keep_their_digits(name):
    check(name, 12.0, 18.0, 25.0, 40.0, 50.0, 80.0)


@each_function
def test_where_exp_overflows(name):
    check(name, 710.0, 720.0, 1000.0, 1e30, 1e308, 89.0, 95.0, 200.0, 600.0)


@each_function
def test_infinities_and_nan(name):
    check(name, math.inf, math.nan)


@given(numbers)
def test_any_number(x):
    for name in ORACLES:
        check(name, x)


@each_function
def test_it_can_become_a_kernel(name):
    check_compiles(getattr(stable_functions, name), 1)
