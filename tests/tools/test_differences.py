"""How a wrong answer is wrong, and when."""

import itertools
import math
import re
from random import Random

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from bowdrill import paths
from bowdrill.checking import facts
from bowdrill.checking.observer import _numba_reason
from bowdrill.checking.supervisor import Settings, Supervisor
from bowdrill.checking.survey import Trial, when_wrong
from bowdrill.course import manifest, skeleton
from bowdrill.course.tree import Tree
from bowdrill.testing import Mismatch, expect
from bowdrill.testing.tensors import expect_gradients, tensor_of
from module1_autodiff.scalar import Scalar
from module2_tensors.layout import Layout
from module2_tensors.recording import record

RIGHT = np.array([[3.0, 1, 4], [15, 9, 2], [6, 5, 35]])
CUBE = np.arange(24.0).reshape(2, 3, 4) ** 2


def how(actual, expected):
    with pytest.raises(Mismatch) as caught:
        expect(actual, expected)
    return caught.value.how()


@pytest.mark.parametrize(
    ("actual", "expected", "remark"),
    [
        (RIGHT.T, RIGHT, "it is the right answer, transposed"),
        (RIGHT[:2].T, RIGHT[:2], "it is the right answer, transposed"),
        (CUBE.swapaxes(0, 2), CUBE, "it is the right answer, with axes 0 and 2 swapped"),
        (
            RIGHT.ravel(),
            RIGHT,
            "the values are right and in the right order; only the shape is wrong",
        ),
        (RIGHT[:, ::-1], RIGHT, "it is the right answer, reversed along axis 1"),
        (np.roll(RIGHT, 1, 0), RIGHT, "it is the right answer, rotated one place on along axis 0"),
        ([0, 3, 1, 4], [3, 1, 4, 9], "it is the right answer, shifted one place on"),
        (-RIGHT, RIGHT, "it is the right answer with the opposite sign"),
        (RIGHT / 3, RIGHT, "it is the right answer divided by 3"),
        (RIGHT * 2.5, RIGHT, "it is the right answer times 2.5"),
        (RIGHT - 2, RIGHT, "every value is too small by 2"),
        (RIGHT + [[1], [2], [3]], RIGHT, "each row is off by an amount of its own"),
        (RIGHT * [2, 3, 4], RIGHT, "each column is the right one times a factor of its own"),
        (RIGHT * 0, RIGHT, "every value is 0"),
        (RIGHT * [1, 1, 0], RIGHT, "it is wrong just at the last column, where it holds 0"),
        (np.triu(RIGHT), RIGHT, "it is wrong just below the diagonal, where it holds 0"),
        (RIGHT[:2], RIGHT, "it lacks 1 at the end along axis 0, and the rest is right"),
        (RIGHT, RIGHT.sum(0), "its sums along axis 0 are the right values"),
        ({"w": RIGHT.T}, {"w": RIGHT}, "at ['w'], it is the right answer, transposed"),
        (2.0, 1.0, "it is too large by exactly 1"),
        (4.0, 2.0, ""),
        (5.0, 2.5, "it is the right answer times 2"),
        (0.4, 2.5, "it is 1 divided by the right answer"),
        (True, False, ""),
        (["a", "b", "a"], ["a", "b"], "it has the right items, and also 'a'"),
        (["b"], ["a", "b"], "it lacks 'a'"),
        (None, RIGHT, ""),
    ],
)
def test_how(actual, expected, remark):
    assert how(actual, expected) == remark


@given(st.data(), array_shapes(min_dims=0, min_side=0, max_side=3))
def test_any_two_arrays_can_be_compared_and_counts_are_true(data, shape):
    values = st.sampled_from([0, 1, -1, 2, 7, np.nan, np.inf])
    wanted = data.draw(arrays(float, shape, elements=values))
    other = data.draw(st.just(shape) | array_shapes(min_dims=0, min_side=0, max_side=3))
    got = data.draw(arrays(float, other, elements=values))
    if not np.array_equal(got, wanted, equal_nan=True):
        remark = how(got, wanted)
        if remark.startswith("it is wrong in "):
            wrong = ~np.isclose(got, wanted, equal_nan=True)
            assert f"in {wrong.sum()} of {wrong.size} places" in remark


def test_facts_of_layouts_and_graphs():
    x = Scalar(1.0)
    found = facts.about({"a": Layout((2, 2), (1, 2), 3), "y": x * x, "z": x + 1, "seed": 0})
    assert {"a is square", "a is not contiguous", "a has an offset"} <= set(found)
    assert "some value in the graph of y is used twice" in found
    assert "no value in the graph of z is used twice" in found
    assert not any("seed" in fact for fact in found)


def test_when_finds_what_matters_and_nothing_in_noise():
    random = Random(0)
    inputs = [np.ones((random.randint(2, 4), random.randint(2, 4))) for _ in range(90)]
    square = sum(x.shape[0] == x.shape[1] for x in inputs)
    trials = [Trial(facts.about({"x": x}), x.shape[0] == x.shape[1]) for x in inputs]
    assert when_wrong(trials) in (
        f"right in all {square} tries where x is square; wrong in all the other {90 - square}",
        f"wrong in all {90 - square} tries where x is not square; right in all the other {square}",
    )
    for _ in range(50):
        assert when_wrong([Trial(trial.facts, random.random() < 0.5) for trial in trials]) == ""


