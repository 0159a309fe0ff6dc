from random import Random

import numpy as np
import pytest

from bowdrill.datasets import mnist
from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from module2_tensors.given.creation import tensor
from module2_tensors.given.devices import use_backend
from module2_tensors.given.randomness import manual_seed
from module3_kernels.given.numba_backend import NumbaBackend
from module4_nn import cnn as task
from module4_nn.cnn import digit_network, learn_digits
from module4_nn.given.layers.convolution import Conv2d
from module4_nn.training import accuracy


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
