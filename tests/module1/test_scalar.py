import pytest
from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.formulas import FORMULAS, as_function, inputs, value_and_slopes
from bowdrill.testing.operators import forbid
from module1_autodiff import scalar
from module1_autodiff.rules import MUL, Rule
from module1_autodiff.scalar import Scalar, ScalarParameter


def check(formula, x, y, gradient):
    value, slopes = value_and_slopes(formula, x, y)
    leaves = Scalar(x), Scalar(y)
    result = as_function(formula)(*leaves)
    assert isinstance(result, Scalar), f"the result must be a Scalar, not {result!r}"
    expect(result.data, value, f"the value at x = {x}, y = {y}", rtol=1e-9)
    result.backward(gradient)
    why = f"x.grad and y.grad after backward({gradient}), at x = {x}, y = {y}"
    expect([leaf.grad for leaf in leaves], [gradient * slope for slope in slopes], why, rtol=1e-9)
    expect([leaf.data for leaf in leaves], [x, y], "the data of x and y must not change")


def test_the_rules_are_kept():
    forbid(scalar, "numpy", "torch", "module1_autodiff.central_differences")


def test_a_leaf_adds_up_what_it_receives():
    x = Scalar(3.0)
    for grad, expected in (0.0, 0.0), (2.0, 2.0), (-0.5, 1.5):
        expect(x.accumulate(grad), (), "what `accumulate` returns")
        expect(x.grad, expected, f"`grad`, once it has received {grad} as well")


def test_an_operation_adds_one_node_with_an_input_for_each_operand():
    """The rule's backward is not its forward's derivative, so it cannot be guessed."""
    rule = Rule(lambda a, b, c: a - b * c, lambda grad, a, b, c: (grad * c, grad * a, grad * b))
    a, c = Scalar(2.0), ScalarParameter(5.0)
    result = Scalar.apply(rule, a, 3, c)
    assert isinstance(result, Scalar), f"the result must be a Scalar, not {result!r}"
    expect(result.data, -13.0, "a - b * c, for the operands 2, 3 and 5")
    node = result.edge.node
    assert list(node.inputs) == [a.edge, None, c.edge], (
        f"for a Scalar, a number and a Scalar the inputs are edge, None, edge, not {node.inputs}"
    )
    gradients = node.backward(10.0)
    expect([gradients[0], gradients[2]], [50.0, 30.0], "the node must give its rule's gradients")
    expect([a.grad, c.grad], [None, None], "only `backward` gives a leaf a gradient")


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula(formula):
    check(formula, 2.0, 3.0, 1.0)


@given(st.sampled_from(FORMULAS), inputs, inputs, st.floats(-3, 3))
def test_a_formula_anywhere_with_any_incoming_gradient(formula, x, y, gradient):
    check(formula, x, y, gradient)


def test_backward_on_a_leaf():
    x = Scalar(3.0)
    x.backward()
    x.backward(10.0)
    expect(x.grad, 11.0, "x.grad after x.backward() and x.backward(10.0)")


def test_gradients_add_up_from_one_backward_to_the_next():
    x = Scalar(3.0)
    square = x * x
    y = square + square
    y.backward()
    y.backward()
    expect(x.grad, 24.0, "x.grad after two calls of backward on x*x + x*x, at x = 3")
    expect([square.grad, y.grad], [None, None], "only leaves keep a `grad`")


def test_a_node_remembers_the_values_that_it_was_made_from():
    x, y = Scalar(2.0), Scalar(3.0)
    product = x * y
    x.data, y.data = 20.0, 30.0
    product.backward()
    expect([x.grad, y.grad], [3.0, 2.0], "the gradients of 2 * 3, after `data` has changed")


def test_what_is_computed_from_a_parameter_is_not_a_parameter():
    weight = ScalarParameter(3.0)
    result = weight * weight
    expect(type(result).__name__, "Scalar", "the type of weight * weight")
    result.backward()
    expect(weight.grad, 6.0, "weight.grad")


def test_a_diamond_of_60_levels():
    calls = []

    def backward(grad_out, a, b):
        calls.append(grad_out)
        assert len(calls) <= 120, "each node must be visited once, not once for each path to it"
        return MUL.backward(grad_out, a, b)

    x = y = Scalar(1.0)
    for _ in range(60):
        y = Scalar.apply(Rule(MUL.forward, backward), y, y)
    y.backward()
    expect(x.grad, 2.0**60, "x.grad after y = y * y 60 times, at x = 1")


def test_5000_additions():
    x = Scalar(1.0)
    sum([x] * 5000).backward()
    expect(x.grad, 5000.0)
