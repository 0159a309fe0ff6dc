"""A tiny modern Transformer with random weights, and the same model in NumPy."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from bowdrill.testing.tensors import tensor_of
from module4_nn.given.inference.parts import Config, Dense
from module4_nn.given.module import Parameter

TINY = Config(
    vocabulary=5, width=4, hidden=3, depth=2, heads=4, groups=2, size=4, base=10.0, eps=0.05
)


class Drawn:
    """Parts for a Llama. `weights` keeps them by name, and may be given to make the same again."""

    def __init__(
        self, weights: Mapping[str, np.ndarray] | None = None,
        layer: Callable[[Any], Any] = Dense, seed: int = 0,
    ) -> None:  # fmt: skip
        self.weights, self.layer, self.random = (
            dict(weights or {}),
            layer,
            np.random.default_rng(seed),
        )

    def matrix(self, name: str, inputs: int, outputs: int) -> Any:
        drawn = self.random.normal(0, 2 * inputs**-0.5, (outputs, inputs)).astype("float32")
        return self.layer(tensor_of(self.weights.setdefault(name, drawn)))

    def gain(self, name: str, width: int) -> Parameter:
        drawn = self.random.uniform(0.5, 1.5, width).astype("float32")
        return Parameter(tensor_of(self.weights.setdefault(name, drawn)))


def softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    return np.asarray(powers / powers.sum(-1, keepdims=True))


def attention(query: Any, key: Any, value: Any, places: Sequence[int]) -> np.ndarray:
    key, value = (np.repeat(x, query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    scores = query @ key.swapaxes(-1, -2) / np.sqrt(query.shape[-1])
    is_seen = np.arange(key.shape[-2]) <= np.reshape(places, (-1, 1))
    return np.asarray(softmax(np.where(is_seen, scores, -np.inf)) @ value)


def logits(config: Config, weights: Mapping[str, np.ndarray], tokens: Sequence[int]) -> np.ndarray:
    """Return those after each token of one text. Points turn as complex numbers do."""
    places, half = range(len(tokens)), config.size // 2
    turns = np.exp(1j * np.outer(places, config.base ** (-np.arange(half) / half)))

    def norm(x: np.ndarray, name: str) -> Any:
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + config.eps) * weights[name]

    def turned(x: np.ndarray) -> np.ndarray:
        points = (x[..., :half] + 1j * x[..., half:]) * turns
        return np.concatenate([points.real, points.imag], -1)

    x = np.float64(weights["table"])[list(tokens)]  # type: ignore[index]
    for name in (f"blocks.{n}." for n in range(config.depth)):
        heads = norm(x, name + "attention_gain") @ weights[name + "project"].T
        heads = heads.reshape(len(x), -1, config.size).swapaxes(0, 1)
        query, key, value = np.split(heads, [config.heads, config.heads + config.groups])
        answers = attention(turned(query), turned(key), value, places)
        x = x + np.hstack(list(answers)) @ weights[name + "combine"].T
        gate, signal = np.split(norm(x, name + "feed_gain") @ weights[name + "expand"].T, 2, -1)
        x = x + (gate / (1 + np.exp(-gate)) * signal) @ weights[name + "contract"].T
    return np.asarray(norm(x, "gain") @ weights["table" if config.is_tied else "head"].T)


def greedy(config: Config, weights: Any, prompt: Sequence[int], count: int) -> list[int]:
    """Return the tokens that the plain loop writes."""
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(logits(config, weights, tokens)[-1].argmax()))
    return tokens[len(prompt) :]
