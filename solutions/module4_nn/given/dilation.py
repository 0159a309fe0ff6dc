"""Windows with gaps between their elements, which are slices of your larger ones."""

from collections.abc import Sequence

from module2_tensors.given.tensor import Tensor
from module4_nn import convolution


def reach_of(size: Sequence[int], gaps: Sequence[int]) -> list[int]:
    """Return how far such a window stretches along each axis."""
    return [(length - 1) * gap + 1 for length, gap in zip(size, gaps)]


def dilated(x: Tensor, size: Sequence[int], steps: Sequence[int], gaps: Sequence[int]) -> Tensor:
    """Return a view of all such windows."""
    every = (slice(None, None, gap) for gap in gaps)
    return convolution.windows(x, reach_of(size, gaps), steps)[..., *every]
