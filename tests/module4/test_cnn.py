from random import Random

import numpy as np
import pytest

from bowdrill.datasets import mnist
from bowdrill.testing import expect
from bowdrill.testing.factors import array_of, convolved
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import expect_gradients, numeric_gradient
from module2_tensors.given.creation import ones, tensor
from module2_tensors.given.devices import use_backend
from module2_tensors.given.python_backend import PythonBackend
from module2_tensors.given.randomness import manual_seed
from module3_fast.given.numba_backend import NumbaBackend
from module4_nn import cnn as task
from module4_nn.cnn import digit_network, learn_digits
from module4_nn.given.layers.activations import ReLU, Sigmoid
from module4_nn.given.layers.basic import Dropout, Flatten, Linear
from module4_nn.given.layers.containers import Sequential
from module4_nn.given.layers.convolution import Conv2d, MaxPool2d
from module4_nn.given.optim.algorithms import Adam
from module4_nn.loader import batches
from module4_nn.training import accuracy, train_epoch


@pytest.fixture(autouse=True)
def your_kernels():
    with use_backend(NumbaBackend()):
        manual_seed(0)
        yield


def digits(train):
    images, labels = mnist.read(train=train)
    return tensor(images[:, None] / np.float32(255)), tensor(labels)


def test_the_network_is_small_and_convolutional():
    model = digit_network()
    count = sum(parameter.layout.size for parameter in model.parameters())
    assert count <= 30_000, f"the network has {count:,} parameters, and may have 30,000"
    assert any(isinstance(part, Conv2d) for part in model.modules()), "it needs a Conv2d"
    expect(model(tensor(np.zeros((3, 1, 28, 28), np.float32))).shape, (3, 10))
    shared = set(model.parameters()) & set(digit_network().parameters())
    assert not shared, "each call must make a new network"


def test_a_gradient_passes_back_through_a_padded_layer():
    with use_backend(PythonBackend()):
        expect_gradients(Conv2d(1, 1, 2, padding=1).double(), np.array([[[[1.0, 2.0]]]]))


@pytest.mark.parametrize("backend", [NumbaBackend, PythonBackend])
def test_your_parts_together_take_a_right_step_on_a_tiny_network(backend):
    """A fault underneath shows here in a moment, and not as a poor score after a long wait."""
    images = np.random.default_rng(0).normal(size=(3, 1, 6, 6)).astype("float32")
    with use_backend(backend()):
        features = Conv2d(1, 2, 2), ReLU(), MaxPool2d(2), Flatten(), Sigmoid()
        model = Sequential(*features, Dropout(0.5), Linear(8, 3))
        before = [array_of(parameter).astype(float) for parameter in model.parameters()]
        ((x, labels),) = batches(tensor(images), tensor([0, 1, 2]), 3, Random(0))
        manual_seed(1)
        mask, order = Dropout(0.5)(ones(3, 8)).numpy(), labels.numpy()
        manual_seed(1)  # So that the step drops the same features.
        found = train_epoch(model, Adam(model.parameters(), lr=0.1), [(x, labels)])

    def loss(window, shift, weight, bias):
        maps = convolved(images[order], window, shift, (1, 1), (0, 0))[..., :4, :4].clip(0)
        pooled = maps.reshape(3, 2, 2, 2, 2, 2).max((3, 5)).reshape(3, 8)
        scores = mask / (1 + np.exp(-pooled)) @ weight.T + bias
        return np.mean(np.logaddexp.reduce(scores, 1) - scores[range(3), order])

    assert len(before) == 4 and all(map(np.std, before)), "four parameters must start out random"
    expect(np.unique(mask), [0, 2], "the factors that dropout applies")
    expect(found, loss(*before), "the loss before the step", rtol=1e-4)
    for n, parameter in enumerate(model.parameters()):
        slopes = numeric_gradient(loss, before, n)
        if parameter.grad is not None:  # You may clear the gradients after a step.
            expect(parameter.grad, slopes, f"the gradient of parameter {n}", atol=1e-4)
        after = before[n] - 0.1 * slopes / (abs(slopes) + 1e-8)
        expect(parameter, after, f"parameter {n} after Adam's first step", atol=1e-2)


def test_it_learns_to_read_digits_that_it_has_not_seen():
    model, (images, labels) = digit_network(), digits(train=False)
    unseen = [(images[n : n + 50], labels[n : n + 50]) for n in range(0, len(images), 50)]
    assert accuracy(model, unseen) < 0.5, "the network must start out knowing nothing"
    losses = learn_digits(model, *digits(train=True), Random(0))
    score = accuracy(model, unseen)
    shown = ", ".join(f"{loss:.3f}" for loss in losses)
    assert score >= 0.95, f"it reads {score:.1%}, and needs 95%; the epochs' losses were {shown}"
    assert losses[-1] < losses[0], f"return the loss of each epoch, which should fall: {shown}"


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch", "bowdrill")
