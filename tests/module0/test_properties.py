"""Here the student's laws are on trial: they must accept right operators and reject wrong ones."""

import copy
import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from module0_operators import properties


def logistic(x):
    return 1 / (1 + math.exp(-x))


def in_halves(numbers):
    half = len(numbers) // 2
    return in_halves(numbers[:half]) + in_halves(numbers[half:]) if half else sum(numbers)


def best(numbers, indices):
    return max(indices, key=numbers.__getitem__, default=0)


RIGHT = {
    "maximum": {
        "is Python's max": max,
        "sorts": lambda a, b: sorted([a, b])[1],
    },
    "relu": {
        "uses an if": lambda x: 0.0 if x < 0 else x,
        "gives the integer 0": lambda x: 0 if x <= 0 else x,
        "multiplies, and so can give -0.0": lambda x: x * (x > 0),
    },
    "sigmoid": {
        "divides 1 by 1 + e**-x": logistic,
        "divides e**x by 1 + e**x": lambda x: math.exp(x) / (1 + math.exp(x)),
        "goes by way of a logarithm": lambda x: math.exp(-math.log1p(math.exp(-x))),
        "keeps only 13 digits": lambda x: float(f"{logistic(x):.12e}"),
    },
    "argmax": {
        "takes the first in a tie": lambda xs: best(xs, range(len(xs))),
        "takes the last in a tie": lambda xs: best(xs, reversed(range(len(xs)))),
    },
    "total": {
        "adds from the left": lambda xs: list(itertools.accumulate(xs, initial=0.0))[-1],
        "adds from the right": lambda xs: list(itertools.accumulate(xs[::-1], initial=0.0))[-1],
        "adds up each half first": in_halves,
        "rounds only once": math.fsum,
    },
}

WRONG = {
    "maximum": {
        "gives the smaller number": min,
        "is never below 0": lambda a, b: max(a, b, 0.0),
    },
    "relu": {
        "always gives 0": lambda x: 0.0 * x,
        "changes nothing": lambda x: x,
        "is the absolute value": abs,
        "keeps the negative numbers instead": lambda x: 0.0 if x > 0 else x,
        "gives 1 for every positive number": lambda x: 1.0 if x > 0 else 0.0 * x,
        "lets a little of a negative number through": lambda x: x if x > 0 else x / 100,
        "never goes above 6": lambda x: 6.0 if x > 6 else max(x, 0.0),
        "is 1 too high everywhere": lambda x: max(x, 0.0) + 1,
        "gives 0 for small positive numbers": lambda x: 0.0 if x < 1e-6 else x,
        "gives 1 at exactly 0": lambda x: 1.0 if x == 0 else max(x, 0.0),
        "turns NaN into 0": lambda x: x if x > 0 else 0.0,
    },
    "sigmoid": {
        "always gives 0.5": lambda x: 0.5,
        "falls where it should rise": lambda x: logistic(-x),
        "is really tanh": math.tanh,
        "is twice too large": lambda x: 2 * logistic(x),
        "is made of straight lines": lambda x: min(max(0.5 + x / 4, 0.0), 1.0),
        "has 2 in the place of e": lambda x: 1 / (1 + 2**-x),
        "takes e to be 2.718": lambda x: 1 / (1 + 2.718**-x),
        "rounds to 0 below x = -40": lambda x: 0.0 if x < -40 else logistic(x),
    },
    "argmax": {
        "always gives 0": lambda xs: 0,
        "finds the smallest": lambda xs: xs.index(min(xs)),
        "never looks at the first number": lambda xs: best(xs, range(1, len(xs))),
        "never looks at the last number": lambda xs: best(xs, range(len(xs) - 1)),
        "ignores minus signs": lambda xs: best([abs(x) for x in xs], range(len(xs))),
        "sees only positive numbers": lambda xs: xs.index(max(xs)) if max(xs) > 0 else 0,
        "counts from 1": lambda xs: xs.index(max(xs)) + 1,
        "sorts its list, and gives the last index": lambda xs: xs.sort() or len(xs) - 1,
        "is right, but then reverses its list": lambda xs: (xs.index(max(xs)), xs.reverse())[0],
    },
    "total": {
        "always gives 0": lambda xs: 0.0,
        "starts from 1": lambda xs: sum(xs, 1.0),
        "leaves out the last number": lambda xs: sum(xs[:-1]),
        "stops after four numbers": lambda xs: sum(xs[:4]),
        "is twice too large": lambda xs: 2 * sum(xs),
        "is the mean": lambda xs: sum(xs) / max(len(xs), 1),
        "counts equal numbers once": lambda xs: sum(set(xs)),
        "ignores minus signs": lambda xs: sum(map(abs, xs)),
        "rounds to three decimals": lambda xs: round(sum(xs), 3),
        "gives NaN for an empty list": lambda xs: sum(xs) if xs else math.nan,
    },
}

SIZES = [sign * size for size in (1.0, 0.3, 2.5, 7.0, 1e-7, 50.0, 700.0) for sign in (1, -1)]
LISTS = [list(xs) for n in (1, 2, 3) for xs in itertools.product((1.0, -3.0, -0.1), repeat=n)]
LISTS += [
    xs[start:stop]
    for xs in ([0.1, 0.2, -0.3], [99.9, 1 / 3, -99.9, -1 / 3], [1 / n for n in range(1, 9)])
    for start, stop in itertools.combinations(range(len(xs) + 1), 2)
]

# Each wrong operator shows its fault on at least one of these.
INPUTS = {
    "maximum": list(itertools.product(SIZES[:4], repeat=2)),
    "relu": [(x,) for x in (0.0, *SIZES, 1e300, -1e300, math.nan)],
    "sigmoid": [(x,) for x in (0.0, *SIZES)],
    "argmax": [(xs,) for xs in LISTS],
    "total": [(xs,) for xs in [[], *LISTS]],
}


def holds(name, operator, inputs):
    law = getattr(properties, f"{name}_law")
    verdict = law(lambda *values: operator(*values), *copy.deepcopy(inputs))
    assert verdict in (True, False), f"{name}_law must return True or False, not {verdict!r}"
    return verdict


def check_accepts(name, *inputs):
    for how, operator in RIGHT[name].items():
        assert holds(name, operator, inputs), (
            f"at {', '.join(map(repr, inputs))}, {name}_law rejects a right {name} that {how}"
        )


def rejects(name, operator, inputs):
    """As in any test, a crash on a wrong operator's result counts as catching it."""
    try:
        return not holds(name, operator, inputs)
    except (ArithmeticError, IndexError, ValueError):
        return True


@pytest.mark.parametrize("name", RIGHT)
def test_the_law_accepts_right_operators(name):
    for inputs in INPUTS[name]:
        check_accepts(name, *inputs)


@pytest.mark.parametrize("name", WRONG)
def test_the_law_rejects_wrong_operators(name):
    for how, operator in WRONG[name].items():
        caught = any(rejects(name, operator, inputs) for inputs in INPUTS[name])
        assert caught, f"{name}_law finds nothing wrong with a version of {name} that {how}"


@given(st.floats(-700, 700))
def test_right_operators_pass_on_any_number(x):
    check_accepts("relu", x)
    check_accepts("sigmoid", x)


@given(st.lists(st.floats(-100, 100), min_size=1, max_size=8))
def test_right_operators_pass_on_any_list(numbers):
    check_accepts("argmax", numbers)
    check_accepts("total", numbers)
