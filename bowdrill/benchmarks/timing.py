"""Time one case: check that everyone agrees, then take turns, so that noise hits all alike."""

import statistics
import time
from dataclasses import dataclass

import numpy as np

from bowdrill.benchmarks.contenders import Runner

WARM_UP = 4  # Calls, by which every jit has settled.
TURN = 0.06  # Seconds of calls in one turn.
REST = 0.15  # Seconds between turns, for the last contender's threads to stop spinning.


@dataclass(frozen=True)
class Timing:
    seconds: float  # The median, over the rounds, of a call's median time.
    spread: tuple[float, float]  # The fastest and the slowest round.
    first_call: float  # Compilation included, unless its results were on disk.


def call(runner: Runner) -> tuple[float, object]:
    began = time.perf_counter()
    result = runner.run()
    runner.wait()
    return time.perf_counter() - began, result


def warm_up(runner: Runner) -> tuple[float, list[np.ndarray]]:
    """Return how long the first call took, and each call's result."""
    first_call, first = call(runner)
    results = [np.array(runner.to_numpy(first))]
    results += [np.array(runner.to_numpy(call(runner)[1])) for _ in range(WARM_UP - 1)]
    return first_call, results


def agree(ours: list[np.ndarray], theirs: list[np.ndarray]) -> bool:
    return all(
        a.shape == b.shape and np.allclose(a, b, rtol=1e-3, atol=1e-5 * np.abs(b).max())
        for a, b in zip(ours, theirs, strict=True)
    )


def agree_in_halves(ours: list[np.ndarray], theirs: list[np.ndarray]) -> bool:
    """A bfloat16 has 8 bits, and a peer may round its partial sums too."""
    pairs = zip(ours, theirs, strict=True)
    return all(np.abs(a - b).max() <= 2**-6 * np.abs(b).max() for a, b in pairs)


def agree_at_first(ours: list[np.ndarray], theirs: list[np.ndarray]) -> bool:
    """Compare the first two losses of a deep network, both on the scale of the first.

    Rounding flips a few ReLUs, and Adam magnifies that at each step: by ResNet-18's fourth loss,
    PyTorch's own two memory formats differ by 0.3%.
    """
    return agree(ours[:1], theirs[:1]) and bool(abs(ours[1] - theirs[1]) <= 1e-3 * theirs[0])


def turn(runner: Runner) -> float:
    time.sleep(REST)
    times = [call(runner)[0]]
    while sum(times) < TURN or (len(times) < 3 and sum(times) < 10 * TURN):
        times.append(call(runner)[0])
    return statistics.median(times)


def race(
    runners: dict[str, Runner], first_calls: dict[str, float], rounds: int
) -> dict[str, Timing]:
    turns = [{name: turn(runner) for name, runner in runners.items()} for _ in range(rounds)]
    times = {name: [one[name] for one in turns] for name in runners}
    return {
        name: Timing(statistics.median(own), (min(own), max(own)), first_calls[name])
        for name, own in times.items()
    }
