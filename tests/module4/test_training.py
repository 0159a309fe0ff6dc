import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import counting_calls, tensor_of
from bowdrill.testing.views import numbers
from module4_nn import training as task
from module4_nn.given.module import Module, Parameter
from module4_nn.given.optim.algorithms import SGD
from module4_nn.training import accuracy, train_epoch, train_step

batch_sizes = st.lists(st.integers(1, 3), min_size=1, max_size=3)


class Offsets(Module):
    """Adds a learned number to each class's score, and notes how it was called."""

    def __init__(self):
        super().__init__()
        self.bias, self.modes, self.recorded = Parameter(tensor_of(np.zeros(3))), set(), False

    def forward(self, x):
        out = x + self.bias
        self.modes.add(self.training)
        self.recorded |= out.requires_grad
        return out


def examples(sizes):
    """Return scores of three classes, and targets, for batches of these sizes."""
    return [(numbers((n, 3), seed=k + 1), (np.arange(n) + k) % 3) for k, n in enumerate(sizes)]


def as_tensors(batches):
    return ((tensor_of(x), tensor_of(y)) for x, y in batches)


def descend_by_hand(batches, lr):
    """Return the loss of each example, batch by batch, and the final bias."""
    bias, losses = np.zeros(3), []
    for x, y in batches:
        p = np.exp(x + bias) / np.exp(x + bias).sum(1, keepdims=True)
        losses.append(-np.log(p[np.arange(len(y)), y]))
        bias = bias - lr * (p - np.eye(3)[y]).mean(0)
    return losses, bias


@settings(max_examples=15)
@given(batch_sizes)
@example([2, 2])  # the second step must not feel the first one's gradient
def test_each_step_descends_its_own_mean_loss(sizes):
    model, batches = Offsets(), examples(sizes)
    optimiser = SGD(model.parameters(), lr=0.5)
    losses, bias = descend_by_hand(batches, 0.5)
    for (x, y), wanted in zip(as_tensors(batches), losses):
        with counting_calls() as calls:
            loss = train_step(model, optimiser, x, y)
        expect(loss, wanted.mean(), "return the mean loss, from before the update")
        expect(loss.requires_grad, False, "return the loss without its history")
        assert calls["download"] <= 1, "read no value: only the check on the targets may"
    expect(model.bias, bias, "the parameters after the last step")


@settings(max_examples=15)
@given(batch_sizes)
@example([3, 1])  # a short batch counts for less
def test_an_epoch_trains_and_reports_the_mean_loss_per_example(sizes):
    model, batches = Offsets().eval(), examples(sizes)
    loss = train_epoch(model, SGD(model.parameters(), lr=0.5), as_tensors(batches))
    losses, bias = descend_by_hand(batches, 0.5)
    expect(loss, np.concatenate(losses).mean())
    expect(type(loss), float)
    expect(model.bias, bias, "the parameters after the epoch")
    expect(model.modes, {True}, "the model must be in training mode")


@settings(max_examples=25)
@given(batch_sizes)
@example([3, 1, 1])
@example([1, 3, 2])
def test_accuracy_counts_examples_in_evaluation_mode_with_no_history(sizes):
    model, batches = Offsets(), examples(sizes)
    hits = np.concatenate([x.argmax(1) == y for x, y in batches])
    expect(accuracy(model, as_tensors(batches)), hits.mean())
    expect(model.modes, {False}, "the model must be in evaluation mode")
    expect(model.recorded, False, "use `no_grad`")


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
