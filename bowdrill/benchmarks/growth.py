"""Does a jitted step's cost grow only as its work does, and stay flat over a long run?"""

import gc
from dataclasses import replace
from functools import partial
from typing import Any

import psutil

import bowdrill
from bowdrill.benchmarks import memory, timing
from bowdrill.benchmarks.contenders import Runner
from bowdrill.benchmarks.workloads import DEPTH, WIDTH, WORKLOADS, training_step

LONG_RUN = 10_000


def stepper(name: str, axis: int = 0, factor: int = 1) -> Runner:
    """Return a workload's step, with one axis of its batch made longer."""
    shape = tuple(size * factor ** (n == axis) for n, size in enumerate(WORKLOADS[name].shape))
    workload = replace(WORKLOADS[name], shape=shape)
    step = bowdrill.jit(training_step(bowdrill, workload.model(bowdrill)))
    return Runner(partial(step, *map(bowdrill.tensor, workload.batch())), lambda x: x.numpy())


def work_ratio(name: str, axis: int) -> float:
    """Return how many times the multiply-adds grow. Attention's grow with the length squared."""
    if name != "transformer" or axis == 0:
        return 10.0
    length = WORKLOADS[name].shape[1]
    layers, attention = DEPTH * 12 * WIDTH**2, DEPTH * 2 * WIDTH * length  # For each position.
    return 10 * (layers + 10 * attention) / (layers + attention)


def at_ten_times(name: str, axis: int, rounds: int) -> dict[str, Any]:
    makers = {"small": partial(stepper, name), "large": partial(stepper, name, axis, 10)}
    runners = {size: make() for size, make in makers.items()}
    first_calls = {size: timing.warm_up(runner)[0] for size, runner in runners.items()}
    times = timing.race(runners, first_calls, rounds)
    del runners
    return {
        "name": f"{name}, 10 times the {('batch', 'length')[axis]}",
        "work": work_ratio(name, axis),
        "time": times["large"].seconds / times["small"].seconds,
        "memory": memory.traced(makers["large"]) / memory.traced(makers["small"]),
    }


def _attention(length: int) -> Runner:
    """Return causal attention, forwards and backwards, on twelve heads of 64."""
    query, key, value = (bowdrill.randn(12, length, 64, requires_grad=True) for _ in range(3))

    def step() -> None:
        query.grad = key.grad = value.grad = None
        attend = bowdrill.nn.functional.scaled_dot_product_attention
        attend(query, key, value, is_causal=True).sum().backward()

    return Runner(bowdrill.jit(step), lambda x: x)


def attention_at_ten_times() -> dict[str, Any]:
    _attention(256).run()  # What compiling leaves behind is not to count.
    small, large = (memory.traced(partial(_attention, length)) for length in (256, 2560))
    return {"name": "attention, 10 times the length", "memory": large / small}


def over_a_long_run(name: str) -> dict[str, Any]:
    """Compare the whole process's resident memory after a hundred steps and at the end."""
    runner, resident = stepper(name), []
    for steps in 100, LONG_RUN - 100:
        for _ in range(steps):
            runner.run()
        gc.collect()
        resident.append(psutil.Process().memory_info().rss)
    return {"name": f"{name}, {LONG_RUN} steps", "memory": resident[1] / resident[0]}


def measure(rounds: int) -> list[dict[str, Any]]:
    axes = [(name, axis) for name, w in WORKLOADS.items() for axis in range(1 + bool(w.words))]
    rows = [at_ten_times(name, axis, rounds) for name, axis in axes]
    return [*rows, attention_at_ten_times(), over_a_long_run("mlp")]
