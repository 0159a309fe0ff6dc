"""For the suites of the tasks that run on several ranks."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bowdrill.rankcheck import Outcome
from bowdrill.testing import expect
from bowdrill.testing.tensors import tensor_of
from module4_nn.given.module import Module, Parameter


def small_numbers(*shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng([seed, *shape]).integers(-3, 4, shape).astype("float64")


class Layer(Module):
    """A linear layer of small whole numbers, which depend only on its sizes and the seed."""

    def __init__(self, inputs: int, outputs: int, seed: int = 0) -> None:
        super().__init__()
        self.weight = Parameter(tensor_of(small_numbers(outputs, inputs, seed=seed)))
        self.bias = Parameter(tensor_of(small_numbers(outputs, seed=seed) + 4))

    def forward(self, x: Any) -> Any:
        return self.bias + x @ self.weight.mT


def expect_of_each(outcome: Outcome, wanted: Callable[[int], Any], what: str, **how: float) -> None:
    __tracebackhide__ = True
    for rank, result in enumerate(outcome.results):
        expect(result, wanted(rank), f"{what}, on rank {rank} of {len(outcome.results)}", **how)


def expect_at_most(outcome: Outcome, **limits: float) -> None:
    """Each limit is on one of every rank's `Costs`."""
    __tracebackhide__ = True
    for name, limit in limits.items():
        amounts, words = [getattr(costs, name) for costs in outcome.costs], name.replace("_", " ")
        most = max(amounts)
        fault = f"rank {amounts.index(most)} has {most:,} {words}, and may have {limit:,.0f}"
        assert most <= limit, f"{fault}\n{outcome}"
