import itertools

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill import rankcheck
from bowdrill.testing import expect
from bowdrill.testing.ranks import Layer, expect_at_most, small_numbers
from bowdrill.testing.tensors import tensor_of
from module4_nn.pipeline_schedule import all_forward_first, run_stage, schedule


def spelt(order):
    return " ".join("BF"[is_forward] + str(number) for is_forward, number in order)


@given(st.integers(1, 5), st.integers(1, 7))
@example(4, 2)
def test_a_stage_does_all_its_work_and_holds_little(stages, count):
    for stage in range(stages):
        order = schedule(stage, stages, count)
        where = f"stage {stage} does {spelt(order)}"
        for kind in True, False:
            numbers = [number for is_forward, number in order if is_forward == kind]
            assert numbers == list(range(count)), f"{where}: a pass is missing, or out of order"
        held = list(itertools.accumulate(1 if work[0] else -1 for work in order))
        assert min(held) >= 0, f"{where}: a backward pass comes before its forward one"
        assert max(held) <= stages - stage, f"{where}, and so holds {max(held)} histories"


def finish(orders):
    """Return when the last pass ends, if a forward one takes 1 and a backward one 2."""
    ends, clocks, queues = {}, [0] * len(orders), [list(order) for order in orders]
    while any(queues):
        before = len(ends)
        for stage, queue in enumerate(queues):
            if queue:
                source = stage - 1 if queue[0][0] else stage + 1
                ready = ends.get((source, *queue[0])) if 0 <= source < len(orders) else 0
                if ready is not None:
                    clocks[stage] = max(clocks[stage], ready) + (1 if queue[0][0] else 2)
                    ends[stage, *queue.pop(0)] = clocks[stage]
        assert len(ends) > before, f"a deadlock, with these left: {list(map(spelt, queues))}"
    return max(clocks)


@given(st.integers(1, 5), st.integers(1, 7))
@example(2, 2)
def test_it_takes_no_longer_than_the_plain_schedule(stages, count):
    orders = [schedule(stage, stages, count) for stage in range(stages)]
    expect(finish(orders), 3 * (count + stages - 1), f"the time of {list(map(spelt, orders))}")


def loss(out, number):
    return (out * (number + 1)).sum()


def pipeline(stages, count, order_of, rows=1):
    inputs = [tensor_of(small_numbers(rows, 2, seed=n)) for n in range(count)]

    def program(group):
        layer, order = Layer(2, 2, seed=group.rank), order_of(group.rank, stages, count)
        mean = run_stage(group, order, lambda x: layer(x).abs(), inputs, loss, inputs[0])
        return mean, [p.grad for p in layer.parameters()]

    return inputs, rankcheck.run(program, stages)


def plain(stage, stages, count):
    return all_forward_first(count)


@pytest.mark.parametrize("order_of", [plain, schedule])
@pytest.mark.parametrize(("stages", "count"), [(1, 2), (2, 1), (2, 3), (4, 5)])
def test_the_stages_get_the_gradients_of_the_whole_model(stages, count, order_of):
    inputs, outcome = pipeline(stages, count, order_of)
    layers, total = [Layer(2, 2, seed=rank) for rank in range(stages)], 0
    for number, x in enumerate(inputs):
        for layer in layers:
            x = layer(x).abs()
        total = total + loss(x, number) / count
    total.backward()
    for rank, (mean, grads) in enumerate(outcome.results):
        expect(mean, total if rank == stages - 1 else None, f"what stage {rank} returns")
        expect(grads, [p.grad for p in layers[rank].parameters()], f"stage {rank}'s gradients")
    assert not outcome.results[-1][0].requires_grad, "the mean has a history"


def test_memory_does_not_grow_with_the_micro_batches():
    few, many = (pipeline(3, count, schedule, rows=30)[1] for count in (4, 10))
    expect_at_most(many, peak_bytes=max(costs.peak_bytes for costs in few.costs) + 200)
    expect_at_most(many, messages=20, bytes_sent=20 * np.zeros((30, 2)).nbytes)
