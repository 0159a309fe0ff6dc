"""Feeding a network: every example once in each epoch, in small batches, in a new order each time.

The gradient of a few dozen examples points nearly the same way as that of all of them, at a tiny
part of the cost. But only if they are a fair sample: data often comes sorted, and a network that
sees all the nines last learns to say nine.
"""

from collections.abc import Iterator, Sequence
from random import Random

from module2_tensors.given.creation import tensor
from module2_tensors.given.tensor import Tensor


def shuffled(count: int, random: Random) -> list[int]:
    """Return the numbers below `count`, with every order exactly as likely as any other.

    Draw only with `random.randrange`, so that a seed repeats the run, and take time in proportion
    to `count`. Beware: swapping each item with any item at all favours some orders, since
    count**count equally likely runs cannot be shared evenly among count! orders.

    >>> sorted(shuffled(4, Random(0)))
    [0, 1, 2, 3]
    """
    raise NotImplementedError("shuffled")


def in_batches(order: Sequence[int], size: int, drop_last: bool = False) -> list[Sequence[int]]:
    """Cut `order` into runs of `size`. Leftovers make one short batch, unless `drop_last`.

    >>> in_batches([4, 2, 0, 1, 3], 2), in_batches([4, 2, 0, 1, 3], 2, drop_last=True)
    ([[4, 2], [0, 1], [3]], [[4, 2], [0, 1]])
    """
    raise NotImplementedError("in_batches")


def batches(
    inputs: Tensor, targets: Tensor, size: int, random: Random
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield one shuffled epoch, short last batch included. Each input must stay with its target.

    The first axis of both tensors counts the examples. `x[tensor(rows, device=x.device)]` picks
    rows. Use no NumPy.

    >>> inputs = tensor([1.0, 2.0, 3.0])
    >>> [(x + y).tolist() for x, y in batches(inputs, -inputs, 2, Random(0))]
    [[0.0, 0.0], [0.0]]
    """
    raise NotImplementedError("batches")