def test_check_says_when(toy):
    root = toy.workspace(double="return x + x if x <= 64 else 0")
    said = " ".join(toy.run("check", "double", cwd=root).stdout.split())
    assert "tries where x is at most 64 (in double); wrong in all the other" in said


@pytest.mark.parametrize("trouble", ["while True: pass", "import os; os._exit(3)"])
def test_trouble_in_the_survey_leaves_the_failure_as_it_was(toy, trouble):
    suite = "import pytest\nfrom module0_operators.double import double\n"
    suite += "@pytest.mark.parametrize('x', [1, 2])\ndef test_it(x):\n"
    suite += "    assert double(x) == 2 * x, 'not twice'\n"
    root = toy.workspace(double=f"if x == 2:\n    {trouble}\nreturn 0")
    skeleton.write(root, "tests/module0/test_double.py", suite)
    done = toy.run("check", "double", cwd=root)
    assert done.returncode == 1 and "not twice" in done.stdout and "when " not in done.stdout


def test_a_call_that_only_passing_trials_reach_explains_nothing(toy):
    suite = "from hypothesis import given, strategies as st\n"
    suite += "from module0_operators.double import double, later\n"
    suite += "@given(st.integers(0, 1000))\ndef test_it(x):\n"
    suite += "    assert double(x) == 2 * x, 'not twice'\n    later(None)\n"
    root = toy.workspace()
    source = "def double(x): return 2 * x + x % 2\ndef later(y): pass\n"
    skeleton.write(root, "module0_operators/double.py", source)
    skeleton.write(root, "tests/module0/test_double.py", suite)
    said = toy.run("check", "double", cwd=root).stdout
    assert "not twice" in said and "(in later)" not in said


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda n: reversed(range(n)), "range(n - 1, -1, -1)"),
        (lambda n: math.prod((n, n)), "In place of math.prod"),
        (lambda n: math.fsum((n, n)), "In place of math.fsum"),
        (lambda n: itertools.product(range(n)), "In place of itertools"),
    ],
)
def test_a_refusal_of_numbas_names_a_replacement(function, advice):
    with pytest.raises(numba.TypingError) as caught:
        numba.njit(function)(3)
    assert advice in _numba_reason(str(caught.value))


def test_a_failing_graph_is_shown_as_a_program(tmp_path):
    task = manifest.load()["schedule"]
    skeleton.write_tree(tmp_path, {other.file for other in manifest.with_prerequisites([task])})
    wrong = skeleton.solution(task.file).replace("is_output or len(users) > 1", "is_output")
    skeleton.write(tmp_path, task.file, wrong)
    result = Supervisor(Tree(tmp_path), Settings()).run(task, paths.PROJECT / task.suite)
    assert result.status == "failed" and "graph=<inputs a" in result.message


def test_an_error_that_repeats_names_the_axes_on_which_it_depends():
    wanted = np.arange(16.0).reshape(2, 2, 2, 2) ** 2
    got = wanted + np.reshape([1, 2], (2, 1)) - np.reshape([1, 2], (2, 1, 1))
    assert how(got, wanted) == "its error depends only on the index along axes 1 and 2"


def test_a_wrong_gradient_is_taken_apart_into_slopes():
    def diagonal_only(x):
        values = x.detach().numpy()
        out = tensor_of(values * values.sum())
        return record("scaled", out, [x], lambda g: [g * tensor_of(values + values.sum())])

    with pytest.raises(Mismatch) as caught:
        expect_gradients(diagonal_only, np.array([1.0, 2.0, 4.0]))
    assert caught.value.how().endswith("it is wrong just off the diagonal, where it holds 0")


def test_when_can_need_two_facts():
    cases = list(itertools.product(["a", "no a"], ["b", "no b"])) * 20
    trials = [Trial([a, b], len(a) == len(b)) for a, b in cases]
    assert when_wrong(trials) == "right in all 20 tries where a and b; wrong in 40 of the other 60"


def test_a_test_with_one_input_is_explained_by_a_later_property(toy):
    suite = "from hypothesis import given, strategies as st\n"
    suite += "from module0_operators.double import double\n"
    suite += "def test_one():\n    assert double(-3) == -6, 'not twice'\n"
    suite += "@given(st.integers(-99, 99))\ndef test_any(x):\n    assert double(x) == 2 * x\n"
    root = toy.workspace(double="return 2 * abs(x)")
    skeleton.write(root, "tests/module0/test_double.py", suite)
    said = " ".join(toy.run("check", "double", cwd=root).stdout.split())
    assert re.search(r'in the test "any": \w+ in all \d+ tries where x is (not )?negative', said)


def test_a_small_call_is_written_out(toy):
    suite = "import numpy as np\nfrom module0_operators.double import double\n"
    suite += "def test_one():\n    assert double(np.array([1.0, 2.5]))[0] == 2, 'not twice'\n"
    root = toy.workspace(double="x *= 3\nreturn x")
    skeleton.write(root, "tests/module0/test_double.py", suite)
    assert "double(x=[1, 2.5])" in toy.run("check", "double", cwd=root).stdout
