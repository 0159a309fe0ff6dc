from functools import cache

import numpy as np
import pytest

from bowdrill import rankcheck
from bowdrill.datasets import characters
from bowdrill.testing.ranks import expect_of_each
from bowdrill.testing.sequences import gpt_loss
from bowdrill.testing.tensors import numeric_gradient, tensor_of
from module2_tensors.given.randomness import manual_seed
from module4_nn.four_ranks import grid, mean_loss, train_deep, train_wide
from module4_nn.given.layers.activations import Sigmoid
from module4_nn.given.optim.algorithms import SGD, Adam
from module4_nn.transformer import GPT

TEXT = characters.SAMPLE.read_text("utf-8").lower()[2000:]
LETTERS = " etaoinsh"  # And one token for any other.
MAKERS = {"sgd": lambda ps: SGD(ps, 0.2), "adam": lambda ps: Adam(ps, 0.03, eps=1e-4)}


def batches():
    tokens = np.array([LETTERS.find(letter) + 1 for letter in TEXT[:32]]).reshape(2, 4, 4)
    return [(tensor_of(rows[:, :-1]), tensor_of(rows[:, 1:])) for rows in [*tokens, *tokens]]


def model_for(rank, depth=2):
    manual_seed(rank)
    return GPT(len(LETTERS) + 1, context=3, width=4, heads=2, depth=depth)


@cache
def alone(kind):
    model, losses = model_for(0), []
    optimiser = MAKERS[kind](model.parameters())
    for inputs, targets in batches():
        losses.append(mean_loss(model(inputs), targets))
        losses[-1].backward()
        optimiser.step()
        model.zero_grad()
    return [loss.item() for loss in losses]


@cache
def together(train, kind):
    sizes = {}

    def program(group):
        def make(parameters):
            sizes[group.rank] = sum(p.numel() for p in parameters)
            return MAKERS[kind](parameters)

        return train(group, model_for(group.rank), batches(), make)

    return rankcheck.run(program, 4), sizes


def test_the_grid_has_rows_of_two():
    outcome = rankcheck.run(lambda group: [part.members for part in grid(group)], 6)
    wanted = [[(row, row + 1), (n, n + 2, n + 4)] for row in (0, 2, 4) for n in (0, 1)]
    expect_of_each(outcome, wanted.__getitem__, "the ranks of its row and its column")


def test_both_ends_of_a_pipeline_keep_the_same_table():
    def program(group):
        train_deep(group, model := model_for(0, depth=0), batches()[:1], MAKERS["sgd"])
        return model.tokens.weight

    outcome = rankcheck.run(program, 4)
    expect_of_each(outcome, lambda _: outcome.results[0], "the table of tokens, beside rank 0's")


@pytest.mark.parametrize(
    ("train", "kind"), [(train_wide, "sgd"), (train_deep, "sgd"), (train_deep, "adam")]
)
def test_a_step_is_the_one_that_numpy_and_finite_differences_take(train, kind):
    """A fault underneath would be one process's too, so that is not the only judge."""
    texts = np.array([[2, 0, 3, 1], [1, 4, 4, 0]] * 2)
    batch = tensor_of(texts[[0, 2, 1, 3], :-1]), tensor_of(texts[[0, 2, 1, 3], 1:])
    named = {name: p.detach().numpy() for name, p in model_for(0, depth=1).named_parameters()}
    before = [array.astype(float) for array in named.values()]
    assert named["blocks.0.feed.0.weight"].std(), "weights must start random"

    def loss(*arrays):
        weights = dict(zip(named, arrays))
        return np.mean(
            [gpt_loss(text, weights, lambda x: 1 / (1 + np.exp(-x))) for text in texts[:2]]
        )

    def program(group):
        model = model_for(group.rank, depth=1)
        model.blocks[0].feed[1] = Sigmoid()
        return train(group, model, [batch, batch], MAKERS[kind])

    slopes = [numeric_gradient(loss, before, n) for n in range(len(before))]
    steps = [0.2 * x if kind == "sgd" else 0.03 * x / (abs(x) + 1e-4) for x in slopes]
    after = [x - step for x, step in zip(before, steps)]
    wanted = [loss(*before), loss(*after)]
    what = "the losses before and after a step (if only the second is wrong, so is a gradient)"
    expect_of_each(rankcheck.run(program, 4), lambda _: wanted, what, rtol=1e-4)


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("train", [train_wide, train_deep])
def test_four_ranks_follow_one_process(train, kind):
    expect_of_each(together(train, kind)[0], lambda _: alone(kind), "the losses", rtol=1e-4)


@pytest.mark.parametrize(("train", "share"), [(train_wide, 0.8), (train_deep, 0.3)])
def test_each_rank_has_only_a_share_of_the_weights_and_the_work(train, share):
    outcome, sizes = together(train, "sgd")
    whole = sum(p.numel() for p in model_for(0).parameters())
    fault = f"of {whole} weights, the ranks' optimisers have {sizes}"
    assert max(sizes.values()) <= share * whole, f"{fault}, and each may have {share:.0%}"
    alone.cache_clear()
    work = rankcheck.run(lambda _: alone("sgd"), 1).costs[0].operations
    most = max(costs.operations for costs in outcome.costs)
    assert most < 0.7 * work, f"a rank does {most:,} operations, and one process {work:,}"


def test_a_pipeline_runs_each_block_again_for_its_gradient():
    def program(group):
        model, calls = model_for(0), []
        for block in model.blocks:
            block.register_forward_pre_hook(lambda *_: calls.append(None))
        train_deep(group, model, batches()[:1], MAKERS["sgd"])
        return len(calls)

    expect_of_each(rankcheck.run(program, 4), lambda _: 4, "the calls of its block in one step")
