import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill import rankcheck
from bowdrill.testing import expect
from bowdrill.testing.ranks import expect_at_most, expect_of_each
from bowdrill.testing.tensors import tensor_of
from module4_nn.collectives import all_gather, all_reduce, broadcast, reduce_scatter

RANKS, LENGTHS = st.integers(1, 6), st.integers(1, 8)


def rows_for(ranks, length):
    """Rank r has 1, 2, 3... times 10**r, so the digits of a total say whose numbers are in it."""
    return np.outer(10 ** np.arange(ranks), np.arange(1, length + 1))


def on_rows(rows, collective):
    def program(group):
        x = tensor_of(rows[group.rank])
        returned = collective(group, x)
        return x if returned is None else returned

    return rankcheck.run(program, len(rows))


@given(RANKS, st.integers(0, 5))
@example(3, 1)
@example(5, 4)
def test_a_broadcast_gives_everyone_the_root_s_values(ranks, root):
    rows, root = rows_for(ranks, 2), root % ranks
    outcome = on_rows(rows, lambda group, x: broadcast(group, x, root))
    expect_of_each(outcome, lambda _: rows[root], "the values afterwards")


@pytest.mark.parametrize("ranks", [2, 4, 7, 16])
def test_a_broadcast_doubles_its_reach_in_each_round(ranks):
    outcome = on_rows(np.ones((ranks, 4)), lambda group, x: broadcast(group, x, 1))
    expect_at_most(outcome, rounds=math.ceil(math.log2(ranks)), bytes_received=32)


@given(RANKS, LENGTHS)
@example(3, 3)
@example(3, 4)
@example(4, 2)
def test_each_rank_gets_the_total_of_its_own_part(ranks, length):
    rows = rows_for(ranks, length)
    totals = np.array_split(rows.sum(0), ranks)
    expect_of_each(on_rows(rows, reduce_scatter), totals.__getitem__, "the part that is returned")


def test_that_total_is_left_in_the_row():
    rows = rows_for(3, 3)
    outcome = on_rows(rows, lambda group, x: [reduce_scatter(group, x), x[group.rank]][1])
    expect_of_each(outcome, rows.sum(0).__getitem__, "its own part of the row")


@given(RANKS, LENGTHS)
@example(3, 4)
@example(4, 2)
def test_everyone_gathers_every_part(ranks, length):
    rows = rows_for(ranks, length)
    whole = np.concatenate([np.array_split(row, ranks)[rank] for rank, row in enumerate(rows)])
    expect_of_each(on_rows(rows, all_gather), lambda _: whole, "the row afterwards")


@given(RANKS, LENGTHS)
def test_everyone_gets_the_total(ranks, length):
    rows = rows_for(ranks, length)
    expect_of_each(on_rows(rows, all_reduce), lambda _: rows.sum(0), "the row afterwards")


def test_the_values_may_be_combined_in_another_way():
    def keep_larger(total, x):
        total.copy_(total.maximum(x))

    rows = np.array([[1, 8, 3], [7, 2, 3], [4, 5, 9]])
    outcome = on_rows(rows, lambda group, x: all_reduce(group, x, keep_larger))
    expect_of_each(outcome, lambda _: [7, 8, 9], "the largest")


def test_every_rank_rounds_alike():
    rows = np.random.default_rng(0).normal(size=(5, 20)).astype("float32")
    outcome = on_rows(rows, all_reduce)
    expect(outcome.results[0], rows.sum(0), atol=1e-5)
    expect_of_each(outcome, lambda _: outcome.results[0], "rank 0's very bits", rtol=0, atol=0)


@pytest.mark.parametrize("ranks", [2, 4, 6])
@pytest.mark.parametrize(
    ("collective", "laps"), [(reduce_scatter, 1), (all_gather, 1), (all_reduce, 2)]
)
def test_it_is_a_ring_and_not_a_star(collective, laps, ranks):
    outcome, part = on_rows(np.ones((ranks, 60)), collective), 480 // ranks
    steps = laps * (ranks - 1)
    expect_at_most(outcome, bytes_sent=steps * part, rounds=steps, peak_bytes=480 + 2 * part + 32)
    for rank, costs in enumerate(outcome.costs):
        strangers = costs.partners - {(rank + 1) % ranks, (rank - 1) % ranks}
        assert not strangers, f"rank {rank} of {ranks} talks to {strangers}, beyond its neighbours"
