from functools import partial

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect, llamas
from bowdrill.testing.tensors import operations_of, tensor_of
from module2_tensors.recording import no_grad
from module4_nn.kv_cache import Cache, Reader
from module4_nn.modern_block import Llama

TEXTS = st.lists(st.integers(0, 1), min_size=2, max_size=5)
RUNS = "the calls of `run`, as (tokens, start, count)"


def test_new_keys_join_the_old_and_stale_ones_are_not_seen():
    query, key, value = np.random.default_rng(0).integers(-2, 3, (3, 2, 4, 2)).astype("float32")
    cache = Cache(depth=2, groups=2, room=5, size=2)

    def attend(layer, places, scale=1):
        new = (tensor_of(x[:, places] * scale) for x in (query, key, value))
        return cache.attend(tensor_of(np.array(places)), layer, *new)

    attend(1, [0, 1, 2, 3], scale=9)
    for places in [0, 1], [2], [3]:
        attend(0, places, scale=5)
        wanted = llamas.attention(query[:, places], key, value, places)
        expect(attend(1, places), wanted, f"the answers at places {places}", atol=1e-5)


def running(room):
    config, parts = llamas.TINY, llamas.Drawn()
    model, cache = Llama(config, parts), Cache(config.depth, config.groups, room, config.size)

    def run(tokens, start, count):
        places = tensor_of(np.arange(start, start + len(tokens)))
        with no_grad():
            x = model.read(tensor_of(np.array(tokens)), places, partial(cache.attend, places))
            return model.scores(x[-count:])

    return run, partial(llamas.logits, config, parts.weights)


def test_every_place_runs_the_same_operations_and_reads_no_value():
    run, _ = running(room=6)
    first, *later = (operations_of(partial(run, [1], place, 1)) for place in (0, 1, 5))
    assert "download" not in {name for name, _ in first}, "it reads the value of a tensor"
    assert all(one == first for one in later), "the shapes of its work depend on the place"


def test_a_token_costs_the_same_however_many_came_before():
    run, logits = running(room=6)
    reader, text, costs = Reader(run), [3, 1, 4, 1, 0, 2], []
    for length in range(1, 7):
        found = []
        work = operations_of(lambda: found.append(reader(text[:length])))  # noqa: B023
        costs.append(sum(np.prod(shapes[0]) for name, shapes in work if name == "matmul"))
        expect(found[0], logits(text[:length])[-1:], rtol=1e-3, atol=1e-4)
    expect(costs, costs[:1] * 6, "the results of products, for each token")


@given(TEXTS, TEXTS, st.integers(1, 2))
@example([0, 1], [0, 1], 1)
@example([0, 1, 1], [1, 1, 1, 0], 1)
@example([0, 1, 1], [0, 1], 2)
def test_a_reader_runs_only_what_is_new_or_wanted(first, second, count):
    calls, text = [], list(first)
    reader = Reader(lambda *call: calls.append(call) or "the logits")
    reader(text)
    text[:] = second
    assert reader(text, count) == "the logits"
    start = max(n for n in range(len(second) - count + 1) if first[:n] == second[:n])
    expect(calls, [(first, 0, 1), (second[start:], start, count)], RUNS)


def test_a_run_that_is_cut_short_is_not_trusted():
    calls = []

    def run(*call):
        calls.append(call)
        if 9 in call[0]:
            raise ZeroDivisionError

    reader = Reader(run)
    reader([1, 2, 3])
    with pytest.raises(ZeroDivisionError):
        reader([1, 9, 3])
    reader([1, 2, 3, 4])
    expect(calls[-1:], [([2, 3, 4], 1, 1)], RUNS)
