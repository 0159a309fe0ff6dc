"""A published model's weights, as the parts of a Llama. Only a stretch is ever wide at once."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors

from bowdrill.chatting.files import Files
from bowdrill.errors import UsageError
from module0_operators.given.dtypes import DType
from module2_tensors.given import compute
from module2_tensors.given.joining import cat
from module2_tensors.given.tensor import Tensor
from module4_nn.given.inference.packed import Packed
from module4_nn.given.module import Module, Parameter

WHOLE, INDEX = "model.safetensors", "model.safetensors.index.json"
FLOATS = {dtype.row.file_name: dtype for dtype in DType if dtype.is_floating_point}
STRETCH = 1 << 19  # Weights. So many float32s fit a cache.
# Our name for each part, and those of the published ones that are stacked to make it.
NAMES = {
    "table": ["model.embed_tokens"],
    "head": ["lm_head"],
    "gain": ["model.norm"],
    "attention_gain": ["input_layernorm"],
    "project": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "combine": ["self_attn.o_proj"],
    "feed_gain": ["post_attention_layernorm"],
    "expand": ["mlp.gate_proj", "mlp.up_proj"],
    "contract": ["mlp.down_proj"],
}
SPARE = re.compile(r".*rotary_emb\.inv_freq|lm_head\.weight")  # The second, if it is tied.

Change = Callable[[Tensor, int], Tensor]  # From some rows and the first one's number, to new rows.


class Stored(NamedTuple):
    file: Path
    start: int
    dtype: DType
    shape: tuple[int, ...]

    def rows(self, first: int = 0, most: int | None = None) -> Tensor:
        count, width = min(most or self.shape[0], self.shape[0] - first), math.prod(self.shape[1:])
        start = self.start + first * width * self.dtype.itemsize
        flat = np.fromfile(self.file, self.dtype.storage, count * width, offset=start)
        return compute.upload(flat.reshape(count, *self.shape[1:]), "cpu")


def _stored_in(files: Files, name: str) -> dict[str, Stored]:
    path = files.path(name)
    try:
        with safetensors.safe_open(path, "np"), path.open("rb") as file:  # The first checks it.
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            start = file.tell()
    except (safetensors.SafetensorError, OSError) as error:
        raise files.damaged(name, error) from error
    header.pop("__metadata__", None)
    for key, entry in header.items():
        if entry["dtype"] not in FLOATS:
            raise UsageError(f"{path} holds {key} as {entry['dtype']}. Choose a model of floats.")
    return {
        key: Stored(path, start + x["data_offsets"][0], FLOATS[x["dtype"]], tuple(x["shape"]))
        for key, x in header.items()
    }


def stored(files: Files) -> dict[str, Stored]:
    if files.find(WHOLE):
        return _stored_in(files, WHOLE)
    if not files.find(INDEX):
        raise UsageError(f"{files} has no {WHOLE}. Other formats can run code, and are not read.")
    shards = files.json(INDEX).get("weight_map")
    if not isinstance(shards, dict):
        raise files.damaged(INDEX, "it has no weight_map")
    names = sorted(set(map(str, shards.values())))
    return {key: x for name in names for key, x in _stored_in(files, name).items()}


class PublishedParts:
    """`changes` are made to matrices before they are packed. `advance` is told of each weight."""

    def __init__(
        self, files: Files, bits: int, changes: Mapping[str, Change],
        advance: Callable[[int], object],
    ) -> None:  # fmt: skip
        self.files, self.bits, self.changes, self.advance = files, bits, changes, advance
        self.unused = stored(files)
        if "model.embed_tokens.weight" not in self.unused and "lm_head.weight" in self.unused:
            self.unused["model.embed_tokens.weight"] = self.unused.pop("lm_head.weight")

    def _misfit(self, why: str) -> UsageError:
        return UsageError(f"The weights of {self.files} do not fit its config.json: {why}.")

    def _take(self, name: str, ending: str, shape: tuple[int, ...]) -> list[Stored]:
        *block, part = name.split(".")
        prefix = f"model.layers.{block[1]}." if block else ""
        keys = [f"{prefix}{published}.{ending}" for published in NAMES[part]]
        if ending == "bias" and not self.unused.keys() & keys:
            return []
        if missing := [key for key in keys if key not in self.unused]:
            raise self._misfit(f"there is no {missing[0]}")
        found = [self.unused.pop(key) for key in keys]
        shapes = [x.shape for x in found]
        if (
            any(not x or x[1:] != shape[1:] for x in shapes)
            or sum(x[0] for x in shapes) != shape[0]
        ):
            raise self._misfit(f"{' and '.join(keys)} should make {shape}, and are {shapes}")
        return found

    def _stretches(self, name: str, stacked: list[Stored]) -> Iterator[Tensor]:
        done = 0
        for part in stacked:
            most = math.ceil(STRETCH / part.shape[1])
            for first in range(0, part.shape[0], most):
                rows = part.rows(first, most)
                yield self.changes[name](rows.float(), done) if name in self.changes else rows
                done += len(rows)
                self.advance(rows.numel())

    def matrix(self, name: str, inputs: int, outputs: int) -> Module:
        stretches = self._stretches(name, self._take(name, "weight", (outputs, inputs)))
        biases = [part.rows().float() for part in self._take(name, "bias", (outputs,))]
        # Every score comes straight from these two, so their errors are not averaged away.
        bits = max(8, self.bits) if name in ("table", "head") else self.bits
        return Packed(stretches, (outputs, inputs), bits, cat(biases) if biases else None)

    def gain(self, name: str, width: int) -> Parameter:
        return Parameter(self._take(name, "weight", (width,))[0].rows().float(), False)

    def require_all_used(self) -> None:
        if left := [key for key in self.unused if not SPARE.fullmatch(key)]:
            raise self._misfit(f"it has no place for {left[0]}")

    def count(self) -> int:
        return sum(math.prod(x.shape) for x in self.unused.values() if len(x.shape) == 2)
