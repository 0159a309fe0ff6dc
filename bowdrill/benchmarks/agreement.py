"""Short training runs that must come out alike on every device, jitted or not."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import bowdrill as torch
from bowdrill.benchmarks.workloads import ALPHABET, WORKLOADS, Workload, training_step
from bowdrill.testing import expect

Run = tuple[list[float], list[np.ndarray]]  # Each step's loss, and then the weights.


def _demo(torch: Any) -> Any:
    from module4_nn.cnn import digit_network

    return digit_network()


def _tiny_mlp(torch: Any) -> Any:
    return torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Tanh(), torch.nn.Linear(4, 10))


def _tiny_reader(torch: Any) -> Any:
    """Return every kind of layer that a language model has, small enough for plain Python."""
    nn = torch.nn

    class EveryStep(nn.LSTM):  # type: ignore[name-defined]
        def forward(self, x: Any) -> Any:
            return super().forward(x)[0]

    attend = nn.TransformerEncoderLayer(4, 2, 6, activation="gelu", batch_first=True)
    middle = EveryStep(4, 4, batch_first=True), attend
    return nn.Sequential(nn.Embedding(ALPHABET, 4), *middle, nn.Linear(4, ALPHABET))


MODELS = WORKLOADS | {
    "demo": Workload(_demo, (50, 1, 28, 28)),
    "tiny-mlp": Workload(_tiny_mlp, (2, 3)),
    "tiny-reader": Workload(_tiny_reader, (2, 3), words=ALPHABET),
}


def train(name: str, size: int, device: str, wrap: Callable[[Any], Any], steps: int = 5) -> Run:
    """Take steps on a batch of this size. Adam's `eps` is large, or it would magnify rounding."""
    torch.manual_seed(0)
    workload = replace(MODELS[name], shape=(size, *MODELS[name].shape[1:]))
    model, batch = workload.model(torch), workload.batch()
    step = wrap(training_step(torch, model.to(device), eps=1e-3))
    inputs = [torch.tensor(array, device=device) for array in batch]
    losses = [step(*inputs).item() for _ in range(steps)]
    return losses, [weight.cpu().numpy() for weight in model.state_dict().values()]


def expect_same_run(found: Run, wanted: Run) -> None:
    __tracebackhide__ = True
    expect(found[0], wanted[0], "the losses differ", rtol=1e-4)
    for weight, expected in zip(found[1], wanted[1], strict=True):
        expect(weight, expected, "the weights differ", rtol=1e-3, atol=2e-5)
