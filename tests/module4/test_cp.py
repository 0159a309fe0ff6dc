import functools

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.factors import (
    convolved,
    expect_layer,
    generators,
    holding,
    largest_allocation,
    pairs,
    small,
)
from bowdrill.testing.tensors import tensor_of
from module4_nn.cp import CPConv2d, als_sweep, compress_cp, khatri_rao
from module4_nn.given.layers.convolution import Conv2d

ranks = st.integers(1, 2)


@settings(max_examples=8)
@given(ranks, pairs(1, 2), pairs(1, 2), pairs(0, 1), st.booleans(), generators)
@example(2, (2, 2), (2, 1), (1, 0), True, np.random.default_rng(0))
def test_the_layer_acts_as_the_weight_it_stands_for(rank, size, stride, padding, bias, random):
    def twin(x, outputs, inputs, rows, columns, bias=0):
        weight = np.einsum("or,cr,ir,jr->ocij", outputs, inputs, rows, columns)
        return convolved(x, weight, bias, stride, padding)

    layer = CPConv2d(2, 3, size, rank, stride, padding, bias)
    expect_layer(layer, small(random, (2, 2, 3, 2)), twin)


def test_the_whole_weight_is_never_built():
    layer, x = CPConv2d(8, 8, 2, rank=1), tensor_of(np.ones((1, 8, 2, 2), "float32"))
    assert largest_allocation(lambda: layer(x)) < 8 * 8 * 2 * 2, "apply the factors to x in turn"


@given(st.lists(st.integers(1, 3), min_size=1, max_size=3), ranks, generators)
def test_each_column_is_a_kronecker_product(shape, rank, random):
    factors = [random.normal(size=(size, rank)) for size in shape]
    columns = [functools.reduce(np.kron, [f[:, r] for f in factors]) for r in range(rank)]
    expect(khatri_rao(factors), np.transpose(columns), "the first index must change slowest")


@given(st.tuples(*[st.integers(2, 4)] * 3), ranks, generators)
def test_each_new_factor_is_the_best_for_the_latest_of_the_others(shape, rank, random):
    array, old = random.normal(size=shape), [random.normal(size=(size, rank)) for size in shape]
    arguments = array.copy(), [factor.copy() for factor in old]
    new = als_sweep(*arguments)
    expect(arguments, (array, old), "the arguments must stay as they were")
    expect([factor.shape for factor in new], [factor.shape for factor in old], "the shapes")
    for axis, slope in enumerate(["ijk,jr,kr->ir", "ijk,ir,kr->jr", "ijk,ir,jr->kr"]):
        missed = array - np.einsum("ir,jr,kr->ijk", *new[: axis + 1], *old[axis + 1 :])
        found = np.einsum(slope, missed, *new[:axis], *old[axis + 1 :])
        why = f"at the best factor {axis}, the squared error has no slope"
        expect(found, np.zeros_like(old[axis]), why, atol=1e-6)


def test_dependent_columns_are_no_obstacle():
    factors = als_sweep(np.ones((2, 2, 2)), [np.ones((2, 2))] * 3)
    expect(np.einsum("ir,jr,kr->ijk", *factors), np.ones((2, 2, 2)), "this array can be matched")


def test_a_convolution_of_low_rank_is_compressed_without_loss():
    random = np.random.default_rng(0)
    parts = [np.linalg.qr(random.normal(size=(size, 2)))[0] for size in (4, 3, 2, 3)]
    weight, x = np.einsum("or,cr,ir,jr->ocij", *parts), random.normal(size=(1, 3, 3, 3))
    dense = holding(Conv2d(3, 4, (2, 3), stride=(2, 1), padding=(0, 1)), weight)
    wanted = convolved(x, weight, [1, 2, 3, 4], (2, 1), (0, 1))
    expect(compress_cp(dense, 2)(tensor_of(x)), wanted, "it must act as the dense layer", atol=1e-5)
