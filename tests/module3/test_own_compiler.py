"""These use only what the task's docstring states, so any design can pass."""

import math
import operator
import tracemalloc

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from module3_fast.own_compiler import jit


class Array:
    """A matrix that counts its reads, and minds a read of what was never set."""

    def __init__(self, values):
        self._values = np.array(values, float)
        self.shape, self.reads = self._values.shape, 0

    def _check(self, index):
        assert all(0 <= operator.index(i) < n for i, n in zip(index, self.shape, strict=True)), (
            f"the index {index} is outside an array of shape {self.shape}"
        )

    def __getitem__(self, index):
        self._check(index)
        self.reads += 1
        assert not math.isnan(value := float(self._values[index])), f"{index} was never set"
        return value

    def __setitem__(self, index, value):
        self._check(index)
        self._values[index] = value


class Machine:
    def __init__(self):
        self.allocated = []

    def __call__(self, shape):
        self.allocated.append(math.prod(shape))
        return Array(np.full(shape, math.nan))


def counting(shape, first=1):
    return np.arange(first, first + math.prod(shape), dtype=float).reshape(shape)


ON_ARRAYS = {"exp": np.exp, "relu": lambda x: np.maximum(x, 0)}
ON_ARRAYS["sum"] = lambda x, axis: x.sum(axis, keepdims=True)
ON_STAND_INS = {name: lambda x, *args, name=name: getattr(x, name)(*args) for name in ON_ARRAYS}


def run(formula, x=(2, 3), y=(2, 3)):
    """Check a formula's values. Return the reads of x and of y, and the sizes allocated."""
    values, machine = {"x": counting(x), "y": counting(y, 11)}, Machine()
    arrays = [Array(each) for each in values.values()]
    found = jit(lambda x, y: eval(formula, ON_STAND_INS | {"x": x, "y": y}), machine)(*arrays)
    wanted = eval(formula, ON_ARRAYS | values)
    expect(isinstance(found, tuple), isinstance(wanted, tuple), "whether the result is a tuple")
    results = found if isinstance(found, tuple) else (found,)
    assert all(isinstance(one, Array) for one in results), "each result must come from `allocate`"
    assert len({*map(id, [*results, *arrays])}) == len(results) + 2, "each must be a new array"
    for one, other in zip(results, wanted if isinstance(wanted, tuple) else [wanted], strict=True):
        expect(one._values, other, f"{formula}, where x counts from 1, and y from 11")
    expect([array._values for array in arrays], list(values.values()), "x and y must not change")
    return [array.reads for array in arrays], machine.allocated


@st.composite
def formulas(draw):
    """Draw a formula of x, which is 2 by 3, and y, which is 3 by 2."""
    values, made = {"x": counting((2, 3)), "y": counting((3, 2), 11)}, ["x", "y"]
    for _ in range(draw(st.integers(1, 4))):
        a, b, fitting = made[-1], draw(st.sampled_from(made)), []
        for text in [
            *(f"{a}.T", f"(-{a})", f"(2 - {a})", f"({a} / 2 + 1)", f"relu({a} - 3)"),
            *(f"exp(1 / (1 + {a} * {a}))", f"sum({a}, 0)", f"sum({a}, 1)", f"({a} - {b})"),
            *(f"({b} * {a})", f"({a} + {b}.T)", f"({a} @ {b})", f"({b}.T @ {a})"),
        ]:
            try:
                eval(text, ON_ARRAYS | values)
            except ValueError:
                continue
            fitting.append(text)
        made.append(draw(st.sampled_from(fitting)))
    return ", ".join([made[-1], *draw(st.lists(st.sampled_from(made), max_size=1))])


@settings(max_examples=150)
@given(formulas())
@example("x")
@example("x + 1, x + 1")
@example("sum(x, 0) + sum(x, 1)")
@example("(x @ y) - (x @ y).T")
def test_any_formula_gives_what_numpy_does(formula):
    run(formula, y=(3, 2))


