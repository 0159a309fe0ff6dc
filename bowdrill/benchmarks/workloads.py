"""Four small models and their batches, written once for PyTorch and for Bowdrill.

Every function takes `torch`, which is either of the two, so that the parity tests and the
benchmarks compare the same program. This file imports neither.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

ALPHABET = 65
WIDTH, HEADS, DEPTH = 128, 4, 4  # Of the Transformer.


def mlp(torch: Any) -> Any:
    nn = torch.nn
    return nn.Sequential(nn.Linear(28 * 28, 128), nn.ReLU(), nn.Linear(128, 10))


def cnn(torch: Any) -> Any:
    nn = torch.nn
    first = nn.Conv2d(1, 16, 5), nn.ReLU(), nn.MaxPool2d(2)
    second = nn.Conv2d(16, 32, 5), nn.ReLU(), nn.MaxPool2d(2)
    return nn.Sequential(*first, *second, nn.Flatten(), nn.Linear(32 * 4 * 4, 10))


def lstm(torch: Any) -> Any:
    nn = torch.nn

    class EveryStep(nn.LSTM):  # type: ignore[name-defined]
        def forward(self, x: Any) -> Any:
            outputs, _ = super().forward(x)
            return outputs

    reader = EveryStep(64, 128, batch_first=True)
    return nn.Sequential(nn.Embedding(ALPHABET, 64), reader, nn.Linear(128, ALPHABET))


def transformer(torch: Any) -> Any:
    nn = torch.nn

    class Residual(nn.Sequential):  # type: ignore[name-defined]
        def forward(self, x: Any) -> Any:
            return x + super().forward(x)

    class Attend(nn.Module):  # type: ignore[name-defined]
        def forward(self, x: Any) -> Any:
            heads = [part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in x.chunk(3, 2)]
            answers = nn.functional.scaled_dot_product_attention(*heads, is_causal=True)
            return answers.transpose(1, 2).flatten(2)

    def branch(wide: int, middle: Any, narrow: int) -> Any:
        return Residual(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, wide), middle, nn.Linear(narrow, WIDTH)
        )

    layers = [nn.Embedding(ALPHABET, WIDTH)]
    for _ in range(DEPTH):
        layers += [branch(3 * WIDTH, Attend(), WIDTH), branch(4 * WIDTH, nn.GELU(), 4 * WIDTH)]
    return nn.Sequential(*layers, nn.LayerNorm(WIDTH), nn.Linear(WIDTH, ALPHABET))


@dataclass(frozen=True)
class Workload:
    model: Callable[[Any], Any]
    shape: tuple[int, ...]  # Of a batch of inputs.
    words: int = 0  # How many there are, if it reads text.
    targets: int = 0  # How many there are, if not one for each image.

    def batch(self, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Return random inputs, and a target for each image or for each character."""
        random = np.random.default_rng(seed)
        if self.words:
            inputs, targets = random.integers(self.words, size=(2, *self.shape))
            return inputs, targets.reshape(-1)
        images = random.standard_normal(self.shape, np.float32)
        return images, random.integers(10, size=self.targets or len(images))


WORKLOADS = {
    "mlp": Workload(mlp, (128, 28 * 28)),
    "cnn": Workload(cnn, (64, 1, 28, 28)),
    "lstm": Workload(lstm, (32, 32), words=ALPHABET),
    "transformer": Workload(transformer, (16, 64), words=ALPHABET),
}


def copy_weights(source: Any, model: Any, torch: Any) -> None:
    """Give `model`, which was made with `torch`, the weights of a model of either framework."""
    arrays = {name: value.cpu().numpy() for name, value in source.state_dict().items()}
    model.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})


def training_step(torch: Any, model: Any, **options: Any) -> Callable[[Any, Any], Any]:
    """Return a function that takes one step of Adam on a batch, and returns the loss before it."""
    optimiser = torch.optim.Adam(model.parameters(), lr=1e-3, **options)

    def step(inputs: Any, targets: Any) -> Any:
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(inputs).flatten(0, -2), targets)
        loss.backward()
        optimiser.step()
        return loss.detach()

    return step
