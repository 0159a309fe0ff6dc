"""The loop that joins everything: predict, measure the loss, backpropagate, update, repeat.

It is a few lines, and each is a classic bug when left out. None of those bugs raises an error: the
network merely learns less well than it should, or seems to have learned more than it has.
Use no NumPy.
"""

from collections.abc import Iterable

from module2_tensors.given.tensor import Tensor
from module2_tensors.recording import detach, no_grad
from module4_nn.cross_entropy import cross_entropy
from module4_nn.given.module import Module
from module4_nn.given.optim.optimizer import Optimizer

Batches = Iterable[tuple[Tensor, Tensor]]


def train_step(model: Module, optimiser: Optimizer, inputs: Tensor, targets: Tensor) -> Tensor:
    """Learn from one batch. Return its mean cross-entropy before the update, as a 0-D tensor.

    Gradients add up until `optimiser.zero_grad()` clears them, and `optimiser.step()` applies them.
    Return the loss without its history. Do not read its value here: a GPU would have to stop and
    wait, and module 3's compiler could not capture the step.

    >>> from module2_tensors.given.creation import tensor
    >>> from module4_nn.given.optim.algorithms import SGD
    >>> from module4_nn.linear import Linear
    >>> model, batch = Linear(1, 2), (tensor([[1.0]]), tensor([0]))
    >>> optimiser = SGD(model.parameters(), lr=0.5)
    >>> train_step(model, optimiser, *batch).item() > train_step(model, optimiser, *batch).item()
    True
    """
    raise NotImplementedError("train_step")


def train_epoch(model: Module, optimiser: Optimizer, batches: Batches) -> float:
    """Put the model in training mode, and learn from each batch. Return the mean loss per example.

    Batches may differ in size, and may be a generator, which can be read only once.

    >>> from module2_tensors.given.creation import tensor
    >>> from module4_nn.given.optim.algorithms import SGD
    >>> from module4_nn.linear import Linear
    >>> model = Linear(1, 2, bias=False)
    >>> round(train_epoch(model, SGD(model.parameters()), [(tensor([[0.0]]), tensor([1]))]), 4)
    0.6931
    """
    raise NotImplementedError("train_epoch")


def accuracy(model: Module, batches: Batches) -> float:
    """Return the fraction of the examples for which the target has the model's highest score.

    Put the model in evaluation mode, so that dropout is off, and leave it so. Record no history.

    >>> from module2_tensors.given.creation import tensor
    >>> from module4_nn.given.layers.basic import Identity
    >>> accuracy(Identity(), [(tensor([[0.1, 0.9], [0.8, 0.2]]), tensor([1, 1]))])
    0.5
    """
    raise NotImplementedError("accuracy")
