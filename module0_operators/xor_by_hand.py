"""Milestone: your first network, with weights that you choose yourself.

XOR ("exclusive or") is 1 when exactly one of its two inputs is 1. A neuron draws one straight line
through the plane and says which side a point is on, and no line has (0, 1) and (1, 0) on one side
with (0, 0) and (1, 1) on the other. Three neurons can do it. Finding their nine numbers takes some
thought, which is why module 1 teaches the computer to find them. Use no NumPy.
"""

from module0_operators.higher_order import dot
from module0_operators.module_tree import Module, Parameter
from module0_operators.stable_functions import sigmoid


class Neuron(Module):
    """A weight for each input, and a bias."""

    def __init__(self, weights: list[float], bias: float) -> None:
        self.weights, self.bias = Parameter(weights), Parameter(bias)

    def forward(self, inputs: list[float]) -> float:
        """Multiply each input by its weight, add them up with the bias, and return the sigmoid.

        A Parameter's value is its `data`.

        >>> Neuron([2.0, -1.0], bias=1.0)([1.0, 3.0])
        0.5
        """
        raise NotImplementedError("forward")


class Network(Module):
    """Two hidden neurons that look at the inputs, and a third that looks only at those two."""

    def __init__(self, first: Neuron, second: Neuron, output: Neuron) -> None:
        self.first, self.second, self.output = first, second, output

    def forward(self, inputs: list[float]) -> float:
        """Return what `output` makes of the results of `first` and `second`, in that order.

        >>> undecided = Neuron([0.0, 0.0], 0.0)
        >>> Network(undecided, undecided, Neuron([2.0, 4.0], -3.0))([1.0, 0.0])
        0.5
        """
        raise NotImplementedError("forward")


def xor_network() -> Network:
    """Return a Network that gives above 0.9 where XOR is 1, and below 0.1 where it is 0.

    It must still do so when each input is up to 0.1 away from 0 or 1. Ask which two simpler
    questions about the inputs settle XOR between them. Larger weights give firmer answers.

    >>> network = xor_network()
    >>> [round(network([a, b])) for a in (0.0, 1.0) for b in (0.0, 1.0)]
    [0, 1, 1, 0]
    """
    raise NotImplementedError("xor_network")
