import functools
import math

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.factors import (
    array_of,
    distance,
    expect_layer,
    generators,
    holding,
    largest_allocation,
    pairs,
    small,
)
from bowdrill.testing.tensors import expect_gradients, tensor_of
from module2_tensors.given.randomness import manual_seed
from module4_nn.linear import Linear
from module4_nn.tensor_train import TensorTrainLinear, compress_tensor_train, paired, tt_svd
from module4_nn.truncated_svd import compress_svd

shapes = st.lists(st.integers(1, 4), min_size=1, max_size=4).map(tuple)
digits = st.lists(pairs(1, 3), min_size=1, max_size=3).map(lambda found: tuple(zip(*found)))


def multiplied_out(cores):
    expect([cores[0].shape[0], cores[-1].shape[-1]], [1, 1], "the first and last ranks")
    return functools.reduce(functools.partial(np.tensordot, axes=1), cores)[0, ..., 0]


def as_matrix(cores):
    """For each choice of the inner ranks, the weight is a Kronecker product of small matrices."""
    return sum(
        functools.reduce(np.kron, [c[r, :, :, s] for c, r, s in zip(cores, path, (*path[1:], 0))])
        for path in np.ndindex(*map(len, cores))
    )


@settings(max_examples=12)
@given(digits, st.booleans(), st.sampled_from([(), (2,), (1, 2)]), generators)
@example(((2, 3, 2), (3, 1, 2)), True, (2,), np.random.default_rng(0))
def test_the_layer_acts_as_the_matrix_that_its_cores_stand_for(digits, bias, batch, random):
    layer = TensorTrainLinear(*digits, rank=[2, 1][: len(digits[0]) - 1], bias=bias)
    x = small(random, (*batch, math.prod(digits[0])))
    expect_layer(layer, x, lambda x, bias=0, **cores: x @ as_matrix([*cores.values()]) + bias)


def test_the_whole_matrix_is_never_built():
    layer = TensorTrainLinear((3, 3, 3), (3, 3, 3), rank=2)
    x = tensor_of(np.ones((1, 27), "float32"))
    assert largest_allocation(lambda: layer(x)) < 27 * 27, "apply the cores to x, one at a time"


@given(shapes, generators)
def test_with_enough_rank_the_train_is_the_array(shape, random):
    array = random.normal(size=shape)
    expect(multiplied_out(tt_svd(array.copy(), rank=99)), array, "nothing was to be dropped")


@given(shapes, st.integers(1, 3), generators)
def test_a_train_of_low_rank_is_found_again(shape, rank, random):
    ranks = [1, *[rank] * (len(shape) - 1), 1]
    array = multiplied_out([random.normal(size=core) for core in zip(ranks, shape, ranks[1:])])
    for goal in {"rank": rank}, {"error": 1e-9}:
        cores = tt_svd(array.copy(), **goal)
        assert max(map(len, cores)) <= rank, f"with {goal}, no rank need be over {rank}"
        expect(multiplied_out(cores), array, f"with {goal}", atol=1e-7)


@given(shapes, st.sampled_from([0.2, 0.4, 0.6]), generators)
@example((4, 4, 4, 4), 0.6, np.random.default_rng(0))
def test_the_errors_of_all_the_steps_stay_within_the_bound(shape, error, random):
    array = random.normal(size=shape)
    found = distance(multiplied_out(tt_svd(array.copy(), error=error)), array)
    assert found <= error, f"the error is {found:.3f}: each step may use only a share of {error}"


def test_the_shares_are_no_smaller_than_they_need_be():
    array = np.zeros((2, 2, 2, 2, 2))
    array[0, 0, 0, 0, 0], array[1, 1, 1, 1, 1] = 1, 0.09
    ranks = [len(core) for core in tt_svd(array, error=0.2)]
    expect(ranks, [1] * 5, "it is the squares of the four steps' errors that add up")


@given(digits)
def test_each_axis_pairs_an_input_digit_with_an_output_digit(digits):
    ins, outs = digits
    weight = np.arange(math.prod(outs) * math.prod(ins)).reshape(math.prod(outs), -1)
    wanted = np.zeros(np.multiply(ins, outs), int)
    for (row, column), value in np.ndenumerate(weight):
        i, o = np.unravel_index(column, ins), np.unravel_index(row, outs)
        wanted[tuple(np.multiply(i, outs) + o)] = value
    expect(paired(weight, ins, outs), wanted, "a weight is in the wrong place")


def test_a_matrix_of_full_rank_can_be_a_train_of_rank_one():
    random = np.random.default_rng(0)
    weight = functools.reduce(np.kron, [random.normal(size=(n, n)) for n in (2, 3, 2)])
    dense, x = holding(Linear(12, 12), weight), tensor_of(random.normal(size=(2, 12)))
    small = compress_tensor_train(dense, (2, 3, 2), (2, 3, 2), error=1e-6)
    expect(small.parameter_count(), 4 + 9 + 4 + 12, "three small matrices, and the bias")
    expect(small(x), dense(x), "the compressed layer must do what the dense one did")
    thin = compress_svd(dense, error=1e-6)
    expect(thin(x), small(x), "a thin pair must do the same")
    assert thin.parameter_count() > thin.dense_parameter_count(), "but it can save nothing here"


def test_a_train_can_take_the_place_of_a_dense_layer_in_a_classifier():
    manual_seed(0)
    dense, labels = Linear(6, 4).double(), np.array([[3], [0]])
    weight, bias = array_of(dense.weight), array_of(dense.bias)
    small = compress_tensor_train(dense, (2, 3), (2, 2), error=1e-6)
    expect(small.rank, (4,), "a new layer's weights are random, so they need every rank")
    expect_gradients(
        lambda x: small(x[1:].relu()).sigmoid().gather(1, tensor_of(labels)),
        np.random.default_rng(0).normal(size=(3, 6)),
        twin=lambda x: 1 / (1 + np.exp(-x[1:].clip(0) @ weight.T - bias))[[[0], [1]], labels],
    )
