"""`nn.parallel`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from module2_tensors.given import creation
from module2_tensors.given.history import grad_mode
from module4_nn import collectives, data_parallel
from module4_nn.given.distributed import world
from module4_nn.given.layers.containers import DataParallel
from module4_nn.given.module import Module

__all__ = ["DataParallel", "DistributedDataParallel"]


class DistributedDataParallel(Module):
    """Starts every rank from rank 0's module, and averages the gradients when `backward` ends.

    A parameter may go unused on any ranks, whatever `find_unused_parameters` says.
    """

    def __init__(
        self, module: Module, device_ids: Any = None, output_device: Any = None, *,
        broadcast_buffers: bool = True, process_group: Any = None,
        bucket_cap_mb: float | None = None, find_unused_parameters: bool = False,
        gradient_as_bucket_view: bool = False, static_graph: bool = False,
    ) -> None:  # fmt: skip
        super().__init__()
        self.module, self.process_group = module, process_group or world.group()
        self.broadcast_buffers, self.require_backward_grad_sync = broadcast_buffers, True
        self._limit = int((bucket_cap_mb or 4) * 2**20)
        self._copy_from_rank_0([*module.parameters(), *module.buffers()])

    def _copy_from_rank_0(self, tensors: list[Any]) -> None:
        data_parallel.start_alike(self.process_group, tensors, self._limit)

    def forward(self, *args: Any, **keywords: Any) -> Any:
        """Buffers follow rank 0's at each call that trains, so one rank may evaluate by itself."""
        if grad_mode.enabled:
            if self.broadcast_buffers and self.require_backward_grad_sync:
                self._refresh_buffers()
            afterwards = self._average if self.require_backward_grad_sync else None
            for p in self.parameters():
                if p.edge is not None:
                    p.edge.node.backward.afterwards = afterwards
        return self.module(*args, **keywords)

    def _refresh_buffers(self) -> None:
        """An earlier call's history may hold a mask, say, so this counts as no write."""
        buffers = list(self.buffers())
        versions = [x.storage.version for x in buffers]
        self._copy_from_rank_0(buffers)
        for x, version in zip(buffers, versions):
            x.storage.version = version

    def _average(self) -> None:
        """A parameter that no rank has used keeps its `grad` of None, as in one process."""
        learned = [p for p in self.parameters() if p.requires_grad]
        is_used = [p.grad is not None for p in learned]
        users = creation.tensor(is_used).long()
        collectives.all_reduce(self.process_group, users)
        if not all(is_used):
            learned = [p for p, count in zip(learned, users.tolist()) if count]
        data_parallel.average_gradients(self.process_group, learned, self._limit)

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        """Let gradients add up on each rank, for calls inside a `with` block."""
        before, self.require_backward_grad_sync = self.require_backward_grad_sync, False
        try:
            yield
        finally:
            self.require_backward_grad_sync = before
