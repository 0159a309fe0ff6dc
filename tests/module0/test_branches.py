import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing import expect
from module0_operators.branches import every_branch, join
from module0_operators.given.expression import evaluate
from module0_operators.given.symbol import Symbol, outcomes, variables

X, Y = variables(2)
POINTS = list(itertools.product(range(-3, 4), repeat=2))


@pytest.fixture(autouse=True)
def no_decisions_are_left_from_another_test():
    outcomes.clear()
    yield
    outcomes.clear()


def value(result, point):
    if isinstance(result, tuple):
        return tuple(value(part, point) for part in result)
    assert isinstance(result, Symbol | int | float), f"{result!r} is neither a symbol nor a number"
    return evaluate(X.lift(result), point)


def expect_agrees(function):
    outcomes.clear()
    result = every_branch(lambda: function(X, Y))
    assert not outcomes, "`outcomes` was empty before, and must be left so"
    for point in POINTS:
        expect(value(result, point), function(*point), f"{result} is wrong at (x0, x1) = {point}")


def test_a_function_with_no_branch_is_its_own_formula():
    expect_agrees(lambda x, y: x * y + 1)


def test_one_branch():
    expect_agrees(lambda x, y: x if x > y else -y)


def test_branches_inside_branches():
    expect_agrees(lambda x, y: (1 if y > 0 else 2) if x > 0 else (3 if y > 1 else 4))


def test_branches_that_are_hidden_in_max_and_in_or():
    expect_agrees(lambda x, y: max(x, y, 1) - min(x, 0) + (1 if x > 1 or y < 0 else 0))


FORMULAS = st.recursive(
    st.sampled_from(["x", "y", "1", "-2"]),
    lambda part: st.one_of(
        st.builds("({} - {})".format, part, part),
        st.builds("({} if {} < {} else {})".format, part, st.sampled_from("xy"), part, part),
    ),
    max_leaves=8,
)


@given(FORMULAS)
def test_any_formula_gives_what_python_does(formula):
    expect_agrees(eval(f"lambda x, y: {formula}"))


def test_join_keeps_the_shape_of_tuples():
    joined = join(X < 0, (X, (1.0, Y)), (Y, (2.0, -Y)))
    expect(value(joined, (-1, 5)), (-1, (1, 5)), "at (-1, 5), where the condition holds")
    expect(value(joined, (1, 5)), (5, (2, -5)), "at (1, 5), where it does not")


@pytest.mark.parametrize("results", [((X, Y), (X,)), ((X,), (X, Y)), ((X, Y), X), (X, (X, Y))])
def test_join_refuses_results_that_are_built_differently(results):
    with pytest.raises(ValueError):
        join(X < 0, *results)


def test_a_function_may_return_a_tuple():
    expect_agrees(lambda x, y: (x, y) if x < y else (y, x))


def test_each_path_is_finished_once():
    finished = []

    def run():
        path = bool(X > 0), bool(X > 0), bool(X > 0 and Y > 0)
        finished.append(path)
        return 1.0

    every_branch(run)
    wanted = [(False, False, False), (True, True, False), (True, True, True)]
    expect(sorted(finished), wanted, "the outcomes of x > 0, x > 0 again, and x > 0 and y > 0")


def test_decisions_that_were_made_outside_are_followed_and_kept():
    def inner():
        return (1 if X > 0 else 2) + (10 if Y > 0 else 20)

    outcomes[(X > 0).formula] = False
    result = every_branch(inner)
    expect(value(result, (5, 5)), 12, "x > 0 had been decided to be False, whatever x is")
    expect(list(outcomes.items()) == [((X > 0).formula, False)], True, "that decision must remain")


@pytest.mark.parametrize("fails_when", [True, False])
def test_an_error_goes_through_and_leaves_no_decision_behind(fails_when):
    def run():
        return 1 / 0 if bool(X > 0) == fails_when and Y > 0 else 1.0

    with pytest.raises(ZeroDivisionError):
        every_branch(run)
    assert not outcomes, "a decision is left in `outcomes`, and would spoil the next operator"
