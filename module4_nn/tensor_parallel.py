"""A layer that is too large for one rank is cut, and every rank works on the same examples.

A Transformer's small network widens its signal, bends it, and narrows it again. Give each rank some
of the wide units. It makes those alone, and their share of the result, and only the shares need be
added. Messages now lie inside the model, so they need gradients. Use no NumPy.
"""

from typing import Any

from module2_tensors.given.tensor import Tensor
from module2_tensors.recording import record
from module4_nn.collectives import all_reduce
from module4_nn.given.distributed.group import Group
from module4_nn.given.module import Module, Parameter
from module4_nn.linear import linear


def total_of(group: Group, x: Tensor) -> Tensor:
    """Return the sum over the ranks, in new memory and with no history. `x` has any strides.

    The trap is to return a view, such as `reshape` gives, since `record` has no effect on one.
    """
    raise NotImplementedError("total_of")


def handed_out(group: Group, x: Tensor) -> Tensor:
    """Return a copy of a value that every rank has, for each to use in its own way.

    So it is one value that is used `size` times, and every rank must get its whole gradient.
    """
    raise NotImplementedError("handed_out")


def added_up(group: Group, x: Tensor) -> Tensor:
    """Return the sum over the ranks, with its gradient.

    From here on every rank computes the same loss. That is one loss, and not `size` of them.
    """
    raise NotImplementedError("added_up")


def own_share(group: Group, whole: Tensor, axis: int) -> Parameter:
    """Return a copy of this rank's run along an axis. This is done for you."""
    return Parameter(whole.detach().tensor_split(group.size, axis)[group.rank].clone())


class SplitFeed(Module):
    """One rank's share of `second(bend(first(x)))`, where `bend` works element by element.

    A rank keeps its `own_share` of the wide units. It has these parameters, each in memory of its
    own: `first_weight`, `first_bias`, `second_weight` and `second_bias`.
    """

    def __init__(self, group: Group, first: Any, bend: Module, second: Any) -> None:
        """Both layers are `Linear`s with a bias, and are the same on every rank."""
        super().__init__()
        self.group, self.bend = group, bend
        raise NotImplementedError("__init__")

    def forward(self, x: Tensor) -> Tensor:
        """Use one all-reduce each way, of the narrow signal. The trap is the second bias."""
        raise NotImplementedError("forward")
