"""`torch.distributed`. Every collective here is one of yours, or a few sends."""

import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from enum import Enum
from typing import Any

from module2_tensors.given import creation, joining
from module2_tensors.given.tensor import Tensor
from module4_nn import collectives
from module4_nn.given.checks import among, require
from module4_nn.given.distributed import world
from module4_nn.given.distributed.group import Group

PIECE = 2**22  # Bytes. A large tensor is reduced a piece at a time, which stays in a cache.


class ReduceOp(Enum):
    """How the ranks' values are combined."""

    SUM, AVG, PRODUCT, MIN, MAX = range(5)


COMBINE: dict[ReduceOp, Callable[[Tensor, Tensor], object]] = {
    ReduceOp.SUM: lambda total, x: total.add_(x),
    ReduceOp.AVG: lambda total, x: total.add_(x),
    ReduceOp.PRODUCT: lambda total, x: total.mul_(x),
    ReduceOp.MIN: lambda total, x: total.copy_(total.minimum(x)),
    ReduceOp.MAX: lambda total, x: total.copy_(total.maximum(x)),
}


class Work:
    """What `async_op=True` gives. The work is done by then."""

    def wait(self) -> bool:
        return True

    is_completed = wait


class _Outside:
    """What `new_group` gives to a rank that is not in it. Its collectives do nothing there."""


def _group(group: Any) -> Group:
    return world.group() if group is None else group


def _run(group: Any, async_op: bool, collective: Callable[[Group], object]) -> Work | None:
    if not isinstance(group, _Outside):
        collective(_group(group))
    return Work() if async_op else None


def _within(group: Group, rank: int) -> int:
    """PyTorch names a rank by its number among all, even in a smaller group."""
    require(rank in group.members, f"rank {rank} is not in the group {group.members}")
    return group.members.index(rank)


def is_available() -> bool:
    """Return True: even one process can be a group."""
    return True


def is_initialized() -> bool:
    """Return whether `init_process_group` has been called."""
    return world.state.default is not None


def init_process_group(
    backend: str | None = None, init_method: str | None = None, timeout: timedelta | None = None,
    world_size: int = -1, rank: int = -1, device_id: Any = None,
) -> None:  # fmt: skip
    """Join the ranks that `run --ranks` started. Whichever back end is named, it is MPI."""
    among("init_process_group: backend", backend, [None, "gloo", "nccl", "mpi"])
    require(not is_initialized(), "init_process_group: it has been called already")
    everyone = world.everyone()
    size = int(os.environ.get("WORLD_SIZE", everyone.size)) if world_size < 0 else world_size
    if size != everyone.size or rank not in (-1, everyone.rank):
        fault = f"this is rank {everyone.rank} of {everyone.size}, and the program expects {size}"
        raise RuntimeError(f"init_process_group: {fault}. Start it with `run --ranks {size}`")
    if timeout is not None:
        vars(everyone.wire)["patience"] = timeout.total_seconds()
    world.state.default, world.state.backend = everyone, backend or "gloo"


def destroy_process_group(group: Any = None) -> None:
    """Undo `init_process_group`."""
    if group is None:
        world.state.default = None


def get_backend(group: Any = None) -> str:
    """Return the name that `init_process_group` was given."""
    return world.state.backend


def get_rank(group: Any = None) -> int:
    """Return this rank's number in a group, or -1."""
    return -1 if isinstance(group, _Outside) else _group(group).rank


def get_world_size(group: Any = None) -> int:
    """Return how many ranks a group has, or -1 if this is not one."""
    return -1 if isinstance(group, _Outside) else _group(group).size


def new_group(ranks: Sequence[int] | None = None) -> Any:
    """Return a group of some of the ranks."""
    everyone = world.group()
    chosen = range(everyone.size) if ranks is None else sorted(ranks)
    return everyone.among(chosen) if everyone.rank in chosen else _Outside()


def send(tensor: Tensor, dst: int, group: Any = None) -> None:
    """Send a tensor, without waiting for it to be received."""
    _group(group).send(tensor, _within(_group(group), dst))


def recv(tensor: Tensor, src: int, group: Any = None) -> int:
    """Receive into a tensor, from the rank that is named."""
    _group(group).receive(tensor, _within(_group(group), src))
    return src


