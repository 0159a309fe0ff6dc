"""Some ranks, and the two things that they can do to each other."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from module2_tensors.given import compute, replay
from module2_tensors.given.launching import launch
from module2_tensors.given.opaque import Opaque
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import contiguous


def _carry(method: Callable[..., None], turn: np.ndarray, *arguments: Any) -> None:
    """An empty tensor is still a message, but a kernel is not given one."""
    *arrays, other, label = arguments
    method(arrays[0] if arrays else turn[:0], other, label)


class Wire(ABC):
    """One rank's connection to all the others. A message's `label` must be the receiver's too."""

    def __init__(self, rank: int, size: int) -> None:
        self.rank, self.size = rank, size
        # Every message writes to this, so `jit` can neither drop one nor change their order.
        self.turn = compute.upload(np.zeros(1, np.float32), "cpu")
        self.sending = Opaque("send", keeps=True, cpu=partial(_carry, self.send))
        self.receiving = Opaque("receive", keeps=True, cpu=partial(_carry, self.receive))

    @abstractmethod
    def send(self, values: np.ndarray, to: int, label: str) -> None: ...

    @abstractmethod
    def receive(self, into: np.ndarray, source: int, label: str) -> None: ...


def blank_like(x: Tensor) -> Tensor:
    """Return a contiguous tensor of the same shape and kind, which holds anything at all."""
    return compute.allocate(contiguous(x.shape), x.dtype, x.storage.device)


class Group(replay.Declaring):
    """This is number `rank` of `size`, counting from 0. Every one of them runs the same program.

    Messages from one rank to another arrive in the order in which they were sent.
    """

    declared = "send", "receive", "among"

    def __init__(self, wire: Wire, members: Iterable[int] | None = None) -> None:
        self.wire, self.members = wire, tuple(range(wire.size) if members is None else members)
        self.rank, self.size = self.members.index(wire.rank), len(self.members)

    def __repr__(self) -> str:
        return f"<rank {self.rank} of {self.size}>"

    def among(self, ranks: Iterable[int]) -> "Group":
        """Return the group of some of these ranks, numbered afresh. This must be one of them."""
        chosen = list(ranks)
        if self.rank not in chosen or len(set(chosen) & set(range(self.size))) < len(chosen):
            fault = (
                f"{chosen} must be different ranks below {self.size}, with {self.rank} among them"
            )
            raise ValueError(f"among: {fault}")
        return Group(self.wire, [self.members[rank] for rank in chosen])

    def _address(self, verb: str, other: int, x: Tensor) -> tuple[int, str]:
        if not 0 <= operator.index(other) < self.size or other == self.rank:
            raise ValueError(f"rank {self.rank} of {self.size} cannot {verb} rank {other}")
        is_everyone = self.members == tuple(range(self.wire.size))
        label = f"{x.dtype} of shape {x.shape}" + ("" if is_everyone else f" among {self.members}")
        return self.members[other], label

    def send(self, x: Tensor, to: int) -> None:
        """Send a copy of a tensor's values, and go on without waiting. No history goes with it."""
        address, values = self._address("send to", to, x), [x.data.cpu()] if x.numel() else []
        launch(self.wire.sending, *address, writes=[self.wire.turn], reads=values)

    def receive(self, into: Tensor, source: int) -> Tensor:
        """Wait for a rank's next message, store it in a tensor of its shape, and return that."""
        address, wire = self._address("receive from", source, into), self.wire
        here = into.data.cpu()
        launch(wire.receiving, *address, writes=[wire.turn, here] if here.numel() else [wire.turn])
        if into.device != "cpu":
            into.data.copy_(here)
        return into
