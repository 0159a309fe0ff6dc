import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.factors import array_of, distance, generators, holding, pairs
from module4_nn.linear import Linear
from module4_nn.truncated_svd import compress_svd, rank_needed, truncated_svd

errors = st.sampled_from([0.037, 0.213, 0.471, 0.683, 0.997])


def best_distance(matrix, rank):
    """How near a matrix of this rank can come, by Eckart and Young."""
    squares = np.linalg.eigvalsh(matrix.T @ matrix).clip(0)[::-1]
    return np.sqrt(squares[rank:].sum() / squares.sum())


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), errors)
@example([9, 2, 2, 2, 2], 0.31)  # Each 2 is small, but together they are not.
@example([5], 0.997)
def test_the_rank_is_enough_and_no_more(values, error):
    values = np.sort(np.array(values, float))[::-1]
    rank = rank_needed(values, error)
    assert 1 <= rank <= len(values), f"the rank must be from 1 to {len(values)}, not {rank}"
    assert best_distance(np.diag(values), rank) <= error, f"rank {rank} loses too much"
    assert best_distance(np.diag(values), rank - 1) > error, f"a rank below {rank} would do"


def test_zeros_can_always_go_but_one_value_stays():
    expect(rank_needed(np.array([2.0, 1.0, 0.0]), 0.0), 2, "dropping a zero loses nothing")
    expect(rank_needed(np.zeros(3), 0.5), 1, "even a matrix of zeros keeps one value")


@given(pairs(1, 5), st.integers(1, 6), generators)
def test_no_matrix_of_that_rank_is_closer(shape, rank, random):
    matrix, kept = random.normal(size=shape), min(rank, *shape)
    left, values, right = truncated_svd(matrix.copy(), rank=rank)
    shapes = [left.shape, values.shape, right.shape]
    expect(shapes, [(shape[0], kept), (kept,), (kept, shape[1])], "the three shapes")
    expect([left.T @ left, right @ right.T], [np.eye(kept)] * 2, "both must be orthonormal")
    found = distance(left * values @ right, matrix)
    expect(found, best_distance(matrix, kept), "keep the largest values", atol=1e-6)


@given(pairs(1, 5), errors, st.sampled_from([0.01, 100]), generators)
def test_an_error_chooses_the_rank_whatever_the_scale(shape, error, scale, random):
    matrix = random.normal(size=shape) * scale
    left, values, right = truncated_svd(matrix.copy(), error=error)
    assert distance(left * values @ right, matrix) <= error, "the error is over the bound"
    assert best_distance(matrix, len(values) - 1) > error, "a lower rank would do"


def test_an_error_of_zero_is_an_error_too():
    _, values, _ = truncated_svd(np.diag([2.0, 0.0, 1.0]), error=0.0)
    expect(values, [2.0, 1.0], "0.0 is false, but it is not None")


@settings(max_examples=25)
@given(pairs(1, 4), st.integers(1, 5), st.booleans(), generators)
def test_the_compressed_layer_is_the_closest_and_is_balanced(shape, rank, bias, random):
    weight = random.normal(size=shape)
    dense = holding(Linear(shape[1], shape[0], bias), weight)
    small = compress_svd(dense, rank=rank)
    U, V = array_of(small.U), array_of(small.V)
    expect(small.rank, min(rank, *shape), "the rank of the layer")
    expect(distance(U @ V, weight.T), best_distance(weight, rank), "U @ V to weight.T", atol=1e-6)
    expect((U**2).sum(0), (V**2).sum(1), "U and V must share each singular value equally")
    expect(small.bias, dense.bias, "the bias must be the dense layer's")
    expect(dense.weight, weight, "the dense layer must stay as it was")


@pytest.mark.parametrize(("error", "rank"), [(0.5, 1), (0.1, 2), (0.001, 3)])
def test_a_layer_can_be_compressed_to_an_error(error, rank):
    dense = holding(Linear(4, 3), np.diag(np.float32([1, 100, 30, 0]))[:3])
    small = compress_svd(dense, error=error)
    expect(small.rank, rank, "the singular values are 100, 30 and 1")
    expect(array_of(small.U).dtype.name, "float32", "the dtype must be the dense layer's")
