import numpy as np
import pytest

from bowdrill import rankcheck
from bowdrill.testing import expect
from bowdrill.testing.ranks import Layer, expect_at_most, expect_of_each, small_numbers
from bowdrill.testing.tensors import tensor_of
from module4_nn.given.module import Parameter
from module4_nn.given.optim.algorithms import SGD, Adam
from module4_nn.sharded_optimiser import Sharded

MAKERS = {"sgd": lambda ps: SGD(ps, 0.125), "adam": lambda ps: Adam(ps, 0.5)}


def trained(optimiser_of, inputs):
    model = Layer(3, 2)
    optimiser = optimiser_of(model.parameters())
    for _ in range(3):
        optimiser.zero_grad()
        (model(tensor_of(inputs)) ** 2).mean().backward()
        optimiser.step()
    return list(model.parameters())


@pytest.mark.parametrize("ranks", [1, 2, 3])
@pytest.mark.parametrize("kind", MAKERS)
def test_it_learns_as_one_process_does(kind, ranks):
    inputs = small_numbers(6, 3)

    def program(group):
        share = np.split(inputs, ranks)[group.rank]
        return trained(lambda ps: Sharded(group, ps, MAKERS[kind]), share)

    wanted = trained(MAKERS[kind], inputs)
    expect_of_each(rankcheck.run(program, ranks), lambda _: wanted, "the weights after three steps")


def test_a_missing_gradient_is_zeros_and_a_frozen_parameter_stays():
    def program(group):
        parameters = [Parameter(tensor_of(np.ones(1)), n != 1) for n in range(3)]
        optimiser = Sharded(group, parameters, lambda ps: SGD(ps, 1))
        parameters[2 * (group.rank % 2)].grad = tensor_of(np.array([6.0]))
        optimiser.step()
        return parameters

    expect_of_each(rankcheck.run(program, 3), lambda _: [[-3], [1], [-1]], "the weights")


def test_it_steps_from_the_weights_as_they_now_are():
    def program(group):
        p = Parameter(tensor_of(np.zeros(2)))
        optimiser = Sharded(group, [p], lambda ps: SGD(ps, 1))
        p.data.fill_(10)
        p.grad = tensor_of(np.array([1.0, 2.0]))
        optimiser.step()
        return p

    expect_of_each(rankcheck.run(program, 2), lambda _: [9, 8], "the weights")


def test_a_rank_keeps_only_its_share_and_sends_no_more_than_an_all_reduce():
    models = [Parameter(tensor_of(np.ones(400))) for _ in range(4)]
    for p in models:
        p.grad = tensor_of(np.ones(400))

    def program(group):
        optimiser = Sharded(group, [models[group.rank]], MAKERS["adam"])
        optimiser.step()
        return optimiser

    outcome = rankcheck.run(program, 4)
    expect(models[0], np.full(400, 0.5))
    # A shard is 800 bytes. It has two averages, and may have a gradient.
    expect_at_most(outcome, bytes_sent=6 * 800, bytes_held=4 * 800 + 200)
