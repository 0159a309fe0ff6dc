"""These use only what the task's docstring states, so any design can pass."""

import gc
import math
import random
import tracemalloc

from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from module1_autodiff.own_autograd import Value

ON_FLOATS = {"exp": math.exp, "log": math.log, "tanh": math.tanh, "relu": lambda x: max(x, 0)}
ON_VALUES = {name: lambda x, name=name: getattr(x, name)() for name in ON_FLOATS}
TWO = ["({} + {})", "({} - {})", "({} * {})", "({} / (1 + {} ** 2))"]
ONE = ["(-{})", "(2 - {})", "({} - 2)", "(3 * {})", "({} / 4)", "(2 / exp(tanh({})))", "({} ** 3)"]
ONE += ["tanh({})", "log({} ** 2 + 1)", "relu({} + 0.137)"]
FORMULAS = st.recursive(
    st.sampled_from(["x", "y"]),
    lambda part: st.builds(str.format, st.sampled_from(TWO + ONE), part, part),
    max_leaves=6,
)


@settings(max_examples=150)
@given(FORMULAS, st.integers(-2, 2), st.integers(-2, 2))
@example("x * x", 3, 0)
@example("x - y", 1, 2)
@example("x / y", 1, 2)
@example("x ** 0.5 + y ** -1", 4, 2)
@example("x ** 0 + x ** 1", 0, 0)
def test_a_formula_and_its_gradient(formula, x, y):
    def plain(x, y):
        return eval(formula, ON_FLOATS | {"x": x, "y": y})

    leaves = Value(x), Value(y)
    result = eval(formula, ON_VALUES | dict(zip("xy", leaves)))
    expect(result.data, float(plain(x, y)), "its `data`")
    result.backward()
    h = 1e-6
    slopes = [(plain(x + a, y + b) - plain(x - a, y - b)) / (2 * h) for a, b in ((h, 0), (0, h))]
    slack = 1e-6 * (1 + abs(result.data))
    expect([leaf.grad for leaf in leaves], slopes, "the grads of x and y", rtol=1e-4, atol=slack)


def test_the_slope_of_relu_at_0():
    x = Value(0)
    x.relu().backward()
    expect(x.grad, 0.0)


def test_a_value_that_is_used_again_further_on():
    x = Value(2)
    square = x * x
    (square * (square + x) + square).backward()
    expect(x.grad, 48.0, "the slope of x**4 + x**3 + x**2 at 2")


def test_each_call_adds_as_much_again():
    x = Value(3)
    square = x * x
    y = square * 2
    for wanted in 12.0, 24.0, 36.0:
        y.backward()
        expect(x.grad, wanted, "x.grad, after another backward() of 2 * (x * x) at 3")
    x.grad = 0.0
    square.backward()
    expect(x.grad, 6.0, "x.grad, from 0, after a backward() of the x * x inside that")


def test_other_formulas_take_no_part():
    x, y = Value(3), Value(4)
    first, second = x * 2, x * y
    first.backward()
    expect((x.grad, y.grad, second.data), (2.0, 0.0, 12.0), "x.grad, y.grad, and x * y")


def test_a_formula_can_be_deep():
    x = total = Value(1)
    for _ in range(20_000):
        total = total + x
    total.backward()
    expect(x.grad, 20_001.0)


def test_a_formula_can_have_very_many_paths():
    x = y = Value(1)
    for _ in range(100):
        y = y * 0.5 + y * 0.5
    y.backward()
    expect(x.grad, 1.0)


def test_old_formulas_are_freed():
    x, held = Value(1), []
    tracemalloc.start()
    try:
        for _ in range(2):
            for _ in range(2000):
                (x * 2 + 1).backward()
                x.exp()
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[1] - held[0] < 20_000, f"2,000 more steps hold {held[1] - held[0]:,} more bytes"


def test_it_trains_a_network_to_learn_xor():
    draw = random.Random(1)
    hidden = [[Value(draw.uniform(-1, 1)) for _ in range(3)] for _ in range(4)]
    last = [Value(draw.uniform(-1, 1)) for _ in range(5)]
    points = [(-1, -1, -1), (-1, 1, 1), (1, -1, 1), (1, 1, -1)]

    def score(a, b):
        units = [(u * a + v * b + bias).tanh() for u, v, bias in hidden]
        return sum(w * unit for w, unit in zip(last, units)) + last[-1]

    for _ in range(150):
        loss = sum((1 + (-label * score(a, b)).exp()).log() for a, b, label in points) / 4
        loss.backward()
        for weight in [*last, *(w for unit in hidden for w in unit)]:
            weight.data -= weight.grad
            weight.grad = 0.0
    assert loss.data < 0.05, f"after 150 steps, the loss is still {loss.data:.3f}"
