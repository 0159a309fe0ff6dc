"""Linear maps, embedding, dropout and flattening."""

from dataclasses import dataclass
from typing import Any

import module4_nn.dropout
import module4_nn.embedding
import module4_nn.linear
from module2_tensors.given import creation, randomness
from module2_tensors.given.precision import autocast_to_half, autocasting
from module2_tensors.given.tensor import Tensor
from module4_nn.given import checks
from module4_nn.given.module import Fixed, Layer, Learner, Module, Parameter
from module4_nn.given.starting import redraw


@autocast_to_half
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `input @ weight.T + bias`."""
    fault = f"linear: a weight of shape {weight.shape} cannot map the last axis of {input.shape}"
    checks.require(input.ndim and input.shape[-1:] == weight.shape[-1:], fault)
    return module4_nn.linear.linear(input, weight, bias)


class Linear(module4_nn.linear.Linear):
    """Computes `x @ weight.T + bias`."""

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, device: Any = None,
        dtype: Any = None,
    ) -> None:  # fmt: skip
        name, given = "Linear: in_features and out_features", (in_features, out_features)
        inputs, outputs = checks.sizes(name, given, 2, 0)
        super().__init__(inputs, outputs, bias)
        Module.to(self, device, dtype)
        if type(self).reset_parameters is not Linear.reset_parameters:  # Ours is done already.
            self.reset_parameters()

    def forward(self, x: Tensor) -> Tensor:
        if autocasting.dtype_for(self.weight.storage.device):  # The bias must be a half too.
            return linear(x, weight=self.weight, bias=self.bias)
        return super().forward(x)

    def reset_parameters(self) -> None:
        redraw(self.in_features, self.weight, self.bias)


def _padding_row(padding_idx: int, rows: int) -> int:
    checks.require(-rows <= padding_idx < rows, f"embedding: {padding_idx=} is not in {rows} rows")
    return padding_idx % rows


def embedding(input: Tensor, weight: Tensor, padding_idx: int | None = None) -> Tensor:
    """Look up rows. The one at `padding_idx` gets no gradient."""
    checks.require(weight.ndim == 2, f"embedding: the weight must be a matrix, not {weight.shape}")
    out = module4_nn.embedding.embedding(input, weight)
    if padding_idx is None:
        return out
    return out.where(input.unsqueeze(-1) != _padding_row(padding_idx, len(weight)), out.detach())


@dataclass(eq=False, repr=False)
class Embedding(Learner, function=embedding):
    """A table with a learned vector for each token."""

    num_embeddings: int
    embedding_dim: int
    padding_idx: int | None = None
    max_norm, scale_grad_by_freq, sparse = Fixed(None), Fixed(False), Fixed(False)

    def _build(self) -> None:
        self.weight = Parameter(creation.empty(self.num_embeddings, self.embedding_dim))
        if self.padding_idx is not None:
            self.padding_idx = _padding_row(self.padding_idx, self.num_embeddings)

    @classmethod
    def from_pretrained(
        cls, embeddings: Tensor, freeze: bool = True, padding_idx: int | None = None
    ) -> "Embedding":
        """Return a layer whose table is this matrix."""
        layer = cls(len(embeddings), embeddings.size(1), padding_idx)
        layer.weight = Parameter(embeddings, requires_grad=not freeze)
        return layer

    def reset_parameters(self) -> None:
        self.weight.data.copy_(randomness.normal(self.weight.shape))
        if self.padding_idx is not None:
            self.weight.data[self.padding_idx] = 0


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """If `training`, zero each element with probability `p`, and scale up the rest."""
    checks.within("dropout: p", p, 0, 1)
    out = module4_nn.dropout.dropout(input, p, training)
    return input.copy_(out) if inplace and out is not input else out


def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Drop whole channels. The first two axes are the batch and the channels."""
    checks.within("dropout2d: p", p, 0, 1)
    if p == 0 or not training:
        return input
    shape = input.shape[:2] + (1,) * (input.ndim - 2)
    out = input * module4_nn.dropout.random_mask(shape, p, input.dtype, input.device)
    return input.copy_(out) if inplace else out


class Dropout(Layer, function=dropout):
    """Its function's `training` is the module's, which `train()` and `eval()` set."""

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        checks.within(f"{type(self).__name__}: p", p, 0, 1)
        super().__init__(p, inplace=inplace)


class Dropout2d(Dropout, function=dropout2d):
    """For images, where a neighbour would give away a single pixel that was dropped."""


def _flatten(input: Tensor, start_dim: int = 1, end_dim: int = -1) -> Tensor:
    return input.flatten(start_dim, end_dim)


class Flatten(Layer, function=_flatten):
    """Merges axes: by default, all but the batch."""


def _unflatten(input: Tensor, dim: int, unflattened_size: Any) -> Tensor:
    return input.unflatten(dim, unflattened_size)


class Unflatten(Layer, function=_unflatten):
    """Splits one axis into several."""


class Identity(Module):
    """Stands in for any layer, so it accepts any layer's arguments."""

    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input
