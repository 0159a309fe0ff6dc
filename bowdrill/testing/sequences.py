"""What the suites of the sequence models share: bland numbers, and layers with known weights."""

from typing import Any

import numpy as np

from bowdrill.testing.tensors import tensor_of


def noise(*shape: int, seed: int = 0) -> np.ndarray:
    """Return numbers from -1 to 1, which are small enough not to saturate a softmax or a gate."""
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape).round(2)


def randomise(layer: Any, seed: int = 0) -> dict[str, np.ndarray]:
    """Give every parameter float64 values of its own, norms included. Return them by name."""
    arrays = {}
    for n, (name, parameter) in enumerate(layer.named_parameters()):
        arrays[name] = noise(*parameter.shape, seed=1000 * seed + n)
        parameter.data = tensor_of(arrays[name])
    return arrays
