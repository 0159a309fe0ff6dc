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


def surprises(logits: np.ndarray, answers: np.ndarray) -> np.ndarray:
    return np.logaddexp.reduce(logits, 1) - logits[range(len(answers)), answers]


def gelu(x: np.ndarray) -> np.ndarray:
    return x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x**3))) / 2


def gpt_loss(text: np.ndarray, weights: dict[str, np.ndarray], bend: Any = gelu) -> float:
    """The loss of a GPT with one block and two heads, on a text that just fills its context."""

    def linear(name: str, x: np.ndarray) -> np.ndarray:
        return x @ weights[f"blocks.0.{name}.weight"].T + weights[f"blocks.0.{name}.bias"]

    def norm(name: str, x: np.ndarray) -> np.ndarray:
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    x = weights["tokens.weight"][text[:-1]] + weights["positions.weight"]
    parts = linear("attention.project", norm("blocks.0.attention_norm", x))
    query, key, value = parts.reshape(len(x), 3, 2, -1).transpose(1, 2, 0, 3)
    odds = np.tril(np.exp(query @ key.swapaxes(1, 2) / np.sqrt(key.shape[2])))
    x = x + linear("attention.combine", np.hstack(odds / odds.sum(2, keepdims=True) @ value))
    x = x + linear("feed.2", bend(linear("feed.0", norm("blocks.0.feed_norm", x))))
    return float(surprises(norm("norm", x) @ weights["tokens.weight"].T, text[1:]).mean())
