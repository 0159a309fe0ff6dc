"""Under data parallelism every rank takes the very same step, and keeps the very same averages.

For Adam those are twice the size of the model. So let each rank look after one *shard* of the
weights. It needs the gradient of that shard alone, and afterwards the ranks tell each other their
new weights. Those are the two halves of an all-reduce, so it costs no more bytes. Use no NumPy.
"""

from collections.abc import Callable, Iterable
from typing import Any

from module2_tensors.given.tensor import Tensor
from module4_nn.collectives import all_gather, parts_of, reduce_scatter
from module4_nn.data_parallel import flattened, unflatten_into
from module4_nn.given.distributed.group import Group
from module4_nn.given.module import Parameter, clear_gradients

MakeOptimiser = Callable[[list[Any]], Any]  # From some parameters, as `lambda ps: Adam(ps, 0.1)`.


class Sharded:
    """Steps as the optimiser that `make` gives would, on the mean of the ranks' gradients.

    The parameters are equal on every rank, and have one dtype. Those that require no gradient are
    left alone. Rank r's shard is part r of the rest, `flattened`.
    """

    optimiser: Any

    def __init__(self, group: Group, parameters: Iterable[Tensor], make: MakeOptimiser) -> None:
        """Set `self.optimiser`. The trap is a shard that is a view, which keeps the whole alive."""
        self.group, self.parameters = group, [p for p in parameters if p.requires_grad]
        # SOLUTION
        self.shard = Parameter(self._own_part(flattened(self.parameters)).clone())
        self.optimiser = make([self.shard])

    def _own_part(self, row: Tensor) -> Tensor:
        return parts_of(row, self.group.size)[self.group.rank]

    def zero_grad(self) -> None:
        """This is done for you."""
        clear_gradients(self.parameters, set_to_none=True)

    def step(self) -> None:
        """Update every parameter on every rank. A `grad` of None counts as zeros.

        The parameters may have been changed since the last step, as by loading a checkpoint.
        """
        # SOLUTION
        grads = [p.new_zeros(p.shape) if p.grad is None else p.grad for p in self.parameters]
        self.shard.grad = reduce_scatter(self.group, flattened(grads)) / self.group.size
        weights = flattened(self.parameters)
        self.shard.data.copy_(self._own_part(weights))
        self.optimiser.step()
        self.shard.grad = None
        self._own_part(weights).copy_(self.shard.data)
        all_gather(self.group, weights)
        unflatten_into(self.parameters, weights)
