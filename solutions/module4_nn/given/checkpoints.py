"""`save` and `load`. A checkpoint is a safetensors file, so loading one can never run code.

Each tensor is stored under its dotted path, which makes a model's `state_dict` the same file that
PyTorch's users write. The nesting, and all that is not a tensor, go in the header as JSON. So do
the notes that format 2 adds: which tensors are parameters, need gradients, or share memory.
"""

import dataclasses
import json
import os
import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
import safetensors.numpy

from module0_operators.given.dtypes import DType
from module0_operators.module_tree import dotted
from module2_tensors.given import compute, geometry, replay
from module2_tensors.given.tensor import Device, Size, Tensor, as_device
from module2_tensors.layout import Layout
from module4_nn.given import pickles
from module4_nn.given.module import Module, Parameter

VERSION = 2
DTYPES = {dtype.row.file_name: dtype for dtype in DType}
OUR_TYPES: dict[str, Any] = {"dtype": DType, "device": Device, "size": Size}
COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
LAYERS = "module4_nn.given.layers."

Notes = dict[str, dict[str, Any]]  # For each tensor's path, what its values alone do not say.


def _is_rebuilt(cls: type) -> bool:
    """Return whether such an object is all in its attributes, so that none of its code need run."""
    return issubclass(cls, Module | Namespace | SimpleNamespace) or dataclasses.is_dataclass(cls)


def _is_a_layer_s(function: Any) -> bool:
    return isinstance(function, FunctionType) and function.__module__.startswith(LAYERS)


class _Encoder:
    def __init__(self) -> None:
        self.tensors: dict[str, Tensor] = {}
        self.objects: dict[int, int] = {}  # The number of each, by its id.

    def _stored(self, x: Tensor, path: str) -> str:
        while path in self.tensors or path == "__metadata__":
            path += "'"
        self.tensors[path] = x
        return path

    def __call__(self, value: Any, path: str) -> Any:
        if isinstance(value, Tensor):
            return {"tensor": self._stored(value, path)}
        for name, kind in OUR_TYPES.items():
            if isinstance(value, kind):
                return {name: value}
        if isinstance(value, dict):
            pairs = [([key, item], dotted(path, str(key))) for key, item in value.items()]
            return {"dict": [[self(part, at) for part in pair] for pair, at in pairs]}
        for name, kind in COLLECTIONS.items():
            if isinstance(value, kind):
                return {name: [self(item, dotted(path, str(n))) for n, item in enumerate(value)]}
        if isinstance(value, np.number | np.bool_):
            return value.item()
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, bytes):
            return {"bytes": self(np.frombuffer(value, np.uint8), path)}
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufcSU":
            raw = compute.upload(np.frombuffer(value.tobytes(), np.uint8), "cpu")
            return {"array": [self._stored(raw, path), value.dtype.str, value.shape]}
        if _is_a_layer_s(value):
            return {"function": [value.__module__, value.__qualname__]}
        if _is_rebuilt(cls := type(value)) and "<" not in cls.__qualname__:
            if id(value) in self.objects:
                return {"same": self.objects[id(value)]}
            self.objects[id(value)] = len(self.objects)
            return {"object": [cls.__module__, cls.__qualname__, self(vars(value), path)]}
        raise TypeError(
            f"save: cannot store the {type(value).__name__} at {path or 'the top'}. A checkpoint "
            "holds tensors, arrays, plain values and modules; of a model, save its state_dict()"
        )


