"""The sizes of a modern Transformer, and the parts that it is made from."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from module2_tensors.given.creation import ones, tensor
from module2_tensors.given.tensor import Tensor
from module4_nn.embedding import embedding
from module4_nn.given.module import Module, Parameter
from module4_nn.initialisation import fan_in_uniform
from module4_nn.linear import linear


class Stretch(NamedTuple):
    """Slows the slow turns by a factor, for a longer context than the model first had.

    A point that made under `few` turns in that context is slowed fully, and over `many` not at all.
    """

    factor: float = 1.0
    context: int = 0
    few: float = 1.0
    many: float = 4.0

    def __call__(self, rate: float) -> float:
        turns = rate * self.context / math.tau
        kept = min(1.0, max(0.0, (turns - self.few) / (self.many - self.few)))
        return rate * (kept + (1 - kept) / self.factor)


@dataclass(frozen=True)
class Config:
    vocabulary: int
    width: int  # Of the signal.
    hidden: int  # Of the gated network.
    depth: int  # How many blocks there are.
    heads: int
    groups: int  # Of heads that share a key and a value.
    size: int  # Of one head.
    context: int = 2048  # The longest text that it was made for.
    base: float = 10_000.0  # The first point turns about so many times faster than the last.
    stretch: Stretch = Stretch()
    eps: float = 1e-5
    is_tied: bool = True  # Whether the table of embeddings also makes the scores.

    def rates(self) -> Tensor:
        return tensor([self.stretch(self.base ** (-n / self.size)) for n in range(0, self.size, 2)])


class Dense(Module):
    """A matrix (outputs, inputs), which is a linear layer, and also a table of embeddings."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self.out_features, self.in_features = weight.shape
        self.weight, self.bias = Parameter(weight), None if bias is None else Parameter(bias)

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, weight=self.weight, bias=self.bias)

    def rows(self, tokens: Tensor) -> Tensor:
        return embedding(tokens, self.weight)


class Parts(Protocol):
    """Where a model's weights come from. Each is asked for by its name in the model."""

    def matrix(self, name: str, inputs: int, outputs: int) -> Any: ...

    def gain(self, name: str, width: int) -> Parameter: ...


class RandomParts:
    def matrix(self, name: str, inputs: int, outputs: int) -> Any:
        return Dense(fan_in_uniform((outputs, inputs), inputs))

    def gain(self, name: str, width: int) -> Parameter:
        return Parameter(ones(width))
