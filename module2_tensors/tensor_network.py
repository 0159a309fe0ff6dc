"""Milestone: a network of tensors learns a spiral, on nothing but your own code.

Module 1's network made a node for every single product. This one treats a batch of points as a
matrix, one point to a row, so that a whole layer is one `@` and one `+`. Use tensor operations,
with no NumPy and no loop over rows or elements.
"""

from collections.abc import Sequence

from module0_operators.module_tree import Module, Parameter
from module1_autodiff.given.points import Point
from module1_autodiff.rules import SOFTPLUS
from module1_autodiff.sgd import SGD
from module2_tensors.given.creation import tensor, zeros
from module2_tensors.given.pointwise import pointwise
from module2_tensors.given.randomness import normal
from module2_tensors.given.tensor import Tensor


class TensorParameter(Tensor, Parameter):
    """A leaf that `Module.parameters` finds, so that training can change it."""

    def __init__(self, value: Tensor) -> None:
        super().__init__(value.storage, value.layout)
        self.requires_grad_()


class Layer(Module):
    """Weighted sums. `weight` has the shape (inputs, outputs), and `bias` has (outputs,)."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self.weight, self.bias = TensorParameter(weight), TensorParameter(bias)

    def forward(self, x: Tensor) -> Tensor:
        """Take (batch, inputs) to (batch, outputs): each output's weighted sum, plus its bias.

        >>> Layer(tensor([[1.0], [10.0]]), tensor([0.5]))(tensor([[1.0, 2.0]])).tolist()
        [[21.5]]
        """
        raise NotImplementedError("forward")


class Network(Module):
    """Each hidden unit starts as a random, fairly sharp border across the plane."""

    def __init__(self, width: int = 20) -> None:
        self.hidden = Layer(normal((2, width)) * 3.0, normal((width,)) * 1.5)
        self.output = Layer(normal((width, 1)) * 0.1, zeros(1))

    def forward(self, x: Tensor) -> Tensor:
        """Score a batch of points: the `hidden` layer, then `tanh`, then the `output` layer.

        A score above 0 means label 1. Return the shape (batch,), not (batch, 1): that would
        broadcast against the labels to (batch, batch), with no error and no learning.

        >>> Network()(zeros(5, 2)).shape
        (5,)
        """
        raise NotImplementedError("forward")


def logistic_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Return how surprising the labels are: the mean over the batch, in a tensor of shape ().

    A point costs softplus(score) if its label is 0, and softplus(-score) if it is 1. That stays
    finite for any score, as the log of a sigmoid does not. `pointwise(SOFTPLUS, x)` applies it.

    >>> logistic_loss(tensor([1000.0, 1000.0]), tensor([1.0, 0.0])).item()
    500.0
    """
    raise NotImplementedError("logistic_loss")


def train_step(network: Module, optimizer: SGD, x: Tensor, labels: Tensor) -> float:
    """Take one step downhill on this batch's loss alone, and return what that loss was before.

    >>> network = Network()
    >>> batch = SGD(network.parameters(), lr=0.1), tensor([[0.5, 0.5]]), tensor([1.0])
    >>> train_step(network, *batch) > train_step(network, *batch)
    True
    """
    raise NotImplementedError("train_step")


def train(data: Sequence[tuple[Point, int]], batch: int = 10, most_passes: int = 15) -> Network:
    """Go through the data until the loss is small, printing it. This is done for you."""
    x, labels = tensor([point for point, _ in data]), tensor([float(label) for _, label in data])
    network = Network()
    optimizer = SGD(network.parameters(), lr=1.0)
    for number in range(1, most_passes + 1):
        batches = [slice(start, start + batch) for start in range(0, len(data), batch)]
        loss = sum(train_step(network, optimizer, x[b], labels[b]) for b in batches) / len(batches)
        print(f"pass {number}: loss {loss:.3f}")
        if loss < 0.03:
            break
    return network
