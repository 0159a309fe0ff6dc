"""`bench --ranks`. Every rank runs this file, on one thread, and the first prints its rows."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from mpi4py import MPI

import bowdrill as torch
from bowdrill import distributed, nn, optim
from module4_nn.transformer import Block

WIDTH, HEADS, DEPTH = 768, 12, 2  # GPT-2's blocks.
EXAMPLES, LENGTH = 4, 512  # For each rank.
MEGABYTES = 64

UNKNOWN = {"first_call_seconds": None, "peak_bytes": None}
Way = Callable[[], object]


def _wait_for_all() -> None:
    """MPI's own barrier would spin, and take memory's bandwidth from a rank that works alone."""
    request = MPI.COMM_WORLD.Ibarrier()
    while not request.Test():
        time.sleep(0.0005)


def _race(name: str, peer: str, ways: tuple[Way, Way], rounds: int) -> dict[str, Any]:
    times: tuple[list[float], list[float]] = [], []
    for _ in range(rounds):
        for way, found in zip(ways, times):
            _wait_for_all()
            began = time.perf_counter()
            way()
            found.append(time.perf_counter() - began)
    row: dict[str, Any] = {"name": name, "peer": peer}
    for prefix, found in zip(("", "peer_"), times):
        facts = {"seconds": statistics.median(found), "spread": (min(found), max(found))}
        row |= {prefix + field: value for field, value in (facts | UNKNOWN).items()}
    return row


def _training(inputs: Any, wrap: Callable[[Any], Any]) -> tuple[Way, Any]:
    torch.manual_seed(0)
    blocks = nn.Sequential(*(Block(WIDTH, HEADS) for _ in range(DEPTH)))
    model, optimiser = wrap(blocks), optim.Adam(blocks.parameters(), 1e-4, eps=1e-4)

    @torch.jit
    def step(x: Any) -> None:
        optimiser.zero_grad()
        (model(x) ** 2).mean().backward()
        optimiser.step()

    for _ in range(3):
        step(inputs)
    return lambda: step(inputs), blocks[0].feed[0].weight


def _steps(rank: int, size: int, rounds: int) -> dict[str, Any]:
    """The peer is rank 0 by itself, on the whole batch, while the others sleep."""
    torch.manual_seed(1)
    batch = torch.randn(size * EXAMPLES, LENGTH, WIDTH)
    together, weight = _training(batch.chunk(size)[rank], nn.parallel.DistributedDataParallel)
    alone, wanted = (lambda: None, weight) if rank else _training(batch, lambda model: model)
    if not torch.allclose(weight, wanted, atol=1e-5):
        sys.exit("The ranks' weights differ from one process's.")
    return _race(f"blocks-on-{size}-ranks", "one rank", (together, alone), rounds)


def _all_reduce(rank: int, rounds: int) -> dict[str, Any]:
    array = np.full(MEGABYTES * 2**18, rank + 1, np.float32)
    x = torch.tensor(array)
    ways = lambda: distributed.all_reduce(x), lambda: MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, array)
    for way in ways:
        way()
    if not np.array_equal(x.numpy(), array):
        sys.exit("Our all-reduce differs from MPI's.")
    return _race(f"all-reduce-{MEGABYTES}MB", "MPI", ways, 3 * rounds)


if __name__ == "__main__":
    distributed.init_process_group()
    rank, size, rounds = distributed.get_rank(), distributed.get_world_size(), int(sys.argv[1])
    rows = [_all_reduce(rank, rounds), _steps(rank, size, rounds)]
    if rank == 0:
        print(json.dumps(rows))
