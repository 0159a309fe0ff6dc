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
from module4_nn.given.layers.convolution import Conv2d
from module4_nn.tucker import TuckerConv2d, compress_tucker, hosvd

shapes = st.tuples(st.integers(2, 4), st.integers(2, 4), st.integers(2, 3))


@settings(max_examples=8)
@given(pairs(1, 2), pairs(1, 2), pairs(1, 2), pairs(0, 1), st.booleans(), generators)
@example((2, 1), (1, 2), (2, 1), (1, 0), True, np.random.default_rng(0))
def test_the_layer_acts_as_the_weight_it_stands_for(rank, size, stride, padding, bias, random):
    def twin(x, outputs, inputs, core, bias=0):
        weight = np.einsum("op,cq,pqij->ocij", outputs, inputs, core)
        return convolved(x, weight, bias, stride, padding)

    layer = TuckerConv2d(2, 3, size, rank, stride, padding, bias)
    expect_layer(layer, small(random, (2, 2, 3, 2)), twin)


def test_the_whole_weight_is_never_built():
    layer, x = TuckerConv2d(8, 8, 2, rank=1), tensor_of(np.ones((1, 8, 2, 2), "float32"))
    assert largest_allocation(lambda: layer(x)) < 8 * 8 * 2 * 2, "apply the factors to x in turn"


@given(shapes, pairs(1, 2), generators)
@example((4, 4, 2), (1, 2), np.random.default_rng(0))
def test_each_factor_spans_the_strongest_directions_of_its_axis(shape, ranks, random):
    array = random.normal(size=shape)
    core, factors = hosvd(array.copy(), ranks)
    expect([factor.shape for factor in factors], list(zip(shape, ranks)), "the factors' shapes")
    for axis, formula in enumerate(["ajk,bjk->ab", "iak,ibk->ab"]):
        strongest = np.linalg.eigh(np.einsum(formula, array, array))[1][:, -ranks[axis] :]
        why = f"factor {axis} must span the leading singular vectors of the original array"
        expect(factors[axis] @ factors[axis].T, strongest @ strongest.T, why, atol=1e-7)
    expect(core, np.einsum("ijk,ip,jq->pqk", array, *factors), "the core")


@given(shapes, generators)
def test_with_enough_rank_on_every_axis_nothing_is_lost(shape, random):
    array = random.normal(size=shape)
    core, factors = hosvd(array.copy(), [9, 9, 9])
    expect(len(factors), 3, "there is a factor for each rank")
    expect(np.einsum("pqr,ip,jq,kr->ijk", core, *factors), array, "multiplied out again")


def test_a_convolution_of_low_rank_is_compressed_without_loss():
    random = np.random.default_rng(0)
    parts = [random.normal(size=shape) for shape in [(4, 2), (3, 1), (2, 1, 2, 2)]]
    weight, x = np.einsum("op,cq,pqij->ocij", *parts), random.normal(size=(1, 3, 3, 3))
    dense = holding(Conv2d(3, 4, 2, stride=(2, 1), padding=(0, 1)), weight)
    wanted = convolved(x, weight, [1, 2, 3, 4], (2, 1), (0, 1))
    expect(compress_tucker(dense, (2, 1))(tensor_of(x)), wanted, "it must act as the dense layer")
