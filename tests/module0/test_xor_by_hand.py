import itertools
import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from module0_operators.xor_by_hand import Network, Neuron, xor_network

numbers = st.floats(-3, 3)


def fire(weights, bias, inputs):
    """What a neuron gives, worked out with none of the student's code."""
    return 0.5 + 0.5 * math.tanh(math.fsum([bias, *(w * x for w, x in zip(weights, inputs))]) / 2)


def run(network, inputs):
    values = {name: parameter.data for name, parameter in network.named_parameters()}

    def neuron(name, inputs):
        expect(len(values[f"{name}.weights"]), 2, f"the number of weights in `{name}`")
        return fire(values[f"{name}.weights"], values[f"{name}.bias"], inputs)

    return neuron("output", [neuron("first", inputs), neuron("second", inputs)])


@given(st.lists(st.tuples(numbers, numbers), max_size=4), numbers)
@example([(2.0, 1.0), (-1.0, 3.0)], 0.5)
@example([(1.0, 1.0), (2.0, -1.0), (0.5, 3.0)], -1000.0)
def test_a_neuron(weights_and_inputs, bias):
    weights, inputs = ([pair[n] for pair in weights_and_inputs] for n in (0, 1))
    expect(Neuron(weights, bias)(inputs), fire(weights, bias, inputs))


@given(numbers, numbers)
@example(1.0, 0.0)
def test_a_network(a, b):
    network = Network(Neuron([1.0, -2.0], 0.5), Neuron([0.5, 3.0], -1.0), Neuron([2.0, -1.5], 0.25))
    expect(network([a, b]), run(network, [a, b]))


@pytest.mark.parametrize("noise", [0.0, 0.1])
@pytest.mark.parametrize(("a", "b"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_the_weights_compute_xor(a, b, noise):
    network = xor_network()
    assert isinstance(network, Network), f"xor_network must return a Network, not {network!r}"
    for inputs in itertools.product((a, a - noise, a + noise), (b, b - noise, b + noise)):
        why = f"for {inputs} these weights must give {'above 0.9' if a != b else 'below 0.1'}"
        expect(run(network, inputs), float(a != b), why, rtol=0, atol=0.1)
