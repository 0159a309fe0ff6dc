"""The most memory that a case's tensors take at once, by each framework's own allocator.

That counts inputs, weights, gradients, optimiser state and scratch space, but not the libraries.
"""

import gc
import importlib
import itertools
import tracemalloc
from collections.abc import Callable
from functools import partial

from bowdrill.benchmarks.contenders import Runner
from bowdrill.benchmarks.timing import WARM_UP


def traced(make: Callable[[], Runner | None]) -> int:
    """For NumPy's arrays and Numba's, which Python can trace. Python's objects count too."""
    gc.collect()
    tracemalloc.start()
    try:
        runner = make()
        assert runner
        for _ in range(WARM_UP):
            runner.run()
        gc.collect()
        tracemalloc.reset_peak()
        runner.run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def profiled(make: Callable[[], Runner | None]) -> int:
    """For PyTorch on the CPU, from its profiler's record of every allocation and release."""
    profiler = importlib.import_module("torch.profiler")
    with profiler.profile(
        activities=[profiler.ProfilerActivity.CPU], profile_memory=True
    ) as record:
        runner = make()
        assert runner
        for _ in range(2):
            runner.run()
    events = [e for e in record.profiler.kineto_results.events() if e.name() == "[memory]"]
    changes = [event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]
    return int(max(itertools.accumulate(changes, initial=0)))


def pooled(device: str, make: Callable[[], Runner | None]) -> int:
    """For our GPU's pool: all that it takes from the driver, which it never gives back unasked."""
    pool = importlib.import_module("module2_tensors.given.devices").backend_for(device).pool
    gc.collect()
    pool.release()
    before, runner = pool.reserved, make()
    assert runner
    for _ in range(WARM_UP):
        runner.run()
    return int(pool.reserved - before)


def reserved(make: Callable[[], Runner | None]) -> int:
    """The same, for PyTorch's pool."""
    cuda = importlib.import_module("torch").cuda
    gc.collect()
    cuda.empty_cache()
    cuda.reset_peak_memory_stats()
    before, runner = cuda.memory_reserved(), make()
    assert runner
    for _ in range(WARM_UP):
        runner.run()
    return int(cuda.max_memory_reserved() - before)


def measures(device: str) -> dict[str, Callable[[Callable[[], Runner | None]], int]]:
    if device == "cpu":
        return {"bowdrill": traced, "numpy": traced, "torch": profiled}
    return {"bowdrill": partial(pooled, device), "torch": reserved}
