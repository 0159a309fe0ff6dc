from math import inf, nan
from types import SimpleNamespace

import numpy as np
import pytest

from bowdrill.testing import Mismatch, expect


def tensor(values):
    return SimpleNamespace(numpy=lambda: np.array(values))


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (0.1 + 0.2, 0.3),
        (nan, nan),
        (-inf, -inf),
        (10**30, 10**30),
        (tensor([[1.0, nan]]), [[1, nan]]),
        ([tensor([1.0]), tensor([1.0, 2.0])], [[1], [1, 2]]),
        ({"a": [0.1 + 0.2, "b"]}, {"a": [0.3, "b"]}),
        (None, None),
    ],
)
def test_equal_values_pass(actual, expected):
    assert expect(actual, expected) is None


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (1.0001, 1.0),
        (nan, 0.0),
        (inf, -inf),
        (2**60 + 1, 2**60),
        (None, 0.0),
        ("1", 1),
        ([1.0], 1.0),
        (np.ones((2, 1)), np.ones(2)),
        (np.zeros((0, 2)), np.zeros((0, 3))),
        (None, np.ones(2)),
        ({"a": 1}, {"b": 1}),
        (["a"], ["a", "b"]),
    ],
)
def test_different_values_fail(actual, expected):
    with pytest.raises(Mismatch):
        expect(actual, expected)


def test_a_failure_shows_both_values_and_where_they_differ():
    with pytest.raises(Mismatch) as caught:
        expect(tensor([1, 5]), [1, 2], "the reason")
    assert str(caught.value).splitlines() == [
        "the reason",
        "expected: [1, 2]",
        "actual:   [1, 5]",
        "first difference at [1]: 5 should be 2",
    ]