def isend(tensor: Tensor, dst: int, group: Any = None) -> Work:
    """Do `send`, which never waits."""
    send(tensor, dst, group)
    return Work()


def broadcast(tensor: Tensor, src: int, group: Any = None, async_op: bool = False) -> Work | None:
    """Give every rank the values that one has."""
    return _run(group, async_op, lambda g: collectives.broadcast(g, tensor.data, _within(g, src)))


def all_reduce(
    tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Work | None:
    """Give every rank the sum, or another combination, of all their tensors."""

    def reduce_it(group: Group) -> None:
        flat = tensor.data.reshape(-1).contiguous()
        for piece in flat.split(PIECE // flat.element_size()):
            collectives.all_reduce(group, piece, COMBINE[op])
        if op is ReduceOp.AVG:
            flat.div_(group.size)
        if flat.storage is not tensor.storage:
            tensor.data.copy_(flat.view(tensor.shape))

    return _run(group, async_op, reduce_it)


def reduce(
    tensor: Tensor, dst: int, op: ReduceOp = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Work | None:
    """Do `all_reduce`, but change the tensor of only one rank."""
    return all_reduce(tensor if get_rank() == dst else tensor.data.clone(), op, group, async_op)


def barrier(group: Any = None, async_op: bool = False, device_ids: Any = None) -> Work | None:
    """Wait until every rank has come here."""
    return all_reduce(creation.zeros(1), group=group, async_op=async_op)


def _gathered(group: Group, x: Tensor) -> Tensor:
    whole = x.new_empty(group.size, *x.shape)
    whole[group.rank] = x.data
    collectives.all_gather(group, whole.view(-1))
    return whole


def _deal_out(rows: Tensor, tensors: Sequence[Tensor]) -> None:
    require(len(tensors) == len(rows), f"the list must have a tensor for each of {len(rows)} ranks")
    for x, row in zip(tensors, rows):
        x.data.copy_(row)


def all_gather(
    tensor_list: Sequence[Tensor], tensor: Tensor, group: Any = None, async_op: bool = False
) -> Work | None:
    """Give every rank every rank's tensor, in a list."""
    return _run(group, async_op, lambda g: _deal_out(_gathered(g, tensor), tensor_list))


def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Any = None, async_op: bool = False
) -> Work | None:
    """Give every rank every rank's tensor, end to end."""
    out = output_tensor.data
    return _run(group, async_op, lambda g: out.copy_(_gathered(g, input_tensor).view(out.shape)))


def reduce_scatter_tensor(
    output: Tensor, input: Tensor, op: ReduceOp = ReduceOp.SUM, group: Any = None,
    async_op: bool = False,
) -> Work | None:  # fmt: skip
    """Give each rank its own part of the sum."""

    def reduce_it(group: Group) -> None:
        fits = input.numel() == group.size * output.numel()
        require(fits, f"{input.shape} must be {group.size} times the size of {output.shape}")
        own = collectives.reduce_scatter(group, input.data.flatten().clone(), COMBINE[op])
        output.data.copy_((own / group.size if op is ReduceOp.AVG else own).view(output.shape))

    return _run(group, async_op, reduce_it)


def gather(
    tensor: Tensor, gather_list: Any = None, dst: int = 0, group: Any = None, async_op: bool = False
) -> Work | None:
    """Give one rank every rank's tensor."""

    def collect(group: Group) -> None:
        if group.rank != (root := _within(group, dst)):
            group.send(tensor, root)
            return
        parts = [tensor.data.clone() for _ in range(group.size)]
        rows = [x if rank == root else group.receive(x, rank) for rank, x in enumerate(parts)]
        _deal_out(joining.stack(rows), gather_list)

    return _run(group, async_op, collect)


def scatter(
    tensor: Tensor,
    scatter_list: Any = None,
    src: int = 0,
    group: Any = None,
    async_op: bool = False,
) -> Work | None:
    """Give each rank its tensor of one rank's list."""

    def deal(group: Group) -> object:
        if group.rank != (root := _within(group, src)):
            return group.receive(tensor, root)
        require(len(scatter_list) == group.size, "scatter: the list needs a tensor for each rank")
        for rank in set(range(group.size)) - {root}:
            group.send(scatter_list[rank], rank)
        return tensor.data.copy_(scatter_list[root].data)

    return _run(group, async_op, deal)
