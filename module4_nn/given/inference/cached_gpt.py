"""Your GPT-2, made to write through your `Cache`. Its own `forward` and its blocks' still run."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

from module2_tensors.given.creation import tensor
from module2_tensors.given.tensor import Tensor
from module3_fast.given.devices import has_compiler, jit
from module4_nn.attention import merge_heads, split_heads
from module4_nn.kv_cache import Cache, Reader
from module4_nn.transformer import GPT


def _with(module: Any, **parts: Any) -> Any:
    """Return a twin of a module, which shares all of its parts but these."""
    twin = copy.copy(module)
    vars(twin).update(parts)
    return twin


def cached(gpt: GPT, room: int) -> Callable[[Tensor], Tensor]:
    """Return a model for `generate`, which takes one text and scores only after its last token."""
    table, heads = gpt.tokens.weight, gpt.blocks[0].attention.heads
    cache = Cache(len(gpt.blocks), heads, room, table.shape[1] // heads, table.device)
    now: dict[str, Tensor] = {}

    def attention(number: int, layer: Any, x: Tensor) -> Tensor:
        query, key, value = (split_heads(part, heads) for part in layer.project(x).chunk(3, -1))
        return layer.combine(merge_heads(cache.attend(now["places"], number, query, key, value)))

    blocks = [
        _with(block, attention=partial(attention, number, block.attention))
        for number, block in enumerate(gpt.blocks)
    ]
    twin = _with(gpt, blocks=blocks, positions=lambda _: gpt.positions(now["places"]))

    def step(tokens: Tensor, places: Tensor) -> Tensor:
        now["places"] = places
        logits = twin(tokens)
        now.clear()  # A step that leaves something behind is not replayed.
        return logits

    one_step = jit(step) if has_compiler() else step

    def run(tokens: list[int], start: int, count: int) -> Tensor:
        places = list(range(start, start + len(tokens)))
        inputs = (tensor(numbers, device=table.device) for numbers in (tokens, places))
        return (one_step if len(tokens) == 1 else step)(*inputs)[-count:]

    reader = Reader(run)
    return lambda tokens: reader(tokens[0].tolist()).unsqueeze(0)
