"""A model that is too deep for one rank is cut into stages: rank 0 has the first layers, and so on.

With one batch, only one stage can work at a time. So cut the batch into *micro-batches*, which
follow each other through the stages. The order in which a stage takes its work is its schedule, and
decides both how long it waits and how much history it must hold. Use no NumPy.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from module2_tensors.given.tensor import Tensor
from module4_nn.given.distributed.group import Group, blank_like


class Work(NamedTuple):
    is_forward: bool
    number: int  # Of the micro-batch.


def all_forward_first(count: int) -> list[Work]:
    """The plain schedule, which holds every micro-batch's history. This is done for you."""
    return [Work(is_forward, n) for is_forward in (True, False) for n in range(count)]


def schedule(stage: int, stages: int, count: int) -> list[Work]:
    """Return one stage's work, which is a forward and a backward pass for each micro-batch.

    Passes of one kind come in order. The whole must take no longer than `all_forward_first` does,
    but this stage may never hold the history of more than `stages - stage` micro-batches.

    >>> ["FB"[not work.is_forward] + str(work.number) for work in schedule(0, 2, 3)]
    ['F0', 'F1', 'B0', 'F2', 'B1', 'B2']
    """
    # SOLUTION
    ahead = min(stages - stage, count)
    order = [Work(True, n) for n in range(ahead)]
    for n in range(count):
        order.append(Work(False, n))
        if n + ahead < count:
            order.append(Work(True, n + ahead))
    return order


def run_stage(
    group: Group, order: Sequence[Work], layers: Callable[[Tensor], Tensor],
    inputs: Sequence[Tensor], loss: Callable[[Tensor, int], Tensor], signal: Tensor,
) -> Tensor | None:  # fmt: skip
    """Do this stage's work, so that its weights get the gradient of the mean of all the losses.

    The first stage gives its `layers` the `inputs`. What passes from one stage to the next is like
    `signal` in shape and dtype, and so is the gradient that comes back. The last stage has
    `loss(output, number)`, and returns the mean, with no history. The others return None.

    Keep nothing of a micro-batch once its backward pass is done. There may be just one stage.
    """
    # SOLUTION
    is_first, is_last = group.rank == 0, group.rank == group.size - 1
    held, losses = dict[int, tuple[Tensor, Tensor]](), []

    def forward(n: int) -> None:
        if is_first:
            x = inputs[n]
        else:
            x = group.receive(blank_like(signal), group.rank - 1).requires_grad_()
        out = layers(x)
        if is_last:
            out = loss(out, n) / len(inputs)
            losses.append(out.detach())
        else:
            group.send(out, group.rank + 1)
        held[n] = x, out

    def backward(n: int) -> None:
        x, out = held.pop(n)
        out.backward(None if is_last else group.receive(blank_like(signal), group.rank + 1))
        if not is_first:
            group.send(x.new_zeros(x.shape) if x.grad is None else x.grad, group.rank - 1)

    for work in order:
        (forward if work.is_forward else backward)(work.number)
    return sum(losses[1:], losses[0]) if is_last else None
