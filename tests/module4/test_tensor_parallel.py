import numpy as np
import pytest

from bowdrill import rankcheck
from bowdrill.testing import expect
from bowdrill.testing.ranks import Layer, expect_at_most, expect_of_each, small_numbers
from bowdrill.testing.tensors import tensor_of
from module2_tensors.given.tensor import Tensor
from module4_nn.tensor_parallel import SplitFeed, added_up, handed_out, total_of

X, GRAD = small_numbers(2, 3), small_numbers(2, 3, seed=1)


def test_a_total_leaves_its_terms_alone():
    def program(group):
        x = tensor_of(X * 10**group.rank, requires_grad=True)
        totals = total_of(group, x), total_of(group, x.T), total_of(group, x[0, 0].expand(2))
        assert not any(total.requires_grad for total in totals), "a total has no history"
        assert all(total.base is None for total in totals), "a total is a view; return its base"
        return [*totals, x / 10**group.rank]

    wanted = [11 * X, 11 * X.T, 11 * X[0, [0, 0]], X]
    expect_of_each(rankcheck.run(program, 2), lambda _: wanted, "three totals, and then x")


def test_a_value_that_is_handed_out_gets_every_rank_s_gradient():
    def program(group):
        x = tensor_of(np.array([1.0, 2.0]), requires_grad=True)
        out = handed_out(group, x)
        (out.sum() * 10**group.rank).backward()
        return [out, x.grad]

    expect_of_each(rankcheck.run(program, 3), lambda _: [[1, 2], [111, 111]], "it and its gradient")


def test_each_term_of_a_sum_gets_the_gradient_once():
    def program(group):
        x = tensor_of(np.array([1.0, 2.0]) * 10**group.rank, requires_grad=True)
        out = added_up(group, x)
        out.backward(tensor_of(np.array([3.0, 5.0])))
        return [out, x.grad]

    expect_of_each(rankcheck.run(program, 3), lambda _: [[111, 222], [3, 5]], "it and its gradient")


def split_pass(group, wide):
    feed, x = SplitFeed(group, Layer(3, wide), Tensor.relu, Layer(wide, 3)), tensor_of(X, True)
    out = feed(x)
    out.backward(tensor_of(GRAD))
    return feed, out, x.grad


@pytest.mark.parametrize(("ranks", "wide"), [(1, 2), (2, 4), (3, 4)])
def test_it_is_the_whole_network_forwards_and_backwards(ranks, wide):
    first, second, x = Layer(3, wide), Layer(wide, 3), tensor_of(X, True)
    out = second(first(x).relu())
    out.backward(tensor_of(GRAD))
    outcome = rankcheck.run(lambda group: split_pass(group, wide), ranks)
    for rank, (feed, found, grad) in enumerate(outcome.results):
        where, own = f"on rank {rank} of {ranks}", np.array_split(np.arange(wide), ranks)[rank]
        expect(found, out, f"the result {where}")
        expect(grad, x.grad, f"the gradient of x {where}")
        wanted = {
            "first_weight": first.weight.grad.numpy()[own],
            "first_bias": first.bias.grad.numpy()[own],
            "second_weight": second.weight.grad.numpy()[:, own],
            "second_bias": second.bias.grad.numpy(),
        }
        for name, p in feed.named_parameters():
            expect(p.grad, wanted.pop(name), f"the gradient of {name} {where}")
        assert not wanted, f"these are not Parameters: {list(wanted)}"


def test_a_rank_keeps_only_its_share_and_sends_only_the_narrow_signal():
    outcome = rankcheck.run(lambda group: split_pass(group, wide=40), 2)
    expect_at_most(outcome, bytes_sent=2 * X.nbytes, messages=4)
    kept = sum(p.storage.buffer.size for p in outcome.results[0][0].parameters())
    expect(kept, 2 * 60 + 20 + 3, "the numbers in the memory of its parameters")
