"""Milestone: a network that finds its own weights.

In module 0 you chose nine numbers by hand. Here your operators, rules, engine and optimiser choose
them, for any set of points: a line, XOR or a circle. Every gradient must come from `backward`.

>>> from module1_autodiff.given.points import points
>>> network = Network(hidden=12, seed=0)
>>> optimizer = SGD(network.parameters(), lr=0.1)
>>> losses = [train_epoch(network, optimizer, points("circle", 100, n)) for n in range(4)]
>>> losses[-1] < losses[0], network((0.0, 0.0)).data > 0, network((0.9, 0.9)).data > 0
(True, True, False)

Use no NumPy.
"""

from collections.abc import Sequence
from random import Random

from module0_operators.module_tree import Module
from module1_autodiff.given.points import Point
from module1_autodiff.scalar import Scalar, ScalarParameter
from module1_autodiff.sgd import SGD


class Neuron(Module):
    """A list of `weights` and a `bias`. They start at random, or all neurons would learn alike."""

    def __init__(self, inputs: int, random: Random) -> None:
        self.weights = [ScalarParameter(random.uniform(-1, 1)) for _ in range(inputs)]
        self.bias = ScalarParameter(random.uniform(0, 0.2))
        # `parameters` does not look inside lists, so each weight is made an attribute as well.
        vars(self).update({f"weight{n}": weight for n, weight in enumerate(self.weights)})

    def forward(self, inputs: Sequence[Scalar | float]) -> Scalar:
        """Return the bias plus each input times its weight, with no sigmoid this time.

        Compute with the parameters themselves: their `data` is a float, which records nothing.

        >>> neuron = Neuron(2, Random(0))
        >>> neuron([3.0, 4.0]).backward()
        >>> [weight.grad for weight in neuron.weights], neuron.bias.grad
        ([3.0, 4.0], 1.0)
        """
        raise NotImplementedError("forward")


class Network(Module):
    """A list of `hidden` neurons that look at a point, and an `output` that looks at them."""

    def __init__(self, hidden: int, seed: int) -> None:
        random = Random(seed)
        self.hidden = [Neuron(2, random) for _ in range(hidden)]
        self.output = Neuron(hidden, random)
        vars(self).update({f"hidden{n}": neuron for n, neuron in enumerate(self.hidden)})

    def forward(self, point: Point) -> Scalar:
        """Return the point's score: what `output` makes of the `relu` of each hidden neuron.

        A score above 0 means label 1. Without the `relu`, the border could only be a straight line.

        >>> round(Network(hidden=2, seed=0)((0.5, 0.5)).data, 4)
        0.485
        """
        raise NotImplementedError("forward")


def loss(score: Scalar, label: int) -> Scalar:
    """Return -log(p), where p is the probability that the score gives to the true label.

    Label 1 has probability sigmoid(score), and label 0 the rest. But for a very wrong score p
    rounds to 0, whose log is infinite: simplify on paper until one of your operators appears.

    >>> round(loss(Scalar(0.0), 1).data, 4), loss(Scalar(1000.0), 0).data
    (0.6931, 1000.0)
    """
    raise NotImplementedError("loss")


def train_epoch(network: Network, optimizer: SGD, examples: Sequence[tuple[Point, int]]) -> float:
    """Take one step down the loss of each example in turn, and return the mean of those losses.

    Each step must follow that example's gradient alone, whatever was left in `grad` before.

    >>> network = Network(hidden=2, seed=0)
    >>> optimizer, examples = SGD(network.parameters(), lr=0.1), [((0.5, 0.5), 1)]
    >>> train_epoch(network, optimizer, examples) > train_epoch(network, optimizer, examples)
    True
    """
    raise NotImplementedError("train_epoch")
