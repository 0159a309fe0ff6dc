import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.factors import array_of, expect_layer, generators, largest_allocation, small
from bowdrill.testing.tensors import tensor_of
from module4_nn.low_rank import TensorFoldLinear

sizes = st.integers(1, 4)


@pytest.mark.parametrize("bias", [True, False])
def test_the_parameters_are_two_factors_and_a_bias_of_zeros(bias):
    layer = TensorFoldLinear(5, 3, 2, bias=bias)
    found = [(name, parameter.shape) for name, parameter in layer.named_parameters()]
    expect(found, [("U", (5, 2)), ("V", (2, 3)), ("bias", (3,))][: 2 + bias], "names and shapes")
    expect(layer.bias, np.zeros(3) if bias else None, "the bias")


@pytest.mark.parametrize("init", ["xavier", "simple"])
def test_each_factor_fills_its_own_range(init):
    layer = TensorFoldLinear(120, 30, 10, init=init)
    for name in "UV":
        factor = array_of(getattr(layer, name))
        bound = math.sqrt(6 / sum(factor.shape)) if init == "xavier" else 0.05
        ends = [factor.min(), factor.max()]
        expect(ends, [-bound, bound], f"the least and greatest of {name}", rtol=0.15)


@settings(max_examples=20)
@given(sizes, sizes, sizes, st.booleans(), st.sampled_from([(), (2,), (2, 3)]), generators)
def test_it_acts_as_the_product_of_its_factors(inputs, outputs, rank, bias, batch, random):
    layer = TensorFoldLinear(inputs, outputs, rank, bias=bias)
    x = small(random, (*batch, inputs))
    expect_layer(layer, x, lambda x, U, V, bias=0: np.einsum("...i,ir,ro->...o", x, U, V) + bias)


def test_the_wide_matrix_is_never_built():
    layer, x = TensorFoldLinear(20, 20, 1), tensor_of(np.ones((1, 20), "float32"))
    assert largest_allocation(lambda: layer(x)) < 20 * 20, "multiply x by U first, and then by V"


@settings(max_examples=20)
@given(sizes, sizes, sizes, st.booleans())
def test_the_dense_count_is_that_of_a_weight_and_any_bias(inputs, outputs, rank, bias):
    layer = TensorFoldLinear(inputs, outputs, rank, bias=bias)
    dense = np.zeros((outputs, inputs)).size + (outputs if bias else 0)
    expect(layer.dense_parameter_count(), dense, "count the bias only if there is one")
