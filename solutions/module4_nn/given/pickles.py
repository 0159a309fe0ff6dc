"""Reads the files of PyTorch's own `torch.save`, and runs none of their code.

A pickle is a program, which may call anything that it can name. Here it can name only what is in
`_allowed`, and each of those is a stand-in of ours that does nothing but build a value.
"""

import codecs
import io
import pickle
import zipfile
from argparse import Namespace
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.given import compute, conversion, geometry
from module2_tensors.given.tensor import Device, Size, Storage, Tensor
from module2_tensors.layout import Layout
from module4_nn.given.module import Parameter

OLD_MAGIC = pickle.dumps(0x1950A86A20F9469CFC6C, 2)  # How a file from before PyTorch 1.6 begins.


def is_pytorchs(data: bytes) -> bool:
    return data.startswith((b"PK\3\4", OLD_MAGIC))


class _Sealed:
    """Holds a storage or a tensor out of reach, since a pickle can set any object's attributes."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __setstate__(self, state: object) -> None:
        raise ValueError("it would change a tensor's attributes")


def _opened(sealed: Any, kind: type) -> Any:
    if not (isinstance(sealed, _Sealed) and isinstance(sealed.value, kind)):
        raise ValueError(f"it has something else in the place of a {kind.__name__}")
    return sealed.value


def _tensor(sealed: Any, offset: int, shape: Any, strides: Any, moves: bool, *_: Any) -> _Sealed:
    storage, layout = _opened(sealed, Storage), Layout(tuple(shape), tuple(strides), offset)
    numbers = (offset, *layout.shape, *layout.strides)
    is_regular = len(shape) == len(strides) and all(type(n) is int and n >= 0 for n in numbers)
    if not is_regular or (layout.size and offset + geometry.span(layout) > storage.buffer.size):
        raise ValueError("a tensor lies outside its storage")
    return _Sealed(Tensor(storage, layout).requires_grad_(bool(moves)))


def _parameter(sealed: Any, moves: bool, *_: Any) -> _Sealed:
    return _Sealed(Parameter(_opened(sealed, Tensor), bool(moves)))


class _Kind:
    """Stands in for NumPy's dtype. Only plain numbers pass."""

    def __init__(self, name: str, *_: Any) -> None:
        self.dtype = np.dtype(name)
        if self.dtype.kind not in "biuf":
            raise ValueError(f"it holds an array of {self.dtype}")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(">" if state[1] == ">" else "=")

    def read(self, data: bytes | str) -> np.ndarray:
        """Python 2 wrote bytes as text."""
        return np.frombuffer(data.encode("latin1") if isinstance(data, str) else data, self.dtype)


class _Array:
    """Stands in for an array, until the whole file has been read."""

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, is_by_columns, data = state
        self.value = kind.read(data).reshape(shape, order="F" if is_by_columns else "C").copy()


def _allowed() -> dict[str, Any]:
    """Return them afresh for each file, since a pickle can also set their attributes."""
    makers: dict[str, Callable[..., Any]] = {
        "collections.OrderedDict": OrderedDict,
        "builtins.set": set,
        "_codecs.encode": lambda text, _: codecs.encode(text, "latin1"),
        "torch._utils._rebuild_tensor_v2": _tensor,
        "torch._utils._rebuild_parameter": _parameter,
        "torch.Size": Size,
        "torch.device": lambda name, *_: Device(name),
        "numpy.dtype": _Kind,
        "numpy.ndarray": lambda: None,
        "numpy.core.multiarray._reconstruct": lambda *_: _Array(),
        "numpy.core.multiarray.scalar": lambda kind, data: kind.read(data)[0],
    }
    allowed: dict[str, Any] = {name: _only_calls(maker) for name, maker in makers.items()}
    allowed["argparse.Namespace"] = type("Namespace", (Namespace,), {})
    for name, old in conversion.OLD_NAMES.items():
        allowed[f"torch.{name}"] = allowed[f"torch.{old}Storage"] = _Named(name)
    return allowed


def _only_calls(maker: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: maker(*args)


class _Named(str):
    """Stands in for one of PyTorch's dtypes."""


def _finished(value: Any) -> Any:
    """Replace the stand-ins that are left."""
    if isinstance(value, _Array | _Sealed):
        return value.value
    if isinstance(value, _Named):
        return DType(str(value))
    if isinstance(value, Namespace):
        return Namespace(**_finished(vars(value)))
    if isinstance(value, dict):
        return {key: _finished(item) for key, item in value.items()}
    return type(value)(map(_finished, value)) if type(value) in (list, tuple) else value


class Reader(pickle.Unpickler):
    """`fill(key, dtype, size)` returns the array of one of the file's storages."""

    def __init__(self, file: Any, fill: Callable[[str, DType, int], np.ndarray] | None) -> None:
        super().__init__(file, encoding="latin1")
        self.fill, self.allowed, self.storages = fill, _allowed(), dict[str, Storage]()

    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy._core", "numpy.core").replace("__builtin__", "builtins")
        if f"{module}.{name}" not in self.allowed:
            advice = "Only tensors and plain values are read: in PyTorch, save a state_dict()"
            raise ValueError(f"it would run {module}.{name}. {advice}")
        return self.allowed[f"{module}.{name}"]

    def persistent_load(self, name: Any) -> _Sealed:
        _, kind, key, _, size, *_ = name
        if key not in self.storages and self.fill:
            self.storages[key] = compute.upload(self.fill(key, DType(kind), size), "cpu").storage
        return _Sealed(self.storages[key])

    def load(self) -> Any:
        return _finished(super().load())


def _from_zip(data: bytes) -> Any:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        folder, names = archive.namelist()[0].partition("/")[0], archive.namelist()
        if f"{folder}/constants.pkl" in names:
            raise ValueError("it is TorchScript, which Bowdrill does not run. Save a state_dict()")
        if f"{folder}/byteorder" in names and archive.read(f"{folder}/byteorder") != b"little":
            raise ValueError("it was written on a big-endian machine")

        def fill(key: str, dtype: DType, size: int) -> np.ndarray:
            return np.frombuffer(archive.read(f"{folder}/data/{key}"), dtype.storage, size)

        return Reader(io.BytesIO(archive.read(f"{folder}/data.pkl")), fill).load()


def _from_stream(data: bytes) -> Any:
    """The old format is five pickles, and then the storages."""
    file, arrays = io.BytesIO(data), dict[str, np.ndarray]()

    def fill(key: str, dtype: DType, size: int) -> np.ndarray:
        if size > len(data):
            raise ValueError("a storage is larger than the file")
        return arrays.setdefault(key, np.zeros(size, dtype.storage))

    *_, content, keys = (Reader(file, fill).load() for _ in range(5))
    for array in map(arrays.__getitem__, keys):
        file.seek(8, io.SEEK_CUR)
        array[:] = np.frombuffer(file.read(array.nbytes), array.dtype, array.size)
    return content


def _moved(value: Any, device: str) -> Any:
    if isinstance(value, Tensor):
        value.data = value.data.to(device)
    elif isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            _moved(part, device)
    return value


def read(data: bytes, device: str) -> Any:
    return _moved((_from_stream if data.startswith(OLD_MAGIC) else _from_zip)(data), device)
