"""Runs the work of any number of texts through a Llama in one pass, on a paged cache.

The tokens of all the texts are laid end to end, since only attention needs to know whose is whose.
A step that only writes has the same shapes at every place, so `jit` replays it.
"""

import math
from collections import Counter
from typing import Any

import numpy as np

from module2_tensors.given import compute
from module2_tensors.given.tensor import Tensor
from module2_tensors.recording import no_grad
from module3_fast.given.devices import has_compiler, jit
from module4_nn.given.inference.attending import new_store, paged_attention
from module4_nn.given.inference.requests import Work
from module4_nn.kv_cache import Reader
from module4_nn.modern_block import Llama
from module4_nn.paged_cache import PAGE, Pages

MOST_AT_ONCE = 512  # Tokens of a prompt. More would take more memory, and be no quicker.
PATIENCE = 4  # Steps of one size that are run eagerly, before that size is thought worth compiling.


def _tensor(numbers: Any) -> Tensor:
    return compute.upload(np.array(numbers, np.int64), "cpu")


class Engine:
    """Its cache has `room` places in all. Memory is taken only for pages that have been used."""

    def __init__(self, model: Llama, room: int, compiles: bool = True) -> None:
        config, self.model, self.pages = model.config, model, Pages(math.ceil(room / PAGE))
        stores = [new_store(config.groups, self.pages.count, config.size) for _ in model.blocks]

        def read(tokens: Tensor, places: Tensor, tables: Tensor) -> Tensor:
            def attend(number: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
                return paged_attention(stores[number], places, tables, query, key, value)

            return model.read(tokens, places, attend)

        def score_all(tokens: Tensor, places: Tensor, tables: Tensor) -> Tensor:
            return model.scores(read(tokens, places, tables))

        self._read, self._steps = read, Counter[int]()
        self.compiled: Any = jit(score_all) if compiles and has_compiler() else None

    def _inputs(self, batch: list[Work]) -> tuple[Tensor, Tensor, Tensor]:
        """The kernels trust these, so they are checked here."""
        tables = np.zeros((sum(len(work.tokens) for work in batch), self.pages.count), np.int64)
        places: list[int] = []
        for tokens, start, table, _ in batch:
            is_inside = all(0 <= page < self.pages.count for page in table)
            if not is_inside or not 0 <= start < start + len(tokens) <= len(table) * PAGE:
                raise ValueError(
                    f"pages {table} cannot hold {len(tokens)} tokens from place {start}"
                )
            tables[len(places) : len(places) + len(tokens), : len(table)] = table
            places += range(start, start + len(tokens))
        tokens = [token for work in batch for token in work.tokens]
        return _tensor(tokens), _tensor(places), compute.upload(tables, "cpu")

    def __call__(self, batch: list[Work]) -> Tensor:
        """Return the logits that are wanted, in order."""
        inputs, wanted, done = self._inputs(batch), list[int](), 0
        for work in batch:
            done += len(work.tokens)
            wanted += range(done - work.wanted, done)
        with no_grad():
            if len(wanted) == done and self.compiled:
                self._steps[done] += 1
                if self._steps[done] > PATIENCE:
                    return self.compiled(*inputs)
            return self.model.scores(self._read(*inputs)[_tensor(wanted)])

    def reader(self) -> Reader:
        """Return a reader of one text, which has pages of its own."""
        table: list[int] = []

        def run(tokens: list[int], start: int, count: int) -> Tensor:
            if not self.pages.resize(table, start + len(tokens)):
                raise MemoryError(f"the cache has no room for {start + len(tokens):,} tokens")
            while len(tokens) > MOST_AT_ONCE and len(tokens) - MOST_AT_ONCE >= count:
                self([Work(tokens[:MOST_AT_ONCE], start, table, wanted=0)])
                tokens, start = tokens[MOST_AT_ONCE:], start + MOST_AT_ONCE
            return self([Work(tokens, start, table, count)])

        return Reader(run)
