"""Messages between real processes, by mpi4py. Only its plain sends and receives are used."""

import math
import time
import zlib
from importlib import import_module
from typing import Any

import numpy as np

from module4_nn.given.distributed.group import Wire

GOODBYE = 0  # The tag of a rank's last message. Any other is made from its label.
EAGERNESS = 0.002  # Seconds for which a wait keeps its core, before it begins to sleep.


def _tag(label: str) -> int:
    return 1 + zlib.crc32(label.encode()) % 32_000


def _bytes(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


class Mpi(Wire):
    patience = 30 * 60.0  # Seconds to wait for a message, as in PyTorch.

    def __init__(self) -> None:
        self.library = import_module("mpi4py.MPI")  # This is what joins the other processes.
        self.channel = self.library.COMM_WORLD.Dup()  # So a program's own messages never meet ours.
        self.unfinished: list[tuple[Any, np.ndarray]] = []  # Sends, with the memory that they need.
        super().__init__(self.channel.rank, self.channel.size)

    def _post(self, values: np.ndarray, to: int, tag: int) -> None:
        copy = np.array(values, order="C")
        self.unfinished.append((self.channel.Isend(_bytes(copy), to, tag), copy))

    def _forget_finished(self) -> None:
        self.unfinished = [send for send in self.unfinished if not send[0].Test()]

    def _next_from(self, source: int, patience: float) -> Any:
        status, began = self.library.Status(), time.monotonic()
        while True:
            self._forget_finished()
            if self.channel.Iprobe(source, self.library.ANY_TAG, status):
                return status
            if (waited := time.monotonic() - began) > patience:
                advice = "Do all the ranks make the same calls, in the same order?"
                raise TimeoutError(f"rank {source} has sent nothing for {waited:.0f} s. {advice}")
            if waited > EAGERNESS:
                time.sleep(0 if self.unfinished else min(waited / 100, 0.01))

    def send(self, values: np.ndarray, to: int, label: str) -> None:
        self._forget_finished()
        self._post(values, to, _tag(label))

    def receive(self, into: np.ndarray, source: int, label: str) -> None:
        status = self._next_from(source, self.patience)
        if status.tag == GOODBYE:
            raise RuntimeError(f"rank {source} has ended, while this one waits for {label} from it")
        if (status.tag, status.count) != (_tag(label), into.nbytes):
            fault = f"rank {source} sent another shape or dtype, of {status.count:,} bytes"
            raise RuntimeError(f"this rank waits for {label}, but {fault}")
        target = into if into.flags.c_contiguous else np.empty(into.shape, into.dtype)
        self.channel.Recv(_bytes(target), source, status.tag)
        if target is not into:
            into[...] = target

    def close(self) -> None:
        """Wait until every rank has ended, so that none waits for ever for one that has."""
        others = [rank for rank in range(self.size) if rank != self.rank]
        for rank in others:
            self._post(np.empty(0), rank, GOODBYE)
        for rank in others:
            if self._next_from(rank, math.inf).tag != GOODBYE:
                raise RuntimeError(f"this rank has ended, and never received what rank {rank} sent")
            self.channel.Recv(bytearray(), rank, GOODBYE)
        self.library.Request.Waitall([request for request, _ in self.unfinished])
