import cmath
import itertools
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import expect_operator, forbid, one_gradient
from module0_operators.given.tracing import check_compiles
from module1_autodiff import rules

# Each rule's function, on complex numbers. For a tiny h, f(x + ih) is f(x) + ih f'(x).
BINARY = {
    "ADD": lambda a, b: a + b,
    "SUB": lambda a, b: a - b,
    "MUL": lambda a, b: a * b,
    "DIVIDE": lambda a, b: a / b,
    "MAXIMUM": lambda a, b: (a + b) / 2 if a.real == b.real else a if a.real > b.real else b,
}
UNARY = {
    "RELU": lambda x: x if x.real > 0 else 0j,
    "EXP": cmath.exp,
    "LOG": cmath.log,
    "SQRT": cmath.sqrt,
    "TANH": cmath.tanh,
    "SIGMOID": lambda x: 1 / (1 + cmath.exp(-x)),
    "SOFTPLUS": lambda x: cmath.log(1 + cmath.exp(x)),
}
FUNCTIONS = BINARY | UNARY
each_rule = pytest.mark.parametrize("rule", FUNCTIONS)

numbers = st.builds(math.copysign, st.floats(1e-3, 20), st.sampled_from([1, -1]))


def inputs_of(rule):
    return 2 if rule in BINARY else 1


def check(rule, grad_out, *inputs):
    inputs = inputs[: inputs_of(rule)]
    if rule in ("LOG", "SQRT") and inputs[0] <= 0 or rule == "DIVIDE" and inputs[1] == 0:
        return
    for n in range(len(inputs)):

        def oracle(grad_out, *inputs, n=n):
            nudged = [complex(x, 1e-100 * (m == n)) for m, x in enumerate(inputs)]
            return grad_out * (FUNCTIONS[rule](*nudged).imag / 1e-100)

        unit = abs(grad_out) if rule in ("TANH", "SIGMOID", "SOFTPLUS") else 0.0
        gradient = one_gradient(getattr(rules, rule).backward, n)
        name = f"the gradient for {'ab'[n] if rule in BINARY else 'x'} from {rule}.backward"
        expect_operator(gradient, oracle, [grad_out, *inputs], unit=unit, name=name)


def test_the_rules_are_kept():
    forbid(rules, "numpy", "torch", "scipy")


@each_rule
def test_there_is_one_gradient_for_each_input(rule):
    for inputs in (2.0, 3.0), (3.0, 3.0), (-2.0, -3.0):
        gradients = getattr(rules, rule).backward(1.0, *inputs[: inputs_of(rule)])
        assert isinstance(gradients, tuple), f"a rule must return a tuple, not {gradients!r}"
        expect(len(gradients), inputs_of(rule), "the number of gradients")


@each_rule
def test_each_gradient_is_grad_out_times_a_slope(rule):
    values = [2.0, 3.0, 0.0, -0.5, 1e-9]
    for grad_out in 1.0, 2.0, -3.0:
        for inputs in itertools.product(values, repeat=inputs_of(rule)):
            check(rule, grad_out, *inputs)


@settings(max_examples=25)
@given(numbers, numbers, numbers)
def test_any_numbers(grad_out, a, b):
    for rule in FUNCTIONS:
        check(rule, grad_out, a, b)


@pytest.mark.parametrize("a", [3.0, 0.0])
def test_dividing_by_zero_gives_infinities_or_nan(a):
    gradients = rules.divide_backward(10.0, a, 0.0)
    assert not any(map(math.isfinite, gradients)), f"at b = 0 none is finite, unlike {gradients}"


def test_maximum_copes_with_infinite_inputs():
    for a, b in itertools.product([math.inf, -math.inf, 1.0], repeat=2):
        expected = (5.0, 5.0) if a == b else (10.0, 0.0) if a > b else (0.0, 10.0)
        expect(rules.maximum_backward(10.0, a, b), expected, f"maximum_backward(10.0, {a}, {b})")


@pytest.mark.parametrize("grad_out", [math.inf, math.nan])
def test_nothing_gets_through_a_flat_relu(grad_out):
    gradient = one_gradient(rules.relu_backward, 0)
    for x in -3.0, 0.0, 3.0:
        expect_operator(gradient, lambda grad_out, x: grad_out if x > 0 else 0, [grad_out, x])


def test_chain_takes_any_derivative():
    cube_backward, line_backward = rules.chain(lambda x: 3 * x * x), rules.chain(lambda x: -7.0)
    expect(cube_backward(10.0, 2.0), (120.0,), "the rule for x**3, with grad_out = 10 and x = 2")
    expect(line_backward(10.0, 2.0), (-70.0,), "the rule for -7x, with grad_out = 10 and x = 2")


@each_rule
def test_it_can_become_a_kernel(rule):
    for n in range(inputs_of(rule)):
        check_compiles(one_gradient(getattr(rules, rule).backward, n), 1 + inputs_of(rule))
