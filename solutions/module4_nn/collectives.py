"""Several processes, or ranks, each have a tensor. Together they want one answer.

A *collective* is a pattern of messages that every rank takes part in, by calling the same function.
Build them on `group.send` and `group.receive`: read `given/distributed/group.py` first. A rank has
one link each way, so what counts is how much the busiest sends, and in how many rounds.

All of these work in place, for any number of ranks, even 1. Use no NumPy.
"""

from collections.abc import Callable

from module2_tensors.given.tensor import Tensor
from module4_nn.given.distributed.group import Group, blank_like

Combine = Callable[[Tensor, Tensor], object]  # Folds its second tensor into its first, in place.


def add_into(total: Tensor, x: Tensor) -> None:
    total.add_(x)


def parts_of(x: Tensor, count: int) -> tuple[Tensor, ...]:
    """Cut a row into nearly equal views, of which some may be empty. This is done for you."""
    return x.tensor_split(count)


def broadcast(group: Group, x: Tensor, root: int = 0) -> None:
    """Give every rank the root's values, in at most log2(size) rounds, rounded up."""
    # SOLUTION
    place, reach = (group.rank - root) % group.size, 1  # The first `reach` places have it.
    while reach < group.size:
        if place < reach and place + reach < group.size:
            group.send(x, (group.rank + reach) % group.size)
        elif reach <= place < 2 * reach:
            group.receive(x, (group.rank - reach) % group.size)
        reach *= 2


def reduce_scatter(group: Group, x: Tensor, combine: Combine = add_into) -> Tensor:
    """Leave in part r of rank r's row the total of every rank's part r, and return that part.

    The rest of the row may hold anything afterwards. No rank may send more than size - 1 parts,
    talk to any but its two neighbours in a ring, or take much more memory than one part.
    """
    # SOLUTION
    parts, (right, left) = parts_of(x, group.size), neighbours(group)
    for step in range(1, group.size):
        group.send(parts[(group.rank - step) % group.size], right)
        growing = parts[(group.rank - step - 1) % group.size]
        combine(growing, group.receive(blank_like(growing), left))
    return parts[group.rank]


def all_gather(group: Group, x: Tensor) -> None:
    """Rank r has part r of a row. Give every rank all the parts, within the same limits."""
    # SOLUTION
    parts, (right, left) = parts_of(x, group.size), neighbours(group)
    for step in range(group.size - 1):
        group.send(parts[(group.rank - step) % group.size], right)
        group.receive(parts[(group.rank - step - 1) % group.size], left)


def all_reduce(group: Group, x: Tensor, combine: Combine = add_into) -> None:
    """Give every rank the total of all their rows: the very same bits, however floats round."""
    # SOLUTION
    reduce_scatter(group, x, combine)
    all_gather(group, x)


def neighbours(group: Group) -> tuple[int, int]:
    """Return the next rank round the ring, and the one before. This is done for you."""
    return (group.rank + 1) % group.size, (group.rank - 1) % group.size
