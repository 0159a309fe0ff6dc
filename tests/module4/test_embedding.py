import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import counting_calls, expect_gradients, tensor_of
from bowdrill.testing.views import Sample, numbers, samples, shapes
from module4_nn import embedding as task
from module4_nn.embedding import embedding

tokens = samples(shapes(max_size=3), "int64", among=[0, 1, 2])
tables = samples(st.tuples(st.integers(3, 4), st.integers(1, 3)))


@given(tokens, tables)
@example(Sample(np.array(2)), Sample(numbers((3, 2))))
@example(Sample(np.zeros((2, 0), "int64")), Sample(numbers((3, 2))))
def test_each_token_becomes_its_row(tokens, weight):
    expect(embedding(tensor_of(tokens), tensor_of(weight)), weight.array[tokens.array])


@settings(max_examples=20)
@given(tokens, tables)
@example(Sample(np.array([1, 1])), Sample(numbers((3, 2))))
def test_a_row_gets_the_gradients_of_all_its_uses(tokens, weight):
    expect_gradients(embedding, tokens, weight, twin=lambda tokens, weight: weight[tokens])


def test_rows_are_looked_up_all_at_once_and_not_multiplied():
    with counting_calls() as calls:
        embedding(tensor_of(np.array([[0, 2], [1, 2]])), tensor_of(numbers((3, 2))))
    expect((calls["gather"], calls["matmul"]), (1, 0), "these are the gathers and the products")


@pytest.mark.parametrize("token", [-1, 3])
def test_a_token_outside_the_vocabulary_is_an_error(token):
    with pytest.raises(IndexError):
        embedding(tensor_of(np.array([token])), tensor_of(numbers((3, 2))))


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch", "bowdrill")
