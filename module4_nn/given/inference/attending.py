"""Stores some tokens' keys and values in a layer's pages, and shares your `attend` among threads.

A store is (2, groups, pages, PAGE * size): the keys and then the values. Each token comes with its
place, and with its text's table.
"""

import mmap
from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.given import compute
from module2_tensors.given.joining import cat
from module2_tensors.given.launching import launch
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import contiguous
from module3_fast.given.cpu.native import Native
from module3_fast.given.narrow import LANES
from module4_nn.paged_cache import PAGE, attend, slot_of


def _remember(
    store: Any, keys: Any, values: Any, places: Any, tables: Any, groups: int, size: int,
    part: int, parts: int,
) -> None:  # fmt: skip
    pages, stretch = len(tables) // len(places), len(store) // 2 // groups
    for turn in range(len(places) * groups):
        n, group = turn // groups, turn % groups
        slot = slot_of(tables[n * pages :], places[n])
        key = store[group * stretch + slot // PAGE * PAGE * size + slot % PAGE :]
        value = store[(groups + group) * stretch + slot * size :]
        for d in range(size):
            key[d * PAGE], value[d] = keys[turn * size + d], values[turn * size + d]


def _answer(
    out: Any, queries: Any, store: Any, places: Any, tables: Any, groups: int, size: int,
    part: int, parts: int,
) -> None:  # fmt: skip
    """Each thread takes a stretch of heads, for every token, so a group stays in its cache."""
    tokens, stretch = len(places), len(store) // 2 // groups
    heads, pages = len(queries) // tokens // size, len(tables) // tokens
    for turn in range(heads * tokens * part // parts, heads * tokens * (part + 1) // parts):
        head, n = turn // tokens, turn % tokens
        group, at = head * groups // heads, (n * heads + head) * size
        keys, values = store[group * stretch :], store[(groups + group) * stretch :]
        query, table = queries[at : at + size], tables[n * pages :]
        attend(out[at : at + size], query, keys, values, table, places[n] + 1)


REMEMBER = Native("remember", _remember, parts=1, keeps=True)
ANSWER = Native("paged attention", _answer)


def _spare(size: int) -> int:
    """Return how many zeros a head needs, to suit the kernels."""
    return -size % (2 * LANES)


def new_store(groups: int, pages: int, size: int) -> Tensor:
    """NumPy would ask for huge pages of memory, and then the first token would touch them all."""
    layout = contiguous((2, groups, pages, PAGE * (size + _spare(size))))
    try:
        memory = mmap.mmap(-1, layout.size * DType.float32.itemsize, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(error) from None
    return compute.upload(np.frombuffer(memory, np.float32).reshape(layout.shape), "cpu")


def _by_token(x: Tensor) -> Tensor:
    x, spare = x.transpose(0, 1), _spare(x.shape[-1])
    return cat([x, x.new_zeros(*x.shape[:2], spare)], -1) if spare else x.contiguous()


def paged_attention(
    store: Tensor, places: Tensor, tables: Tensor, query: Tensor, key: Tensor, value: Tensor
) -> Tensor:
    """Take and give (heads or groups, tokens, size), as a block's `attend` does."""
    size = query.shape[-1]
    query, key, value = map(_by_token, (query * size**-0.5, key, value))
    out = compute.allocate(contiguous(query.shape), query.dtype, "cpu")
    launch(REMEMBER, *key.shape[1:], writes=[store], reads=[key, value, places, tables])
    launch(ANSWER, *key.shape[1:], writes=[out], reads=[query, store, places, tables])
    return out[..., :size].transpose(0, 1)
