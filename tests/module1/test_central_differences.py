import math
from unittest.mock import Mock

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from module1_autodiff import central_differences
from module1_autodiff.central_differences import gradient, slope

numbers = st.floats(-4, 4)
steps = st.floats(0.01, 2)


def test_the_rules_are_kept():
    forbid(central_differences, "numpy", "torch", "scipy")


@given(numbers, steps)
@example(0.0, 1.0)  # where looking only one way gives 1
@example(3.0, 0.5)
def test_the_slope_of_x_squared_is_exact_for_any_step(x, step):
    expect(slope(lambda x: x * x, x, step), 2 * x)


@given(numbers, steps)
@example(1.0, 0.5)
def test_the_slope_of_x_cubed_is_out_by_the_step_squared(x, step):
    expect(slope(lambda x: x**3, x, step=step), 3 * x * x + step * step)


@pytest.mark.parametrize("x", [0.0, 1.0, -2.5, 2])
def test_the_default_step_gives_many_digits(x):
    expect(slope(math.sin, x), math.cos(x), "the slope of sin")
    expect(gradient(math.exp, [x]), [math.exp(x)], "the gradient of exp")


@given(st.lists(numbers, max_size=4), steps)
@example([], 1.0)
@example([1.0, 1.0], 0.5)
@example([0.1, 2, -3.0], 1.0)
def test_the_gradient_moves_one_input_at_a_time(point, step):
    def weighted_sum(*inputs):
        return sum(n * x for n, x in enumerate(inputs, 1))

    rates = range(1, len(point) + 1)
    expected = [3 * n * weighted_sum(*point) ** 2 + n**3 * step**2 for n in rates]
    given_point = list(point)
    actual = gradient(lambda *inputs: weighted_sum(*inputs) ** 3, given_point, step)
    expect(actual, expected, "the gradient of (a + 2b + 3c + ...) ** 3", atol=1e-8)
    expect(given_point, point, "the point must not change", rtol=0, atol=0)


def test_the_point_may_be_a_tuple():
    expect(gradient(lambda x, y: x * y, (2.0, 3.0)), [3.0, 2.0])


def test_each_slope_costs_two_calls():
    function = Mock(return_value=1.0)
    slope(function, 1.0)
    expect(function.call_count, 2, "the number of calls for one slope")
    function.reset_mock()
    gradient(function, [1.0, 2.0, 3.0])
    expect(function.call_count, 6, "the number of calls for three inputs")
