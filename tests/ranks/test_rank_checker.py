"""Each planted fault must be named, with the lines that are marked `# here`."""

import inspect
import re

import pytest

from bowdrill import pictures, rankcheck
from bowdrill.benchmarks import scaling
from bowdrill.testing import expect
from bowdrill.testing.parity import plain_bowdrill
from module2_tensors.given.autograd import is_grad_enabled, no_grad
from module2_tensors.given.creation import ones, rand, zeros
from module2_tensors.given.randomness import manual_seed
from module4_nn.collectives import all_reduce, broadcast, neighbours
from module4_nn.tensor_parallel import handed_out

FAULTS = []


@pytest.fixture(autouse=True)
def plain():
    with plain_bowdrill():
        yield


def fault(words, ranks=2):
    return lambda program: FAULTS.append(pytest.param(program, ranks, words, id=program.__name__))


@fault("deadlock:.*rank 0 waits for rank 1 .*rank 1 waits for rank 0 ")
def both_receive_first(group):
    group.receive(zeros(1), 1 - group.rank)  # here
    group.send(zeros(1), 1 - group.rank)


@fault("rank 0 waits for rank 3 .*1 waits for rank 0 .*2 waits for rank 1 .*3 waits for rank 2 ", 4)
def a_ring_that_nobody_starts(group):
    right, left = neighbours(group)
    x = group.receive(zeros(1), left)  # here
    group.send(x, right)


@fault("rank 0 waits for rank 1, which has ended.*rank 1 never receives", 3)
def a_ring_that_listens_the_wrong_way(group):
    right, _ = neighbours(group)
    group.send(zeros(1), right)  # here
    if group.rank == 0:
        group.receive(zeros(1), right)  # here


@fault("rank 1 waits for rank 0, which has ended")
def one_rank_takes_a_step_more(group):
    for _ in range(2 + group.rank):
        all_reduce(group, ones(2))  # here


@fault("rank 0 waits for rank 2, which has ended", 3)
def only_rank_0_reduces_its_loss(group):
    if group.rank == 0:
        all_reduce(group, ones(3))  # here


@fault("lost message:.*rank 1 never receives.*rank 0 never receives")
def each_thinks_that_it_is_the_root(group):
    broadcast(group, ones(1), root=group.rank)  # here


@fault("rank 0 waits for rank 1 .*rank 1 waits for rank 0 ")
def neither_thinks_that_it_is_the_root(group):
    broadcast(group, ones(1), root=1 - group.rank)  # here


@fault("rank 1 never receives the float32 of shape .3,. that rank 0 sent")
def a_message_too_many(group):
    if group.rank == 0:
        group.send(zeros(2), 1)
        group.send(zeros(3), 1)  # here
    else:
        group.receive(zeros(2), 0)


@fault("rank 0 sent float32 of shape .2, 3..*rank 1 expects float32 of shape .3, 2.")
def a_transposed_message(group):
    if group.rank == 0:
        group.send(zeros(2, 3), 1)  # here
    else:
        group.receive(zeros(3, 2), 0)  # here


@fault("sent int64 .*expects float32 ")
def another_dtype(group):
    if group.rank == 0:
        group.send(zeros(2).long(), 1)  # here
    else:
        group.receive(zeros(2), 0)  # here


@fault("mismatched")
def a_short_last_batch(group):
    all_reduce(group, ones(6 - 2 * group.rank))  # here


@fault("mismatched")
def collectives_in_another_order(group):
    if group.rank == 0:
        all_reduce(group, ones(2))  # here
    broadcast(group, ones(4), root=1)  # here
    if group.rank == 1:
        all_reduce(group, ones(2))


@fault("among .0, 1.", 3)
def the_wrong_group(group):
    if group.rank == 0:
        group.among([0, 1]).send(zeros(1), 1)  # here
    elif group.rank == 1:
        group.receive(zeros(1), 0)  # here


@fault("rank 0 waits for rank 1, which has ended")
def one_rank_skips_its_backward_pass(group):
    loss = handed_out(group, ones(2, requires_grad=True)).sum()
    if group.rank == 0:
        loss.backward()  # here


@fault("rank 1 waits for rank 2 .*rank 2 waits for rank 1 ", 3)
def a_stage_waits_for_a_gradient_too_soon(group):
    if group.rank == 1:
        group.receive(zeros(1), 2)  # here
        group.send(zeros(1), 2)
    elif group.rank == 2:
        x = group.receive(zeros(1), 1)  # here
        group.send(x, 1)


@fault("never receives the float32 of shape .0,.")
def an_empty_part_is_not_received(group):
    if group.rank == 0:
        group.send(zeros(0), 1)  # here


@pytest.mark.parametrize(("program", "ranks", "words"), FAULTS)
def test_a_fault_is_named_with_its_lines(program, ranks, words):
    with pytest.raises(rankcheck.RankFault, match=f"(?s){words}") as caught:
        rankcheck.run(program, ranks)
    lines, first = inspect.getsourcelines(program)
    marked = {number for number, line in enumerate(lines, first) if line.endswith("# here\n")}
    assert set(map(int, re.findall(r"test_rank_checker.py:(\d+)", str(caught.value)))) == marked


@pytest.mark.parametrize("to", [-1, 1, 2])
def test_a_rank_s_own_error_says_which_rank(to):
    with pytest.raises(ValueError, match=f"cannot send to rank {to}") as caught:
        rankcheck.run(lambda group: group.rank and group.send(zeros(1), to), 2)
    assert caught.value.__notes__ == ["on rank 1 of 2"]


def test_each_rank_has_its_own_mode_and_random_numbers():
    def program(group):
        manual_seed(group.rank)
        if group.rank == 0:
            with no_grad():
                group.receive(zeros(1), 1)
                return [is_grad_enabled(), rand(()).item()]
        group.send(rand(1), 0)
        return [is_grad_enabled(), rand(()).item()]

    first, second = (rand((), generator=manual_seed(0)), [manual_seed(1), rand(1), rand(())][-1])
    before = manual_seed(9).draws
    expect(rankcheck.run(program, 2).results, [[False, first], [True, second]])
    assert is_grad_enabled() and manual_seed.__self__.draws == before


def test_a_star_is_counted_by_hand():
    def star(group):
        x = ones(250)
        for other in range(1, 4) if group.rank == 0 else ():
            group.send(x, other)
        return x if group.rank == 0 else group.receive(x, 0)

    outcome = rankcheck.run(star, 4, rankcheck.Machine(1, 500, 250))
    counts = [[x.bytes_sent, x.bytes_received, x.rounds, x.peak_bytes] for x in outcome.costs]
    assert counts == [[3000, 0, 3, 1000], *([0, 1000, n, 1000] for n in (1, 2, 3))]
    expect([[x.seconds, x.idle_seconds] for x in outcome.costs], [[1, 0], [4, 3], [7, 6], [10, 9]])
    assert len(pictures.timeline("A star", outcome).axes[0].texts) == 3


@pytest.mark.parametrize("ranks", [2, 8, 13])
def test_the_model_of_many_ranks_has_the_checker_s_counts(ranks):
    expect(scaling.counted(ranks), scaling.of_a_ring(ranks))