@pytest.mark.parametrize("formula", ["x + y.T", "x @ y", "sum(x, 1) @ y"])
def test_shapes_that_do_not_fit_are_refused(formula):
    step = jit(lambda x, y: eval(formula, ON_STAND_INS | {"x": x, "y": y}), Machine())
    with pytest.raises(ValueError):
        step(Array(counting((2, 3))), Array(counting((2, 3))))


def test_the_step_is_called_once_for_each_combination_of_shapes():
    shapes_seen, results = [], []
    step = jit(lambda x, y: shapes_seen.append((x.shape, y.shape)) or x - y, Machine())
    for n, size in enumerate([2, 2, 1, 2, 1]):
        x = Array([[10 * n] * 2])
        results.append(step(x, x if n == 0 else Array([[1] * size])))
    expect(shapes_seen, [((1, 2), (1, 2)), ((1, 2), (1, 1))], "the shapes that the step has seen")
    found = [result._values[0, 1] for result in results]
    expect(found, [0, 9, 19, 29, 39], "five results, after all the calls. The first was x - x")


def test_a_chain_is_one_pass_that_stores_only_its_result():
    reads, allocated = run("relu(x * y - 30).T * 2 - (x / y).T")
    expect(allocated, [6], "the sizes of the arrays that were allocated")
    expect(reads, [6, 6], "the reads of x and y, which have 6 elements each")


def test_work_is_fused_into_a_sum():
    expect(run("sum(x * y + x, 1)"), ([6, 6], [2]), "the reads of x and y, and the sizes allocated")


def test_a_sum_or_a_product_is_worked_out_once():
    expect(run("y - sum(x, 1)")[0], [6, 6], "the reads of x and y, for y - sum(x, 1)")
    expect(run("sum(x, 1) + 1, sum(x, 1) * y")[0][0], 6, "the reads of x, for one sum asked twice")
    (reads, _), _ = run("(x @ y) * (x @ y).T", y=(3, 2))
    assert reads <= 12, f"x @ y has 12 terms, but x was read {reads} times"


def test_what_leads_to_no_result_is_not_done():
    expect(run("(sum(x, 1), x @ y.T, -y)[2]"), ([0, 6], [6]), "the reads, and the sizes allocated")


def test_no_other_memory_grows_with_the_arrays():
    x, out = Array(np.ones((100, 100))), Array(np.ones((100, 100)))
    step = jit(lambda x: (x * 2 + 1).relu().T - x, lambda shape: out)
    step(x)
    tracemalloc.start()
    try:
        step(x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 30_000, f"a chain over 10,000 elements took {peak:,} bytes beside its arrays"


def test_a_long_step_with_very_many_paths():
    def step(x):
        for _ in range(650):
            x = x * 0.5 + x * 0.5
        return x

    expect(jit(step, Machine())(Array([[1, 2]]))._values, [[1, 2]])


def test_it_trains_a_classifier_with_one_call_of_the_step():
    calls = []

    def step(x, labels, w, b):
        calls.append(1)
        raised = (x @ w + b).exp()
        error = raised / raised.sum(1) - labels
        return w - x.T @ error / 30, b - error.sum(0) / 30, (error * error).sum(0).sum(1) / 30

    labels = np.eye(3)[np.arange(30) % 3]
    points = labels @ [[2, 0], [-1, 2], [-1, -2]] + np.random.default_rng(0).normal(0, 0.5, (30, 2))
    x, labels, w, b = map(Array, (points, labels, np.zeros((2, 3)), np.zeros((1, 3))))
    step = jit(step, Machine())
    for _ in range(30):
        w, b, loss = step(x, labels, w, b)
    assert loss[0, 0] < 0.02, f"after 30 steps, the squared error is still {loss[0, 0]:.3f}"
    expect(len(calls), 1, "how often the step was called")
