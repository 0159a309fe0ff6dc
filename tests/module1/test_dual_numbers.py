import math
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.formulas import FORMULAS, as_function, inputs, value_and_slopes
from bowdrill.testing.operators import forbid
from module1_autodiff import dual_numbers
from module1_autodiff.dual_numbers import Dual, gradient
from module1_autodiff.rules import Rule


def expect_dual(actual, data, slope):
    assert isinstance(actual, Dual), f"the result must be a Dual, not {actual!r}"
    expect(actual.data, data, "the result's data", rtol=1e-9)
    expect(actual.slope, slope, "the result's slope", rtol=1e-9)


def test_the_rules_are_kept():
    forbid(dual_numbers, "numpy", "torch", "module1_autodiff.central_differences")


@pytest.mark.parametrize("formula", FORMULAS)
def test_x_is_2_with_slope_10_and_y_is_3_with_slope_100(formula):
    value, (along_x, along_y) = value_and_slopes(formula, 2.0, 3.0)
    result = as_function(formula)(Dual(2.0, 10.0), Dual(3.0, 100.0))
    expect_dual(result, value, 10 * along_x + 100 * along_y)


def test_a_new_rule_with_three_operands():
    """Its backward is not its forward's derivative, so the slope can only come from the rule."""
    rule = Rule(lambda a, b, c: a - b * c, lambda grad, a, b, c: (grad * c, grad * a, grad * b))
    expect_dual(Dual.apply(rule, Dual(2.0, 1.0), Dual(3.0, 10.0), Dual(5.0, 100.0)), -13.0, 325.0)
    expect_dual(Dual.apply(rule, 2.0, 3, Dual(5.0, 100.0)), -13.0, 300.0)


def test_a_constant_adds_nothing_to_the_slope():
    rule = Rule(lambda a, b: a + math.sqrt(b), lambda grad, a, b: (grad, grad * math.inf))
    expect_dual(Dual.apply(rule, Dual(2.0, 3.0), 0.0), 2.0, 3.0)


@given(st.sampled_from(FORMULAS), inputs, inputs)
def test_the_gradient_of_a_formula(formula, x, y):
    expect(gradient(as_function(formula), [x, y]), value_and_slopes(formula, x, y)[1], rtol=1e-9)


@pytest.mark.parametrize("point", [[2.0], [3.0, 3.0], (2.0, 3.0, 5.0, 7.0)])
def test_the_gradient_of_a_product_takes_one_run_for_each_input(point):
    function, before = Mock(side_effect=lambda *duals: math.prod(duals)), list(point)
    expect(gradient(function, point), [math.prod(before) / x for x in before])
    assert function.call_count <= len(point), f"the function was run {function.call_count} times"
    expect(list(point), before, "the point must not change")
