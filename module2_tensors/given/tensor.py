"""The tensor: a layout over some storage, and a history. `methods.py` lists its other methods."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from module0_operators.given.dtypes import DType
from module1_autodiff.given.graph import Edge, Node
from module2_tensors.given.later import File
from module2_tensors.given.replay import recordings
from module2_tensors.given.view import Buffer, View
from module2_tensors.layout import Layout

if TYPE_CHECKING:  # An editor cannot follow methods that are loaded later, so it reads a list.
    from module2_tensors.given.signatures import Methods
else:
    from module2_tensors.given.methods import Methods


class Size(tuple[int, ...]):
    """What `x.shape` is: a tuple, with PyTorch's one extra."""

    def numel(self) -> int:
        """Return the number of elements."""
        return math.prod(self)


# Among several ranks, each has one device, whatever its number. With no GPU, that is its CPU.
stand_ins: dict[str, str] = {}


class Device(str):
    """Where a tensor lives: "cpu", "cuda" or "hip". There is one of each, so "cuda:0" is "cuda"."""

    def __new__(cls, type: str | int, index: int | None = None) -> "Device":
        name, _, number = (f"cuda:{type}" if isinstance(type, int) else type).partition(":")
        if name not in stand_ins and (index or number not in ("", "0")):
            raise NotImplementedError(f"device: only {name}:0 is supported, not {index or number}")
        return super().__new__(cls, stand_ins.get(name, name))

    @property
    def type(self) -> str:
        return str(self)

    @property
    def index(self) -> int | None:  # type: ignore[override]
        return None if self == "cpu" else 0


def as_device(device: str | int | None) -> str:
    return "cpu" if device is None or device == "cpu" else Device(device).type


@dataclass(eq=False, slots=True, weakref_slot=True)
class Storage:
    """Flat memory that several tensors may share. `version` counts the writes to it."""

    buffer: Buffer
    dtype: DType
    device: str
    version: int = 0


@dataclass(eq=False, slots=True)
class Trail:
    """Stands for a view, which has no node, and says which view that one was taken from."""

    parent: "Trail | None"
    hooks: tuple[Any, ...] = ()


class Tensor(Methods):
    """An array of numbers that can be differentiated. Make one with `creation.tensor`."""

    storage: Storage
    layout: Layout
    edge: Edge | None = None  # Where it came from, if it needs a gradient and is not a view.
    base: "Tensor | None" = None  # For a view, the tensor whose history it shares.
    trail: Trail | None = None
    retains_grad = False
    is_meta = is_mps = is_sparse = is_xpu = False

    __array_priority__ = 1000  # So that `array * tensor` comes here.

    def __init__(self, *parts: Any) -> None:
        """Take `storage, layout`. As in PyTorch, sizes or data make float32; a tensor, a view."""
        if not (parts and isinstance(parts[0], Storage)):
            is_view = len(parts) == 1 and isinstance(parts[0], Tensor)
            made = parts[0] if is_view else File(".creation").FloatTensor.function(*parts)
            parts, self.base = (made.storage, made.layout), made.owner if is_view else None
            self.trail = Trail(made.trail)
        self.storage, self.layout = parts

    @property
    def operand(self) -> View:
        """This tensor as a back end sees it."""
        return View(self.storage.buffer, self.layout)

    @property
    def owner(self) -> "Tensor":
        """The tensor that holds this one's history: its base, or itself."""
        return self if self.base is None else self.base

    @property
    def shape(self) -> Size:
        """The size of each axis."""
        return Size(self.layout.shape)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.layout.shape)

    @property
    def dtype(self) -> DType:
        """The kind of number that it holds."""
        return self.storage.dtype

    @property
    def device(self) -> Device:
        """Where its memory is."""
        return Device(self.storage.device)

    @property
    def is_cuda(self) -> bool:
        """Whether its memory is on an NVIDIA GPU."""
        return self.storage.device == "cuda"

    @property
    def requires_grad(self) -> bool:
        """Whether operations on it record their history."""
        return (self if self.base is None else self.base).edge is not None

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        """Whether operations on it record their history. Setting it does `requires_grad_`."""
        self.requires_grad_(value)

    @property
    def grad(self) -> "Tensor | None":
        """What `backward` has added up for this leaf. `jit` is told of each use of it."""
        if (recording := recordings.current) is not None:
            recording.meet_grad(self, is_read=True)
        return self.__dict__.get("grad")

    @grad.setter
    def grad(self, value: "Tensor | None") -> None:
        """What `backward` has added up for this leaf. Set it to None to start again."""
        if (recording := recordings.current) is not None:
            recording.meet_grad(self, is_read=False)
        self.__dict__["grad"] = value

    @property
    def is_leaf(self) -> bool:
        """Whether no recorded operation made it. Only a leaf is given a `grad`."""
        return not self.requires_grad or (self.edge is not None and not self.edge.node.inputs)

    @property
    def grad_fn(self) -> Node | None:
        """The node of the operation that made it, if it has a history."""
        return None if self.is_leaf or self.owner.edge is None else self.owner.edge.node

    @property
    def data(self) -> "Tensor":
        """The same memory, with no history."""
        return Tensor(self.storage, self.layout)

    @data.setter
    def data(self, value: "Tensor") -> None:
        """The same memory, with no history. Setting it moves this tensor to other memory."""
        if self.base is not None and self.requires_grad:
            raise RuntimeError("data: a view would lose its history; assign to a clone()'s data")
        self.storage, self.layout, self.base = value.storage, value.layout, None

    @property
    def T(self) -> "Tensor":
        """A view with the axes in reverse order."""
        return self.permute(*reversed(range(self.ndim)))

    @property
    def mT(self) -> "Tensor":
        """A view with the last two axes exchanged."""
        return self.transpose(-2, -1)

    def dim(self) -> int:
        """Return the number of axes."""
        return self.ndim

    def numel(self) -> int:
        """Return the number of elements."""
        return self.layout.size

    ndimension, nelement = dim, numel

    def stride(self, dim: int | None = None) -> Any:
        """Return how many elements apart in memory the neighbours along each axis are."""
        return self.layout.strides if dim is None else self.layout.strides[dim]

    def is_floating_point(self) -> bool:
        """Return whether it holds floats."""
        return self.dtype.is_floating_point

    def element_size(self) -> int:
        """Return how many bytes each element takes."""
        return self.dtype.itemsize

    def __iter__(self) -> Iterator["Tensor"]:
        return iter(self.unbind() if len(self) else ())

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len: a 0-D tensor has no length")
        return self.shape[0]
