"""A network cannot read "the 17th word": give every word a row of numbers, and learn the rows.

That is a linear layer whose input is all zeros but for a single 1. Multiplying by so many zeros is
a waste when there are 50,000 words, so look the row up instead. You have already written the
gradient of looking things up. Use no NumPy, no loops, no matrix product and no `weight[...]`.
"""

from module2_tensors.given.indices import in_range
from module2_tensors.given.tensor import Tensor
from module2_tensors.reduction_gradients import gather_along


def embedding(tokens: Tensor, weight: Tensor) -> Tensor:
    """Replace each token by its row of `weight`, which has shape (vocabulary, width).

    `tokens` may have any shape and any strides, and the result has one more axis, of size `width`.
    A token that comes twice must send both of its gradients to its row.

    Use your `gather_along`, and make no copy of the tokens for each column.

    >>> from module2_tensors.given.creation import tensor
    >>> embedding(tensor([[1, 1, 0]]), tensor([[1.0, 2.0], [3.0, 4.0]])).tolist()
    [[[3.0, 4.0], [3.0, 4.0], [1.0, 2.0]]]
    """
    vocabulary, width = weight.shape
    tokens = in_range("embedding", tokens, vocabulary)
    # SOLUTION
    index = tokens.reshape(tokens.numel(), 1).expand(-1, width)
    return gather_along(weight, index, 0).reshape(*tokens.shape, width)
