"""Lengths, distances and angles of vectors."""

from module2_tensors.given.arranging import broadcast_tensors
from module2_tensors.given.tensor import Tensor
from module4_nn.given.module import Module


def normalize(input: Tensor, p: float = 2.0, dim: int = 1, eps: float = 1e-12) -> Tensor:
    """Scale the vectors along an axis to a norm of 1."""
    return input / input.norm(p, dim, keepdim=True).clamp(min=eps)


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """Return the cosine of the angle between each pair of vectors along an axis."""
    first, second = (normalize(x, 2, dim, eps) for x in broadcast_tensors(x1, x2))
    return (first * second).sum(dim)


def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    """Return the distance between each pair of vectors along the last axis."""
    return (x1 - x2 + eps).norm(p, -1, keepdim)


class CosineSimilarity(Module):
    """The cosine of the angle between each pair of vectors."""

    def __init__(self, dim: int = 1, eps: float = 1e-8) -> None:
        super().__init__()
        self.dim, self.eps = dim, eps

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return cosine_similarity(x1, x2, self.dim, self.eps)
