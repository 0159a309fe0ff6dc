"""Run the chosen cases against the chosen peers."""

import importlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from bowdrill.benchmarks import contenders, memory, timing
from bowdrill.benchmarks.cases import Case
from bowdrill.benchmarks.large import LARGE

US = "bowdrill"


class Disagreement(Exception):
    """A peer's result is not ours, so there is no point in timing them."""


def reason(error: Exception) -> str:
    return f"{type(error).__name__}: {next(iter(str(error).splitlines()), '')}"[:200]


def available(peers: Sequence[str], skipped: list[str]) -> list[str]:
    found = []
    for peer in peers:
        try:
            importlib.import_module(contenders.PEERS[peer][0])
            found.append(peer)
        except ImportError:
            skipped.append(f"{peer}: it is not installed")
    return found


def measure(
    case: Case, peers: Sequence[str], device: str, rounds: int, skipped: list[str]
) -> Iterator[dict[str, Any]]:
    """Yield a row for each peer that can run the case, and note the others in `skipped`."""
    ways = {US: contenders.ours} | {peer: contenders.PEERS[peer][1] for peer in peers}
    makers = {name: partial(way, case, device) for name, way in ways.items()}
    runners, first_calls, results = {}, {}, {}
    for name, make in makers.items():
        try:
            if runner := make():
                first_calls[name], results[name] = timing.warm_up(runner)
                runners[name] = runner
        except Exception as error:
            if name == US and not isinstance(error, NotImplementedError):
                raise
            if name == US:
                skipped.append(f"{case.name}: it needs `{error}`, which is still a stub")
                return
            skipped.append(f"{name} on {case.name}: {reason(error)}")
    agree = timing.agree_at_first if case.workload in LARGE.values() else timing.agree
    agree = timing.agree_in_halves if case.dtype.endswith("16") else agree
    for name, result in results.items():
        if not agree(results[US], result):
            raise Disagreement(f"On {case.name}, the result differs from that of {name}.")

    times = timing.race(runners, first_calls, rounds)
    runner = None
    ran, runners = list(runners), {}  # Their memory is needed for what follows.
    scales = {} if case.kernel else memory.measures(device)
    peaks = {name: scales[name](makers[name]) for name in ran if name in scales}
    for peer in [name for name in ran if name != US] or [None]:  # type: ignore[list-item]
        row: dict[str, Any] = {"name": case.name, "peer": peer}
        for prefix, name in ("", US), ("peer_", peer):
            found = times.get(name)
            row[f"{prefix}seconds"] = found and found.seconds
            row[f"{prefix}spread"] = found and found.spread
            row[f"{prefix}first_call_seconds"] = found and found.first_call
            row[f"{prefix}peak_bytes"] = peaks.get(name)
        yield row
