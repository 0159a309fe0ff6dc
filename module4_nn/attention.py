"""A recurrent network squeezes the whole past through one state. Attention looks back at all of it.

It is a dictionary with soft edges. Each position offers a key and a value, and asks a query. The
answer is an average of all the values, weighted by how well their keys match that query. No step
waits for another, so a whole sequence is two large matrix products.

Use no NumPy, and no loops. Work on the last axes, and let any before them broadcast.
"""

import math

from module0_operators.given.dtypes import DType
from module2_tensors.given import compute
from module2_tensors.given.tensor import Tensor
from module4_nn.given.module import Module
from module4_nn.linear import Linear
from module4_nn.softmax import softmax


def penalty(query: int, key: int) -> float:
    """Return -inf if the key's position is later than the query's, and 0 if not.

    A model that predicts the next token must not see it. This is a scalar operator.

    >>> penalty(3, 3), penalty(3, 4)
    (0.0, -inf)
    """
    raise NotImplementedError("penalty")


def causal_mask(queries: int, keys: int, dtype: DType, device: str) -> Tensor:
    """Return `penalty` for every pair of positions, as a matrix (queries, keys) of this dtype.

    `compute.map(..., dtype=dtype)` it over two `compute.counting(shape, device)` that broadcast.

    >>> causal_mask(2, 3, DType.float32, "cpu").tolist()
    [[0.0, -inf, -inf], [0.0, 0.0, -inf]]
    """
    raise NotImplementedError("causal_mask")


def attention_weights(query: Tensor, key: Tensor, mask: Tensor | None = None) -> Tensor:
    """Return how much each query attends to each key: (..., queries, keys), each row summing to 1.

    `query` is (..., queries, size) and `key` is (..., keys, size). A pair's score is their dot
    product over sqrt(size), which keeps its variance from growing with the size. Add the mask, if
    any, before the softmax: weights that are zeroed afterwards no longer sum to 1.

    >>> from module2_tensors.given.creation import ones
    >>> attention_weights(ones(2, 4), ones(2, 4), causal_mask(2, 2, DType.float32, "cpu")).tolist()
    [[1.0, 0.0], [0.5, 0.5]]
    """
    raise NotImplementedError("attention_weights")


def split_heads(x: Tensor, heads: int) -> Tensor:
    """View (..., length, heads * size) as (..., heads, length, size).

    One softmax gives one weighted average, so several "heads" each take a chunk of the features.
    A `reshape` alone gives the right shape, but stirs different positions together.

    >>> from module2_tensors.given.creation import tensor
    >>> split_heads(tensor([[1, 2, 3, 4], [5, 6, 7, 8]]), 2).tolist()
    [[[1, 2], [5, 6]], [[3, 4], [7, 8]]]
    """
    raise NotImplementedError("split_heads")


def merge_heads(x: Tensor) -> Tensor:
    """Undo `split_heads`.

    >>> from module2_tensors.given.creation import tensor
    >>> merge_heads(tensor([[[1, 2], [5, 6]], [[3, 4], [7, 8]]])).tolist()
    [[1, 2, 3, 4], [5, 6, 7, 8]]
    """
    raise NotImplementedError("merge_heads")


class SelfAttention(Module):
    """Causal attention of a sequence to itself, with several heads."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.project, self.combine = Linear(width, 3 * width), Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        """Map (..., length, width) to the same shape. No position may depend on a later one.

        `project` gives three chunks side by side: queries, keys and values. Split each into heads,
        average the values by their attention weights, merge the heads, and `combine` them.

        >>> from module2_tensors.given.creation import ones
        >>> SelfAttention(4, heads=2)(ones(1, 3, 4)).shape
        (1, 3, 4)
        """
        raise NotImplementedError("forward")
