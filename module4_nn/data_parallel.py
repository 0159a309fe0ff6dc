"""Give each rank a copy of the model, and a share of the batch.

The gradient of a mean is the mean of the gradients. So if the ranks start alike, and average their
gradients before each step, they stay alike, and learn just as one process would on the whole batch.

A model has hundreds of small tensors, and each message has a fixed cost. So they travel in
*buckets*. Use no NumPy.
"""

from collections.abc import Callable, Sequence

from module2_tensors.given.joining import cat
from module2_tensors.given.tensor import Tensor
from module4_nn.collectives import all_reduce, broadcast
from module4_nn.given.distributed.group import Group


def buckets(tensors: Sequence[Tensor], limit: int) -> list[list[Tensor]]:
    """Cut a list into as few runs as will do, each of one dtype and of at most `limit` bytes.

    Fill each before the next. A tensor that is larger than the limit is a run by itself.

    >>> from module2_tensors.given.creation import zeros
    >>> [[len(x) for x in run] for run in buckets([zeros(n) for n in (1, 2, 9, 3, 1)], 12)]
    [[1, 2], [9], [3], [1]]
    """
    raise NotImplementedError("buckets")


def flattened(tensors: Sequence[Tensor]) -> Tensor:
    """Return one new row with no history, which holds each tensor's elements row by row."""
    raise NotImplementedError("flattened")


def unflatten_into(tensors: Sequence[Tensor], row: Tensor) -> None:
    """Undo `flattened`, by writing into the tensors. They may be parameters, with any strides."""
    raise NotImplementedError("unflatten_into")


def in_buckets(tensors: Sequence[Tensor], limit: int, change: Callable[[Tensor], object]) -> None:
    """Have a function change each bucket in place, as one row. Keep only one in memory."""
    raise NotImplementedError("in_buckets")


def start_alike(group: Group, tensors: Sequence[Tensor], limit: int) -> None:
    """Give every rank the values of rank 0."""
    raise NotImplementedError("start_alike")


def average_gradients(group: Group, parameters: Sequence[Tensor], limit: int) -> None:
    """Leave in the `grad` of each parameter that requires one the mean over the ranks.

    The trap is a `grad` of None, where this rank's share of the batch did not use a parameter. It
    counts as zeros. A rank that left it out would send other buckets than the rest expect.
    """
    raise NotImplementedError("average_gradients")
