import cmath
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing.operators import expect_operator, forbid
from module0_operators import derivatives
from module0_operators.given.tracing import check_compiles


def slope_of(function):
    """For a tiny h, f(x + ih) is f(x) + ih f'(x): a finite difference that loses no digits."""
    return lambda x: function(complex(x, 1e-100)).imag / 1e-100


SLOPES = {
    "exp_slope": slope_of(cmath.exp),
    "log_slope": slope_of(cmath.log),
    "sqrt_slope": slope_of(cmath.sqrt),
    "relu_slope": slope_of(lambda z: z if z.real > 0 else 0j),
    "tanh_slope": slope_of(cmath.tanh),
    "sigmoid_slope": slope_of(lambda z: 1 / (1 + cmath.exp(-z))),
    "softplus_slope": slope_of(lambda z: cmath.log(1 + cmath.exp(z))),
}
POSITIVE_ONLY = ("log_slope", "sqrt_slope")

# The slopes far to the left and far to the right.
LIMITS = {
    "relu_slope": (0.0, 1.0),
    "tanh_slope": (0.0, 0.0),
    "sigmoid_slope": (0.0, 0.0),
    "softplus_slope": (0.0, 1.0),
}


def check(name, x, oracle=None):
    if oracle is None and name in POSITIVE_ONLY and x < 1e-30:
        return
    unit = 1.0 if name in LIMITS else 0.0
    expect_operator(getattr(derivatives, name), oracle or SLOPES[name], [x], unit=unit)


def test_the_rules_are_kept():
    forbid(derivatives, "numpy", "torch", "scipy")


@pytest.mark.parametrize("name", SLOPES)
def test_everyday_numbers(name):
    for x in 1.0, 0.0, -1.0, 0.5, 4.0, -3.0, 9.0, -9.0, 1e-9, -1e-9, 1e-25:
        check(name, x)


@given(st.floats(-4, 4) | st.floats(-80, 80))
def test_any_number(x):
    for name in SLOPES:
        check(name, x)


@pytest.mark.parametrize("name", LIMITS)
def test_far_from_zero_nothing_overflows(name):
    for size in 1000.0, 400.0, 100.0, 50.0, 1e30:
        check(name, -size, lambda x: LIMITS[name][0])
        check(name, size, lambda x: LIMITS[name][1])


@pytest.mark.parametrize("name", POSITIVE_ONLY)
def test_from_zero_to_infinity(name):
    check(name, 0.0, lambda x: math.inf)
    check(name, 1e30)
    check(name, math.inf, lambda x: 0.0)


def test_the_square_root_has_no_slope_below_zero():
    check("sqrt_slope", -4.0, lambda x: math.nan)


@pytest.mark.parametrize("name", [name for name in SLOPES if name != "relu_slope"])
def test_nan_gives_nan(name):
    check(name, math.nan, lambda x: math.nan)


@pytest.mark.parametrize("name", SLOPES)
def test_it_can_become_a_kernel(name):
    check_compiles(getattr(derivatives, name), 1)
