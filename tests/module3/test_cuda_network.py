import numpy as np
import pytest

from bowdrill.kernelcheck.backend import CheckedCudaBackend
from bowdrill.testing import expect
from bowdrill.testing.kernels import at_most
from module2_tensors.given.creation import tensor
from module2_tensors.given.devices import use_backend
from module2_tensors.tensor_network import Layer, Network
from module3_kernels.cuda_network import fit, moved

POINTS = np.float32([[x, y] for x in (-1, -0.5, 0.5, 1) for y in (-0.75, 0.75)])
LABELS = np.float32(POINTS[:, 0] * POINTS[:, 1] < 0)  # Exclusive or.


@pytest.fixture
def gpu():
    with use_backend(CheckedCudaBackend()) as backend:
        yield backend


def starting_weights():
    angles = np.arange(8) * 0.8 + 0.3
    hidden = 2 * np.stack([np.cos(angles), np.sin(angles)]), np.resize([1.5, 1.5, -1], 8)
    return [np.float32(x) for x in (*hidden, np.full((8, 1), 0.05), [0])]


def trained(steps):
    network, weights = Network(), [tensor(x) for x in starting_weights()]
    network.hidden, network.output = Layer(*weights[:2]), Layer(*weights[2:])
    return network, fit(network, tensor(POINTS), tensor(LABELS), steps, 1.0)


def losses_by_numpy(steps):
    w, b, v, c = starting_weights()
    for _ in range(steps):
        hidden = np.tanh(POINTS @ w + b)
        scores = (hidden @ v + c)[:, 0]
        yield np.logaddexp(0, scores * (1 - 2 * LABELS)).mean()
        outer = (1 / (1 + np.exp(-scores)) - LABELS)[:, None] / len(LABELS)
        inner = outer @ v.T * (1 - hidden**2)
        w, b, v, c = w - POINTS.T @ inner, b - inner.sum(0), v - hidden.T @ outer, c - outer.sum()


def test_a_moved_layer_has_the_same_numbers(gpu):
    weight, bias = starting_weights()[:2]
    layer = moved(Layer(tensor(weight), tensor(bias)), "cuda")
    expect([p.storage.device for p in layer.parameters()], ["cuda", "cuda"])
    expect([layer.weight.cpu(), layer.bias.cpu()], [weight, bias])


def test_the_network_learns_exclusive_or_on_the_device(gpu):
    network, losses = trained(20)
    expect(losses, list(losses_by_numpy(20)), "the loss before each step", rtol=1e-3)
    scores = network(tensor(POINTS).to("cuda")).detach().cpu().numpy()
    expect(scores > 0, LABELS == 1, "every point is on its own side")


def test_nothing_crosses_to_or_from_the_device_inside_the_loop(gpu):
    trained(5)
    advice = "Move the four parameters, the points and the labels once, before the loop."
    at_most(gpu.driver.uploads, 7, "copies to the device", advice)
    at_most(gpu.driver.downloads, 1, "copies from the device", "Read the losses once, at the end.")
