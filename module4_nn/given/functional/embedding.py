"""Embedding, with PyTorch's arguments."""

from module2_tensors.given.errors import ShapeError
from module2_tensors.given.tensor import Tensor
from module4_nn import embedding as lookup

__all__ = ["embedding"]


def padding_row(padding_idx: int | None, rows: int) -> int | None:
    if padding_idx is not None and not -rows <= padding_idx < rows:
        raise ShapeError(f"embedding: padding_idx={padding_idx} is out of range for {rows} rows")
    return None if padding_idx is None else padding_idx % rows


def embedding(input: Tensor, weight: Tensor, padding_idx: int | None = None) -> Tensor:
    """Look up rows. The one at `padding_idx` gets no gradient."""
    if weight.ndim != 2:
        raise ShapeError(f"embedding: the weight must be a matrix, not of shape {weight.shape}")
    out, padding = lookup.embedding(input, weight), padding_row(padding_idx, len(weight))
    return out if padding is None else out.where(input.unsqueeze(-1) != padding, out.detach())
