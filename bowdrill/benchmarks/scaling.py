"""A model of data parallelism on more ranks than a laptop has. Nothing here is timed."""

from typing import Any

import bowdrill as torch
from bowdrill import rankcheck
from module4_nn.collectives import all_reduce

RANKS = 8, 32, 128, 512, 1024
MOST_COUNTED = 128  # The checker needs a message for each pair of ranks, and a million is too many.

# GPT-2 small, with 8,192 tokens on each rank, of 6 operations for each weight.
WEIGHTS, TOKENS, BUCKET = 124_000_000, 8192, 25 * 2**20
FLOPS, BYTES_PER_SECOND, LATENCY = 50e12, 12.5e9, 5e-6


def counted(ranks: int) -> tuple[float, int]:
    """Return how many times its row the busiest rank of an all-reduce sends, and the rounds."""
    outcome = rankcheck.run(lambda group: all_reduce(group, torch.zeros(ranks)), ranks)
    return max(costs.bytes_sent for costs in outcome.costs) / (4 * ranks), outcome.rounds


def of_a_ring(ranks: int) -> tuple[float, int]:
    return 2 * (ranks - 1) / ranks, 2 * (ranks - 1)


def row(ranks: int) -> dict[str, Any]:
    """A step is its arithmetic and then its messages, with no overlap."""
    share, rounds = (counted if ranks <= MOST_COUNTED else of_a_ring)(ranks)
    sent, buckets = 4 * WEIGHTS * share, -(-4 * WEIGHTS // BUCKET)
    working, talking = 6 * WEIGHTS * TOKENS / FLOPS, sent / BYTES_PER_SECOND
    seconds = working + talking + buckets * rounds * LATENCY
    found = {"ranks": ranks, "bytes_sent": sent, "rounds": buckets * rounds, "seconds": seconds}
    return found | {"speed_up": ranks * working / seconds}


def line(row: dict[str, Any]) -> str:
    costs = f"{row['bytes_sent'] / 1e6:.0f} MB from each in {row['rounds']:,} rounds"
    step = f"{row['seconds'] * 1e3:.0f} ms a step, {row['speed_up']:.1f} times one rank's tokens"
    return f"{row['ranks']:5,} ranks: {costs}, {step}"
