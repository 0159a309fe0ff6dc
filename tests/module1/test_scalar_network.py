"""The network is judged by its weights: its scores are worked out here, without its own code."""

import math
from random import Random

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from module1_autodiff import scalar_network
from module1_autodiff.given.points import points
from module1_autodiff.scalar import Scalar
from module1_autodiff.scalar_network import Network, Neuron, loss, train_epoch
from module1_autodiff.sgd import SGD

HIDDEN, LEARNING_RATE, MOST_EPOCHS = 12, 0.1, 10

coordinates = st.floats(-1, 1)


def parameters_of(network):
    """Each hidden neuron's two weights and bias, and then the output's weights and bias."""
    return [p for n in (*network.hidden, network.output) for p in (*n.weights, n.bias)]


def weights_of(network):
    return np.array([parameter.data for parameter in parameters_of(network)])


def scores(weights, inputs):
    hidden, output = np.split(weights, [len(weights) // 4 * 3])
    sums = np.array(inputs) @ hidden.reshape(-1, 3)[:, :2].T + hidden[2::3]
    return (sums * (sums.real > 0)) @ output[:-1] + output[-1]


def true_loss(weights, point, label):
    probability = 1 / (1 + np.exp(-scores(weights, point)))
    return -np.log(probability if label else 1 - probability)


def gradient_of(function, weights):
    """For a tiny h, f(x + ih) is f(x) + ih f'(x)."""
    return np.array(
        [function(weights + 1e-100j * row).imag * 1e100 for row in np.eye(len(weights))]
    )


def expect_scalar(actual, expected, why):
    assert isinstance(actual, Scalar), f"{why} must be a Scalar, not {actual!r}"
    expect(actual.data, expected, why, atol=1e-12)


def test_the_rules_are_kept():
    forbid(scalar_network, "numpy", "torch", "module1_autodiff.central_differences")


@given(st.lists(coordinates, min_size=1, max_size=4))
@example([3.0, -4.0])
def test_a_neuron(inputs):
    neuron, leaves = Neuron(len(inputs), Random(0)), [Scalar(x) for x in inputs]
    weights = [weight.data for weight in neuron.weights]
    expected = np.dot(weights, inputs) + neuron.bias.data
    expect_scalar(neuron(inputs), expected, "a neuron's result")
    neuron(leaves).backward()
    expect([p.grad for p in neuron.weights], inputs, "the weights' gradients")
    expect(neuron.bias.grad, 1.0, "the bias's gradient")
    expect([x.grad for x in leaves], weights, "the gradients of inputs that are Scalars")


@given(st.integers(1, 5), st.integers(0, 9), st.tuples(coordinates, coordinates))
@example(4, 0, (0.5, -1.0))
@example(4, 1, (-1.0, 0.75))
def test_a_network(hidden, seed, point):
    network = Network(hidden, seed)
    weights, score = weights_of(network), network(point)
    expect_scalar(score, scores(weights, point), "the score")
    score.backward()
    expected = gradient_of(lambda weights: scores(weights, point), weights)
    expect([p.grad or 0.0 for p in parameters_of(network)], expected, "the parameters' gradients")


@given(st.floats(-30, 30), st.sampled_from([0, 1]))
@example(2.0, 1)
@example(2.0, 0)
@example(0.0, 1)
@example(-1000.0, 1)
@example(1000.0, 0)
@example(1000.0, 1)
@example(-1000.0, 0)
def test_the_loss_is_minus_the_log_of_the_true_labels_probability(score, label):
    leaf = Scalar(score)
    result = loss(leaf, label)
    expect_scalar(result, np.logaddexp(0, score) - label * score, "the loss")
    result.backward()
    expect(leaf.grad, 0.5 + 0.5 * math.tanh(score / 2) - label, "the loss's slope along the score")


@pytest.mark.parametrize("count", [1, 2, 5])
def test_an_epoch_takes_one_step_for_each_example(count):
    network, examples = Network(4, seed=count), points("xor", count, seed=0)
    weights, losses = weights_of(network), []
    for point, label in examples:
        losses.append(true_loss(weights, point, label))
        weights -= 0.5 * gradient_of(lambda w, p=point, y=label: true_loss(w, p, y), weights)

    for parameter in network.parameters():
        parameter.grad = 100.0  # Left over from earlier, and not to be used.
    mean = train_epoch(network, SGD(network.parameters(), lr=0.5), examples)
    expect(weights_of(network), weights, "the weights after an epoch that began with old gradients")
    expect(mean, np.mean(losses), "the mean of the losses, each taken before its step, as a float")


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("name", ["line", "xor", "circle"])
def test_it_learns_to_label_95_percent_of_new_points(name, seed):
    network, examples = Network(HIDDEN, seed), points(name, 200, seed)
    optimizer = SGD(network.parameters(), LEARNING_RATE)
    unseen, labels = zip(*points(name, 1000, seed=1000 + seed))
    for _ in range(MOST_EPOCHS):
        train_epoch(network, optimizer, examples)
        accuracy = np.mean((scores(weights_of(network), unseen) > 0) == labels)
        if accuracy >= 0.95:
            break
    assert accuracy >= 0.95, f"after {MOST_EPOCHS} epochs it labels only {accuracy:.1%} rightly"
