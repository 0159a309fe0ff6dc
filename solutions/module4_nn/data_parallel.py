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
    # SOLUTION
    runs, filled = list[list[Tensor]](), 0
    for x in tensors:
        size = x.numel() * x.element_size()
        if not runs or x.dtype is not runs[-1][0].dtype or filled + size > limit:
            runs.append([])
            filled = 0
        runs[-1].append(x)
        filled += size
    return runs


def flattened(tensors: Sequence[Tensor]) -> Tensor:
    """Return one new row with no history, which holds each tensor's elements row by row."""
    # SOLUTION
    return cat([x.detach().flatten() for x in tensors])


def unflatten_into(tensors: Sequence[Tensor], row: Tensor) -> None:
    """Undo `flattened`, by writing into the tensors. They may be parameters, with any strides."""
    # SOLUTION
    for x, part in zip(tensors, row.split([x.numel() for x in tensors])):
        x.detach().copy_(part.view(x.shape))


def in_buckets(tensors: Sequence[Tensor], limit: int, change: Callable[[Tensor], object]) -> None:
    """Have a function change each bucket in place, as one row. Keep only one in memory."""
    # SOLUTION
    for bucket in buckets(tensors, limit):
        change(row := flattened(bucket))
        unflatten_into(bucket, row)
        del row


def start_alike(group: Group, tensors: Sequence[Tensor], limit: int) -> None:
    """Give every rank the values of rank 0."""
    # SOLUTION
    in_buckets(tensors, limit, lambda row: broadcast(group, row))


def average_gradients(group: Group, parameters: Sequence[Tensor], limit: int) -> None:
    """Leave in the `grad` of each parameter that requires one the mean over the ranks.

    The trap is a `grad` of None, where this rank's share of the batch did not use a parameter. It
    counts as zeros. A rank that left it out would send other buckets than the rest expect.
    """
    # SOLUTION
    learned = [p for p in parameters if p.requires_grad]
    for p in learned:
        p.grad = p.new_zeros(p.shape) if p.grad is None else p.grad
    grads = [p.grad for p in learned if p.grad is not None]
    in_buckets(grads, limit, lambda row: all_reduce(group, row.div_(group.size)))
