"""Work is counted, and not timed."""

import math
from collections import Counter

import numpy as np
import pytest

from bowdrill.testing import expect
from module2_tensors.given.creation import tensor
from module2_tensors.given.devices import use_backend
from module2_tensors.given.python_backend import PythonBackend
from module3_fast.bottleneck import distances


class Counting(PythonBackend):
    def __init__(self):
        super().__init__()
        self.work = Counter()

    def map(self, operator, out, inputs, add=False):
        self.work.update(elements=out.layout.size, calls=1)
        super().map(operator, out, inputs, add)

    def reduce(self, operator, start, out, source):
        self.work.update(elements=source.layout.size, calls=1)
        super().reduce(operator, start, out, source)

    def matmul(self, out, left, right, batch):
        before, matrices = self.work.copy(), math.prod(out.shape[:batch])
        super().matmul(out, left, right, batch)
        terms = math.isqrt(out.layout.size * left.layout.size * right.layout.size // matrices)
        self.work = before + Counter(terms=terms, calls=1)


def whole_numbers(n, k, d, r):
    random = np.random.default_rng(n)
    return [random.integers(-2, 3, shape) for shape in [(n, d), (k, d), (d, r), (r, d)]]


def run(*arrays):
    """Return the result, what it should be, and the work that it took."""
    points, centres, down, up = arrays = [np.float32(x) for x in arrays]
    with use_backend(Counting()) as backend:
        found = distances(*map(tensor, arrays)).numpy()
    gaps = (np.float64(points) @ down @ up)[:, None] - centres
    return found, (gaps * gaps).sum(-1), backend.work


@pytest.mark.parametrize("sizes", [(1, 1, 1, 1), (2, 2, 2, 1), (3, 2, 4, 2), (2, 5, 3, 1)])
def test_the_distances_are_the_same(sizes):
    found, expected, _ = run(*whole_numbers(*sizes))
    expect(found, expected, rtol=1e-4, atol=1e-3)


def test_no_map_visits_every_pair_of_vectors():
    n, k, d = 40, 36, 38
    work = run(*whole_numbers(n, k, d, 1))[2]
    most = 8 * (n * d + k * d + n * k)
    assert work["elements"] <= most, f"{work['elements']:,} elements are visited; {most:,} will do"
    assert work["calls"] <= 32, f"{work['calls']} kernels are too many: is there a loop?"


def test_the_products_are_few():
    n, k, d, r = 30, 3, 40, 2
    terms, most = run(*whole_numbers(n, k, d, r))[2]["terms"], 2 * n * d * (r + k)
    assert terms <= most, f"the products do {terms:,} multiply-adds; {most:,} will do"


def test_a_point_on_a_centre_is_not_less_than_no_distance_away():
    places = np.random.default_rng(0).standard_normal((24, 5))
    found, expected, _ = run(places, places, np.eye(5), np.eye(5))
    expect(found, expected, rtol=1e-4, atol=1e-4)
    assert found.min() >= 0, f"a squared distance is {found.min()}, which has no square root"


def test_it_is_accurate_far_from_the_origin():
    points, centres = 3000 + np.random.default_rng(0).standard_normal((2, 3, 2))
    found, expected, _ = run(points, centres, np.eye(2), np.eye(2))
    expect(found, expected, "digits were lost, with everything near (3000, 3000)", atol=0.01)
