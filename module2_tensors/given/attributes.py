"""What `x.shape` and `x.device` are: a tuple and a string, with PyTorch's few extras."""

import math


class Size(tuple[int, ...]):
    __slots__ = ()

    def numel(self) -> int:
        return math.prod(self)


class Device(str):
    """Where a tensor lives: "cpu", "cuda" or "hip". There is one of each, so "cuda:0" is "cuda"."""

    def __new__(cls, type: str, index: int | None = None) -> "Device":
        name, _, number = type.partition(":")
        if index or number not in ("", "0"):
            raise NotImplementedError(f"device: only {name}:0 is supported, not {index or number}")
        return super().__new__(cls, name)

    @property
    def type(self) -> str:
        return str(self)


def as_device(device: str | None) -> str:
    return "cpu" if device is None or device == "cpu" else Device(device).type
