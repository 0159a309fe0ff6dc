"""A table of learned rows."""

from typing import Any

from module2_tensors.given import randomness
from module2_tensors.given.tensor import Tensor
from module4_nn.given.functional.embedding import embedding, padding_row
from module4_nn.given.module import Module, Parameter

__all__ = ["Embedding"]


class Embedding(Module):
    def __init__(
        self, num_embeddings: int, embedding_dim: int, padding_idx: int | None = None,
        *, device: Any = None, dtype: Any = None,
    ) -> None:  # fmt: skip
        super().__init__()
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx = padding_row(padding_idx, num_embeddings)
        self.weight = Parameter(randomness.normal((num_embeddings, embedding_dim)))
        if padding_idx is not None:
            self.weight.data[padding_idx] = 0
        self.to(device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        return embedding(input, self.weight, self.padding_idx)
