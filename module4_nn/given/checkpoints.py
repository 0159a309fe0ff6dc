"""`save` and `load`. A checkpoint is a safetensors file, so loading one can never run code.

Each tensor is stored under its dotted path, which makes a model's `state_dict` the same file that
PyTorch's users write. The nesting, and all that is not a tensor, go in the header as JSON.
"""

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import safetensors.numpy

from module0_operators.module_tree import dotted
from module2_tensors.given import compute
from module2_tensors.given.tensor import Tensor

VERSION = 1
STORED = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BOOL": "?"}
STORED |= {"I64": "<i8", "I32": "<i4", "I16": "<i2", "I8": "i1", "U8": "u1"}
NARROWEST = {"f": np.float32, "i": np.int64, "u": np.int64, "b": np.bool_}


def _encode(value: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, Tensor):
        while path in arrays or path == "__metadata__":
            path += "'"
        arrays[path] = np.array(compute.download(value), order="C")
        return {"tensor": path}
    if isinstance(value, dict):
        pairs = [([key, item], dotted(path, str(key))) for key, item in value.items()]
        return {"dict": [[_encode(part, at, arrays) for part in pair] for pair, at in pairs]}
    if isinstance(value, list | tuple):
        items = [_encode(item, dotted(path, str(n)), arrays) for n, item in enumerate(value)]
        return {"list" if isinstance(value, list) else "tuple": items}
    if isinstance(value, np.number | np.bool_):
        return value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    raise TypeError(
        f"save: cannot store the {type(value).__name__} at {path or 'the top'}. A checkpoint holds "
        "tensors, numbers, strings, lists and dictionaries; of a model, save its state_dict()"
    )


def _decode(node: Any, tensors: dict[str, Tensor]) -> Any:
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    if kind == "tensor":
        return tensors[content]
    if kind == "dict":
        return {_decode(key, tensors): _decode(item, tensors) for key, item in content}
    return {"list": list, "tuple": tuple}[kind](_decode(item, tensors) for item in content)


def _widened(kind: str, data: bytes) -> np.ndarray:
    """Return stored numbers in the narrowest of our dtypes that holds them exactly."""
    if kind == "BF16":  # The top half of a float32.
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
    array = np.frombuffer(data, STORED[kind])
    return array.astype(np.promote_types(array.dtype, NARROWEST[array.dtype.kind]))


def save(obj: Any, f: Any) -> None:
    """Write to an open file or a path. A path keeps its old contents until the new are whole."""
    arrays: dict[str, np.ndarray] = {}
    header = json.dumps({"version": VERSION, "content": _encode(obj, "", arrays)})
    data = safetensors.numpy.save(arrays, {"format": "pt", "bowdrill": header})
    if hasattr(f, "write"):
        f.write(data)
        return
    target = Path(f).resolve()
    with TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as folder:
        with Path(folder, "unfinished").open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, target)


def load(f: Any, map_location: Any = None, *, weights_only: bool | None = None) -> Any:
    """Read what `save` wrote, or any safetensors file, onto the CPU or the device `map_location`.

    Whatever `weights_only` says, only weights and plain values are ever loaded.
    """
    data = f.read() if hasattr(f, "read") else Path(f).read_bytes()
    try:
        stored = sorted(safetensors.deserialize(data))
        arrays = {name: _widened(x["dtype"], x["data"]).reshape(x["shape"]) for name, x in stored}
        metadata = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]).get("__metadata__")
        header = json.loads((metadata or {}).get("bowdrill", "null"))
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise ValueError(
            f"load: {f} is damaged, or is not safetensors ({error}). PyTorch's own files can run "
            "code, so they are not read: there, use safetensors.torch.save_file(state_dict, path)"
        ) from None
    tensors = {name: compute.upload(x, str(map_location or "cpu")) for name, x in arrays.items()}
    try:
        if header is not None and header["version"] > VERSION:
            raise ValueError(f"it has format {header['version']}, and needs a newer Bowdrill")
        return tensors if header is None else _decode(header["content"], tensors)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"load: cannot read {f}: {error}") from None
