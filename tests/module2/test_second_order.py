import math

import numpy as np
import pytest

from bowdrill.testing import expect
from bowdrill.testing.tensors import expect_gradients, tensor_of
from bowdrill.testing.views import positions
from module0_operators.given.expression import evaluate, steps
from module0_operators.given.primitives import divide, exp, log, power, sin, sqrt
from module2_tensors.given.autograd import grad
from module2_tensors.given.formulas import ZERO, formula_of
from module2_tensors.layout import Layout
from module2_tensors.second_order import laid_over, rule_of, slope

OPERATORS = {
    "x": lambda x, y: x,
    "x * x * y": lambda x, y: x * x * y,
    "x - y - x * y": lambda x, y: x - y - x * y,
    "exp(x * y) / y": lambda x, y: divide(exp(x * y), y),
    "sin(x) if x > y else log(y)": lambda x, y: sin(x) if x > y else log(y),
    "(x > 1) * y * x": lambda x, y: (x > 1) * y * x,
}
X = np.array([[0.5, -1.25, 2.0], [1.5, 0.75, -0.25]])


def measured(operator, point, n):
    ahead, behind = ([x + step * (k == n) for k, x in enumerate(point)] for step in (1e-6, -1e-6))
    return (operator(*ahead) - operator(*behind)) / 2e-6


@pytest.mark.parametrize("point", [(2.0, 0.5), (0.5, 3.0)])
@pytest.mark.parametrize("name", OPERATORS)
def test_a_slope_is_the_derivative(name, point):
    operator = OPERATORS[name]
    found = [evaluate(slope(formula_of(operator, 2), n), point) for n in (0, 1)]
    wanted = [measured(operator, point, n) for n in (0, 1)]
    expect(found, wanted, f"the slopes of {name} at {point}", atol=1e-6)
    found = rule_of(operator, 2).backward(10.0, *point)
    expect(found, np.multiply(wanted, 10), f"the rule of {name}, for a grad_out of 10", atol=1e-5)


def test_what_does_not_move_adds_no_term():
    assert slope(formula_of(lambda x, y: y if x > 0 else 2.0, 2), 0) is ZERO
    expect(evaluate(slope(formula_of(lambda x, y: x + sqrt(y), 2), 0), [1.0, 0.0]), 1.0)
    expect(evaluate(slope(formula_of(lambda x: power(x, 5.0), 1), 0), [-1.0]), 5.0)


def test_a_step_that_is_used_twice_is_visited_once():
    def doubled(x):
        for _ in range(60):
            x = x + x
        return x

    formula = slope(formula_of(doubled, 1), 0)
    assert len(steps([formula])) < 300
    expect(evaluate(formula, [1.0]), 2.0**60)


@pytest.mark.parametrize("view", [Layout((2, 3), (1, 2), 1), Layout((2, 3), (1, 1), 2)])
def test_laying_over_adds_and_its_gradient_is_the_view(view):
    def twin(x):
        out = np.zeros(8)
        np.add.at(out, positions(view), x)
        return out

    for seed in 0, 1:
        expect_gradients(lambda x: laid_over(x, view, 8), X, twin=twin, seed=seed)


FUNCTIONS = {
    "x**3": lambda x: x**3,
    "tanh of a product": lambda x: (x @ x.T).tanh(),
    "slices": lambda x: x[:, 1:] * x[:, :-1].sigmoid(),
    "windows": lambda x: x.unfold(1, 2, 1).sum(-1) ** 2,
    "a maximum": lambda x: (x * x).amax(1),
    "a look-up": lambda x: x[:, [0, 0, 2]].exp(),
    "a write in place": lambda x: x.clone()[0].mul_(x[1]) * x,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_gradient_has_a_gradient(name):
    def gradient(x):
        x = x if x.requires_grad else x.requires_grad_()
        return grad((FUNCTIONS[name](x) ** 2).sum(), x, create_graph=True)[0]

    expect_gradients(gradient, X / 2)


def test_and_so_on_for_ever():
    x = tensor_of(np.array(0.5), requires_grad=True)
    y, found = x.sin(), []
    for _ in range(4):
        (y,) = grad(y, x, create_graph=True)
        found.append(y.item())
    expect(found, [math.cos(0.5), -math.sin(0.5), -math.cos(0.5), math.sin(0.5)])
