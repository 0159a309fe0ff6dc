import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill import rankcheck
from bowdrill.testing import expect
from bowdrill.testing.ranks import Layer, expect_at_most, expect_of_each, small_numbers
from bowdrill.testing.tensors import tensor_of
from module4_nn.data_parallel import (
    average_gradients,
    buckets,
    flattened,
    in_buckets,
    start_alike,
    unflatten_into,
)
from module4_nn.given.module import Parameter

KINDS = st.tuples(st.integers(1, 5), st.sampled_from(["float32", "float64"]))


@given(st.lists(KINDS, max_size=6), st.sampled_from([8, 16, 24]))
@example([(2, "float32"), (2, "float32")], 16)
@example([(1, "float32"), (1, "float64")], 16)
@example([(5, "float64"), (1, "float64"), (1, "float64")], 16)
def test_buckets_are_full_but_not_too_full(kinds, limit):
    tensors = [tensor_of(np.zeros(*kind)) for kind in kinds]
    runs = buckets(tensors, limit)
    assert [id(x) for run in runs for x in run] == list(map(id, tensors)), "keep them all, in order"

    def fits(run):
        size = sum(x.numel() * x.element_size() for x in run)
        return len(run) == 1 or (size <= limit and len({x.dtype for x in run}) == 1)

    lengths = [[len(x) for x in run] for run in runs]
    assert all(map(fits, runs)), f"one of {lengths} is empty, too large or of two dtypes"
    for run, following in zip(runs, runs[1:]):
        assert not fits([*run, following[0]]), f"one of {lengths} has room for the next tensor"


def test_a_row_holds_the_elements_in_order_and_gives_them_back():
    matrix, number = Parameter(tensor_of(np.array([[1.0, 2], [3, 4]])).T), tensor_of(np.array(5.0))
    row = flattened([matrix, number])
    expect(row, [1, 3, 2, 4, 5])
    assert not row.requires_grad, "the row has a history"
    unflatten_into([matrix, number], row * 10)
    expect([matrix, number], [np.array([[10, 30], [20, 40]]), 50], "the tensors afterwards")
    assert flattened([number]).storage is not number.storage, "the row must be new"


def test_only_one_bucket_is_in_memory():
    tensors = [tensor_of(np.ones(50)) for _ in range(6)]
    outcome = rankcheck.run(lambda _: in_buckets(tensors, 800, lambda row: row.mul_(2)), 1)
    expect(tensors, np.full((6, 50), 2))
    expect_at_most(outcome, peak_bytes=1300)


def test_every_rank_starts_from_rank_0():
    def program(group):
        tensors = [*Layer(2, 2, seed=group.rank).parameters(), tensor_of(np.array(group.rank + 7))]
        start_alike(group, tensors, limit=1000)
        return tensors

    wanted = [*Layer(2, 2).parameters(), 7]
    expect_of_each(rankcheck.run(program, 3), lambda _: wanted, "the tensors")


@given(st.integers(1, 3), st.sampled_from([8, 1000]))
def test_the_gradients_are_those_of_the_whole_batch(ranks, limit):
    inputs = small_numbers(6, 3)

    def program(group):
        model, share = Layer(3, 2), np.split(inputs, group.size)[group.rank]
        (model(tensor_of(share)) ** 2).mean().backward()
        average_gradients(group, list(model.parameters()), limit)
        return [p.grad for p in model.parameters()]

    weight, bias = (p.numpy() for p in Layer(3, 2).parameters())
    slopes = (inputs @ weight.T + bias) / 6
    wanted = [slopes.T @ inputs, slopes.sum(0)]
    expect_of_each(rankcheck.run(program, ranks), lambda _: wanted, "the gradients")


def test_a_missing_gradient_is_zeros_and_a_frozen_parameter_has_none():
    def program(group):
        parameters = [Parameter(tensor_of(np.ones(2)), n < 2) for n in range(3)]
        parameters[group.rank].grad = tensor_of(np.array([2.0, 4.0]) * 10**group.rank)
        average_gradients(group, parameters, 1000)
        return [p.grad for p in parameters]

    wanted = [np.array([1, 2]), np.array([10, 20]), None]
    expect_of_each(rankcheck.run(program, 2), lambda _: wanted, "the gradients")


def test_many_small_tensors_take_few_messages():
    def program(group):
        parameters = [Parameter(tensor_of(np.ones(2))) for _ in range(20)]
        average_gradients(group, parameters, limit=160)
        start_alike(group, parameters, limit=160)

    expect_at_most(rankcheck.run(program, 2), messages=6, bytes_sent=640)
