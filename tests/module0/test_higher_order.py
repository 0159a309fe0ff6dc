import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from module0_operators import higher_order
from module0_operators.higher_order import (
    dot,
    largest,
    map_with,
    product,
    reduce_with,
    total,
    zip_with,
)

words = st.text("abcd", max_size=6)
# Quarters add and multiply without rounding, so the order of the operations cannot matter.
quarters = st.integers(-20, 20).map(lambda n: n / 4)


def bracket(*parts):
    """An operator whose result shows what it was called on, and in which order."""
    return f"({' '.join(parts)})"


def expect_list(actual, expected):
    expect(type(actual).__name__, "list", "the type of the result")
    expect(actual, expected)


def test_the_rules_are_kept():
    forbid(higher_order, "numpy", "map", "sum", "max", "functools.reduce", "math.prod")


@given(words)
@example("")
@example("aba")
def test_map_applies_the_function_to_each_item(letters):
    items = list(letters)
    result = map_with(bracket, items)
    expect_list(result, [f"({letter})" for letter in letters])
    assert result is not items and items == list(letters), "the result must be a new list"


@given(words)
@example("")
@example("aba")
def test_zip_pairs_the_items(letters):
    left, right = list(letters), list(letters.upper())
    expect_list(zip_with(bracket, left, right), [f"({a} {a.upper()})" for a in letters])
    expect([left, right], [list(letters), list(letters.upper())], "the lists must not change")


@pytest.mark.parametrize(
    ("left", "right"), [([1.0, 2.0], [3.0]), ([1.0], [2.0, 3.0]), ([], [1.0]), ([1.0], [])]
)
def test_different_lengths_raise_value_error(left, right):
    with pytest.raises(ValueError):
        zip_with(min, left, right)
    with pytest.raises(ValueError):
        dot(left, right)


@given(words)
@example("")
@example("ab")
def test_reduce_goes_from_the_start_and_from_the_left(letters):
    items = list(letters)
    expected = "(" * len(letters) + "start" + "".join(f" {letter})" for letter in letters)
    expect(reduce_with(bracket, "start", items), expected)
    expect(items, list(letters), "the list must not change")


def test_zero_and_none_are_values_like_any_other():
    expect_list(map_with(lambda x: x, (0, None, 2)), [0, None, 2])
    expect_list(zip_with(lambda a, b: b, (0, 1), (None, 0)), [None, 0])
    for start in 0, None:
        expect(reduce_with(lambda a, b: (a, b), start, (0,)), (start, 0), f"starting from {start}")


def test_a_long_list():
    expect(reduce_with(lambda count, _: count + 1, 0, range(5000)), 5000)


@given(st.lists(quarters, max_size=6))
@example([])
@example([-1.0])
@example([2.0, -3.0, 0.5])
def test_total_product_and_largest(numbers):
    given_numbers = list(numbers)
    expect(total(given_numbers), math.fsum(numbers), "total")
    expect(product(given_numbers), math.prod(numbers), "product")
    expect(largest(given_numbers), max(numbers, default=-math.inf), "largest")
    expect(given_numbers, numbers, "the list must not change")


@pytest.mark.parametrize("numbers", [[math.nan, 1.0], [1.0, math.nan], [1.0, math.nan, 2.0]])
def test_largest_passes_nan_on(numbers):
    expect(largest(numbers), math.nan)


@given(st.lists(st.tuples(quarters, quarters), max_size=5))
@example([])
@example([(1.0, 3.0), (-2.0, 5.0)])
def test_dot(pairs):
    left, right = [a for a, _ in pairs], [b for _, b in pairs]
    expect(dot(left, right), math.fsum(a * b for a, b in pairs))