class _Decoder:
    def __init__(self, tensors: dict[str, Tensor]) -> None:
        self.tensors, self.objects = tensors, list[Any]()

    def _known(self, module: str, name: str, suits: Callable[[Any], bool]) -> Any:
        """Nothing is imported, since that would run code."""
        found: Any = sys.modules.get(module)
        for part in name.split("."):
            found = getattr(found, "__dict__", {}).get(part)
        if not suits(found):
            raise ValueError(f"it holds a {name}. First import the module {module}, which has that")
        return found

    def __call__(self, node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        ((kind, content),) = node.items()
        match kind:
            case "tensor":
                return self.tensors[content]
            case "dict":
                return {self(key): self(item) for key, item in content}
            case "bytes":
                return self(content).tobytes()
            case "array":
                path, dtype, shape = content
                return np.frombuffer(self.tensors[path].numpy(), dtype).reshape(shape)
            case "function":
                return self._known(content[0], content[1], _is_a_layer_s)
            case "same":
                return self.objects[content]
            case "object":
                module, name, attributes = content
                cls = self._known(module, name, lambda x: isinstance(x, type) and _is_rebuilt(x))
                base = SimpleNamespace if issubclass(cls, SimpleNamespace) else object
                self.objects.append(made := base.__new__(cls))
                vars(made).update(self(attributes))
                return made
        return (
            OUR_TYPES[kind](content) if kind in OUR_TYPES else COLLECTIONS[kind](map(self, content))
        )


def _notes(tensors: dict[str, Tensor]) -> Notes:
    notes: Notes = defaultdict(dict)
    first_paths, sharers = dict[int, str](), defaultdict(list)
    for path, x in tensors.items():
        if first_paths.setdefault(id(x), path) != path:
            notes[path]["is"] = first_paths[id(x)]
            continue
        if x.requires_grad or isinstance(x, Parameter):
            notes[path] |= {"parameter": isinstance(x, Parameter), "requires_grad": x.requires_grad}
        if x.numel():
            sharers[x.storage].append(path)
    for paths in (paths for paths in sharers.values() if len(paths) > 1):
        start = min(tensors[path].layout.offset for path in paths)
        for path in paths:
            _, strides, offset = tensors[path].layout
            notes[path] |= {"memory": paths[0], "strides": strides, "offset": offset - start}
    return notes


def _sharing(arrays: dict[str, np.ndarray], notes: Notes, device: str) -> dict[str, Tensor]:
    """Return the tensors of these arrays, as views of one new stretch of memory."""
    layouts = {
        path: Layout(array.shape, tuple(notes[path]["strides"]), notes[path]["offset"])
        for path, array in arrays.items()
    }
    if any(min((at.offset, *at.strides)) < 0 for at in layouts.values()):
        raise ValueError("a stride or an offset is negative")
    (dtype,) = {array.dtype for array in arrays.values()}
    memory = np.zeros(max(at.offset + geometry.span(at) for at in layouts.values()), dtype)
    for path, (shape, strides, offset) in layouts.items():
        steps = [stride * dtype.itemsize for stride in strides]
        np.ndarray(shape, dtype, memory.data, offset * dtype.itemsize, steps)[...] = arrays[path]
    storage = compute.upload(memory, device).storage
    return {path: Tensor(storage, layout) for path, layout in layouts.items()}


def _tensors(arrays: dict[str, np.ndarray], notes: Notes, device: str) -> dict[str, Tensor]:
    tensors, sharers = {}, defaultdict[str, dict[str, np.ndarray]](dict)
    for path, array in arrays.items():
        if "memory" in notes.get(path, {}):
            sharers[notes[path]["memory"]][path] = array
        else:
            tensors[path] = compute.upload(array, device)
    for group in sharers.values():
        tensors |= _sharing(group, notes, device)
    for path, note in notes.items():
        x = Parameter(tensors[path], False) if note.get("parameter") else tensors[path]
        tensors[path] = x.requires_grad_(note.get("requires_grad", False))
    return tensors | {path: tensors[note["is"]] for path, note in notes.items() if "is" in note}


def _array(kind: str, data: bytes) -> np.ndarray:
    """Return numbers as a tensor stores them. Of those that files often hold, we lack int16."""
    if kind == "I16":
        return np.frombuffer(data, np.int16).astype(np.int32)
    return np.frombuffer(data, DTYPES[kind].storage)


def _header(data: bytes) -> tuple[dict[str, Any], int]:
    """Return a file's header, and where its numbers begin."""
    end = 8 + int.from_bytes(data[:8], "little")
    return json.loads(data[8:end]), end


def _with_true_dtypes(data: bytes, tensors: dict[str, Tensor]) -> bytes:
    """The library was given halves as their bits, so it has called them integers."""
    header, end = _header(data)
    for path, x in tensors.items():
        header[path]["dtype"] = x.dtype.row.file_name
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return b"".join([len(text).to_bytes(8, "little"), text, memoryview(data)[end:]])


def save(obj: Any, f: Any) -> None:
    """Write to an open file or a path. A path keeps its old contents until the new are whole."""
    content, tensors = (encode := _Encoder())(obj, ""), encode.tensors
    header = json.dumps({"version": VERSION, "content": content, "notes": _notes(tensors)})
    arrays = {path: np.array(compute.download(x), order="C") for path, x in tensors.items()}
    data = safetensors.numpy.save(arrays, {"format": "pt", "bowdrill": header})
    if any(x.dtype.is_half for x in tensors.values()):
        data = _with_true_dtypes(data, tensors)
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
    """Read what `save` wrote, any safetensors file, or the tensors and values in PyTorch's own.

    They come to the CPU, or to the device `map_location`. Whatever `weights_only` says, no code
    from the file is ever run.
    """
    replay.refuse("reads a file")
    if not isinstance(map_location, str | None):
        raise TypeError(f"load: map_location must be a device, not {map_location!r}")
    data = f.read() if hasattr(f, "read") else Path(f).read_bytes()
    if pickles.is_pytorchs(data):
        try:
            return pickles.read(data, as_device(map_location))
        except Exception as error:  # A damaged pickle may raise anything at all.
            raise ValueError(f"load: cannot read {f}: {error}") from None
    try:
        stored = sorted(safetensors.deserialize(data))
        metadata = _header(data)[0].get("__metadata__")
        del data  # A large model should not be in memory three times over.
        arrays = {name: _array(x["dtype"], x["data"]).reshape(x["shape"]) for name, x in stored}
        header = json.loads((metadata or {}).get("bowdrill", "null"))
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        fault = f"{f} is damaged, or is neither safetensors nor a file of PyTorch's ({error})"
        raise ValueError(f"load: {fault}") from None
    if header is None:
        return _tensors(arrays, {}, as_device(map_location))
    try:
        if header["version"] > VERSION:
            raise ValueError(f"it has format {header['version']}, and needs a newer Bowdrill")
        tensors = _tensors(arrays, header.get("notes", {}), as_device(map_location))
        return _Decoder(tensors)(header["content"])
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(f"load: cannot read {f}: {error}") from None
