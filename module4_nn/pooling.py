"""Once a feature has been found, exactly where matters less. Pooling sums up each neighbourhood.

It is a convolution's windows again, with a reduction in place of the weights. Both functions work
on the last `len(size)` axes, however many those are, and leave the others alone. The windows may
overlap or leave gaps. The arguments have been checked. Use no NumPy, and no loop over windows.
Build on your `padded(x, padding, value)` and `windows(x, size, stride)`.
"""

import math
from collections.abc import Sequence

from module2_tensors.given.reductions import first_max
from module2_tensors.given.tensor import Tensor
from module4_nn.convolution import padded, windows


def average_pool(
    x: Tensor, size: Sequence[int], stride: Sequence[int], padding: Sequence[int]
) -> Tensor:
    """Return the mean of each window. The padding is zeros, and counts towards the mean.

    >>> from module2_tensors.given.creation import tensor
    >>> average_pool(tensor([2.0, 4.0, 8.0]), size=[2], stride=[2], padding=[1]).tolist()
    [1.0, 6.0]
    """
    raise NotImplementedError("average_pool")


def max_pool(
    x: Tensor, size: Sequence[int], stride: Sequence[int], padding: Sequence[int]
) -> Tensor:
    """Return the largest value in each window. The padding must never win, even over negatives.

    After a ReLU, ties are everywhere. The first of a tie, row by row, gets the whole gradient:
    `first_max(x, axes)` does that, where `amax` would share it.

    >>> from module2_tensors.given.creation import tensor
    >>> max_pool(tensor([-2.0, -4.0, -8.0]), size=[2], stride=[2], padding=[1]).tolist()
    [-2.0, -4.0]
    """
    raise NotImplementedError("max_pool")
