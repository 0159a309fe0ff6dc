"""Milestone: read handwriting, with nothing underneath but your own code.

The data is 4,000 digits from MNIST, as images of shape (1, 28, 28) with values from 0 to 1. The
goal is 95% on 1,000 others, which the network never sees in training. A network of linear layers
stalls short of that on so few examples; one that knows about neighbouring pixels does not.

The given layers only hold parameters: it is your functions that they call, and your kernels that
run. The first run also has to compile those, so it is the slowest. Use no NumPy.
"""

from random import Random

from module2_tensors.given.tensor import Tensor
from module4_nn.given.layers.activations import ReLU
from module4_nn.given.layers.basic import Dropout, Flatten, Linear
from module4_nn.given.layers.containers import Sequential
from module4_nn.given.layers.convolution import Conv2d, MaxPool2d
from module4_nn.given.module import Module
from module4_nn.given.optim.algorithms import Adam
from module4_nn.loader import batches
from module4_nn.training import train_epoch


def digit_network() -> Module:
    """Return a new network from images (batch, 1, 28, 28) to logits (batch, 10).

    It may have at most 30,000 parameters. A good start is two rounds of `Conv2d(inputs, outputs,
    5)`, `ReLU()` and `MaxPool2d(2)`, with 16 and then 32 channels; then `Flatten()`, `Dropout(p)`
    and one `Linear`. Work out on paper how many numbers reach that last layer.

    >>> sum(parameter.layout.size for parameter in digit_network().parameters()) <= 30_000
    True
    """
    raise NotImplementedError("digit_network")


def learn_digits(model: Module, images: Tensor, labels: Tensor, random: Random) -> list[float]:
    """Train the model in place, shuffling with `random`, and return the mean loss of each epoch.

    Choose the optimiser, its learning rate, the batch size and the number of epochs. With Adam, a
    rate of a few thousandths and batches of 50, five or six epochs are enough. Make the optimiser
    only once, or it will forget its averages.

    >>> from module2_tensors.given.creation import tensor
    >>> losses = learn_digits(Linear(1, 2), tensor([[1.0]]), tensor([0]), Random(0))
    >>> losses[-1] < losses[0]
    True
    """
    raise NotImplementedError("learn_digits")
