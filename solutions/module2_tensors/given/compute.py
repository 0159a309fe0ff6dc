"""The five primitives on tensors, with no gradients.

This is the one way from a tensor to its back end, so it is where devices, dtypes and shapes are
checked: no kernel is ever given an argument that could take it outside its buffer. A training loop
asks the same questions at every step, so whatever depends only on layouts and dtypes is cached.

It is also where narrow dtypes end: anything but a plain map or a gather works on a wider copy.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from module0_operators.given.dtypes import DType, stored_as, widest
from module0_operators.given.tracing import Operator
from module2_tensors import broadcasting
from module2_tensors.given import geometry, lending, replay
from module2_tensors.given.backend import identity
from module2_tensors.given.devices import backend_for
from module2_tensors.given.errors import DomainError, DTypeError, ShapeError
from module2_tensors.given.tensor import Storage, Tensor
from module2_tensors.given.view import View
from module2_tensors.layout import Layout, Shape, contiguous
from module2_tensors.views import permute, replaced

Operand = Tensor | float
Kind = tuple[Layout, DType, str]  # All that there is to know of a tensor, but for its values.
POINT = Layout((), ())


class Taping(threading.local):
    tape: Any = None  # While a backward pass is itself recorded, this does its primitives.


taping = Taping()


def allocate(layout: Layout, dtype: DType, device: str) -> Tensor:
    """Return a tensor with this shape and these strides, over new memory that is not yet filled."""
    storage = Storage(backend_for(device).allocate(geometry.span(layout), dtype), dtype, device)
    return Tensor(storage, layout._replace(offset=0) if layout.offset else layout)


def full(layout: Layout, value: float, dtype: DType, device: str) -> Tensor:
    return map(identity, scalar(value, dtype, device), out=allocate(layout, dtype, device))


def upload(array: np.ndarray, device: str) -> Tensor:
    """Return a tensor of an array of some dtype's `storage`. It shares its memory if it can."""
    buffer = backend_for(device).upload(np.require(array, requirements=["C", "A", "W"]).reshape(-1))
    return Tensor(Storage(buffer, stored_as(array.dtype), device), contiguous(array.shape))


def share(flat: np.ndarray, layout: Layout) -> Tensor:
    """Return a tensor on the CPU over a flat array, which its owner may go on using."""
    lending.lend(flat, flat)
    return Tensor(Storage(flat, stored_as(flat.dtype), "cpu"), layout)


def download(x: Tensor) -> np.ndarray:
    """Return a tensor as it is stored. On the CPU, the array shares its memory."""
    flat = backend_for(x.storage.device).download(x.storage.buffer)[x.layout.offset :]
    strides = [stride * flat.itemsize for stride in x.layout.strides]
    array = np.lib.stride_tricks.as_strided(flat, x.layout.shape, strides)
    if x.storage.device == "cpu":
        lending.lend(x.storage.buffer, array)
    return array


def scalar(value: float, dtype: DType, device: str) -> Tensor:
    """Return a number as a tensor, never to be written, and to be read only by a map.

    It counts as of this dtype, but is not made narrow: `half * 1e-8` must not multiply by 0.
    """
    buffer = backend_for(device).scalar(value, dtype.arithmetic)
    return Tensor(Storage(buffer, dtype, device), POINT)


def fitting(value: float, dtype: DType) -> float:
    """Return a number that a user has asked to store, unless that would wrap it round."""
    if dtype.is_narrow and not dtype.is_floating_point:
        limits = np.iinfo(dtype.storage)
        if not limits.min <= value <= limits.max:
            raise DomainError(f"{dtype} cannot hold {value}; convert the tensor with .long()")
    return value


def live(read: Callable[[], float], dtype: DType, device: str) -> Tensor:
    """Return `read()` as a tensor, never to be written. `jit` calls `read` for each replay."""
    buffer = backend_for(device).live_scalar(read, dtype.arithmetic)
    return Tensor(Storage(buffer, dtype, device), POINT)


def counting(shape: Shape, device: str) -> Tensor:
    """Return a tensor that counts 0, 1, 2... row by row, never to be written."""
    layout = contiguous(shape)
    return Tensor(Storage(backend_for(device).counting(layout.size), DType.int64, device), layout)


def one_device(operation: str, devices: Iterable[str]) -> str:
    first, *others = sorted(set(devices))
    if others:
        raise ShapeError(f"{operation}: tensors are on {first} and {others[0]}; use .to(device)")
    return first


def count_write(storage: Storage) -> None:
    if (recording := replay.recordings.current) is not None:
        recording.written.setdefault(storage, storage.version)
    storage.version += 1


def _say(operand: Operand) -> tuple[int, DType]:
    """Return how much say an operand has, and its dtype. Numbers have least, then 0-D tensors."""
    if isinstance(operand, Tensor):
        return 2 if operand.layout.shape else 1, operand.storage.dtype
    if isinstance(operand, float | np.floating):
        return 0, DType.float32
    if isinstance(operand, int | np.integer | np.bool_):
        return 0, DType.bool if isinstance(operand, bool | np.bool_) else DType.int64
    if isinstance(operand, np.ndarray) and operand.dtype.name in DType.__members__:
        return 2 if operand.ndim else 1, DType(operand.dtype.name)
    raise TypeError(f"expected a tensor or a number, got {type(operand).__name__}")


@lru_cache(maxsize=1024)
def _promote(*votes: tuple[int, DType]) -> DType:
    """The highest kind of number wins. Among operands of that kind, those with most say meet."""
    kind = max(dtype.kind for _, dtype in votes)
    leading = [(say, dtype) for say, dtype in votes if dtype.kind is kind]
    most_say = max(say for say, _ in leading)
    return widest(*(dtype for say, dtype in leading if say == most_say))


def result_dtype(*operands: Operand) -> DType:
    """Return the dtype in which operands meet, by PyTorch's rules."""
    return _promote(*[_say(operand) for operand in operands])


def as_tensors(operands: Sequence[Operand]) -> list[Tensor]:
    """Return the operands as tensors. A number takes the dtype and device in which they meet."""
    tensors = [x for x in operands if isinstance(x, Tensor)]
    if len(tensors) == len(operands):
        return tensors
    dtype, device = result_dtype(*operands), tensors[0].storage.device if tensors else "cpu"
    return [x if isinstance(x, Tensor) else _as_tensor(x, dtype, device) for x in operands]


def _as_tensor(x: Any, dtype: DType, device: str) -> Tensor:
    if not isinstance(x, np.ndarray):
        return scalar(x, dtype, device)
    return upload(np.array(x, order="C").view(DType(x.dtype.name).storage), device)


@lru_cache(maxsize=4096)
def _plan_map(name: str, out: Layout | None, *kinds: Kind) -> tuple[Kind, list[Layout]]:
    """Return the kind of a map's result, and its operands' layouts stretched to that shape."""
    layouts, dtypes, devices = zip(*kinds)
    try:
        if out is None:
            shape = broadcasting.broadcast_shapes(*(layout.shape for layout in layouts))
            whole = (geometry.dense_like(layout) for layout in layouts if layout.shape == shape)
            out = next(whole, contiguous(shape))
        stretched = [broadcasting.expand(layout, out.shape) for layout in layouts]
    except ValueError as error:
        raise ShapeError(f"{name}: {error}") from None
    dtype = _promote(*zip([2 if layout.shape else 1 for layout in layouts], dtypes))
    return (out, dtype, one_device(name, devices)), stretched


def map(
    operator: Operator, *operands: Operand, dtype: DType | None = None, out: Tensor | None = None,
    add: bool = False,
) -> Tensor:  # fmt: skip
    """Apply a scalar operator to operands that broadcast. Store or add it in `out`, if given."""
    if taping.tape:
        return taping.tape.map(operator, operands, dtype, out, add)
    if add and out is not None and out.storage.dtype.is_narrow:
        with _widened(out) as wide:
            map(operator, *operands, out=wide, add=True)
        return out
    tensors = as_tensors(operands if out is None else (*operands, out))
    kinds = [(x.layout, x.storage.dtype, x.storage.device) for x in tensors]
    target = None if out is None else out.layout
    (layout, usual, device), stretched = _plan_map(operator.__name__, target, *kinds)
    if out is None:
        out = allocate(layout, dtype or usual, device)
    else:
        tensors.pop()  # That was `out`.
        for n, x in enumerate(tensors):
            if x.storage is out.storage and stretched[n] != layout:  # It would change while read.
                return map(operator, *tensors[:n], copy(x), *tensors[n + 1 :], out=out, add=add)
        count_write(out.storage)
    if 0 not in layout.shape:
        inputs = [View(x.storage.buffer, reading) for x, reading in zip(tensors, stretched)]
        backend_for(device).map(operator, out.operand, inputs, add)
    return out


def copy(x: Tensor, dtype: DType | None = None) -> Tensor:
    return map(identity, x, dtype=dtype)


@contextmanager
def _widened(out: Tensor) -> Iterator[Tensor]:
    """Yield a copy of a narrow view to add into, overlaps and all. Then store what it holds."""
    layout = out.layout
    stretch = Tensor(out.storage, Layout((geometry.span(layout),), (1,), layout.offset))
    wide = copy(stretch, out.dtype.arithmetic)
    yield Tensor(wide.storage, layout._replace(offset=0))
    map(identity, wide, out=stretch)


def reduce(operator: Operator, start: float, x: Tensor, axes: Sequence[int]) -> Tensor:
    """Fold a tensor along some axes, which remain with size 1. `start` is the neutral element."""
    if taping.tape:
        return taping.tape.reduce(operator, start, x, axes)
    if x.storage.dtype.is_narrow:
        return copy(reduce(operator, start, copy(x, x.dtype.arithmetic), axes), x.dtype)
    layout = contiguous(tuple(1 if axis in axes else size for axis, size in enumerate(x.shape)))
    if x.layout.size == 0:
        return full(layout, start, x.dtype, x.storage.device)
    out = allocate(layout, x.dtype, x.storage.device)
    backend_for(x.storage.device).reduce(operator, start, out.operand, x.operand)
    return out


@lru_cache(maxsize=4096)
def _plan_product(
    a: str, b: str, c: str, left: Layout, right: Layout, like: Layout | None
) -> tuple[Layout, list[Layout], int]:
    """Return the result's layout; those of out, left and right at the seam; and the batch axes."""
    sizes = dict(zip(a + b, left.shape + right.shape, strict=True))
    if tuple(sizes[label] for label in a) != left.shape:
        raise ShapeError(f"matmul: shapes {left.shape} and {right.shape} do not fit {a},{b}->{c}")
    batch, inner = [n for n in c if n in a and n in b], [n for n in a if n not in c]
    rows, columns = [n for n in c if n not in b], [n for n in c if n not in a]
    groups = batch + rows + columns, batch + rows + inner, batch + inner + columns

    order = [c.index(label) for label in (c if like is None else groups[0])]
    out = geometry.dense_in_order(tuple(sizes[label] for label in c), order)
    out = geometry.dense_like(like) if like and geometry.is_dense(like) else out
    operands = zip((out, left, right), (c, a, b), groups, strict=True)
    at_seam = [permute(x, tuple(has.index(n) for n in wants)) for x, has, wants in operands]
    return out, at_seam, len(batch)


def contract(
    left: Tensor, left_axes: str, right: Tensor, right_axes: str, out_axes: str,
    like: Tensor | None = None,
) -> Tensor:  # fmt: skip
    """Multiply two tensors whose axes are named by letters, summing those not in `out_axes`.

    Every letter is in at least two of the three. The result is contiguous, or if it is to be the
    gradient of `like`, is stored in whichever order suits that.
    """
    if taping.tape:
        return taping.tape.contract(left, left_axes, right, right_axes, out_axes)
    dtype, device = left.dtype, one_device("matmul", (left.storage.device, right.storage.device))
    if dtype is not right.dtype or dtype is DType.bool:
        raise DTypeError(f"matmul: cannot multiply {dtype} by {right.dtype}; use .to(dtype)")
    if dtype.is_narrow:
        left, right = copy(left, dtype.arithmetic), copy(right, dtype.arithmetic)
        wide = contract(left, left_axes, right, right_axes, out_axes, like)
        return map(identity, wide, out=allocate(wide.layout, dtype, device))
    layouts = left.layout, right.layout, None if like is None else like.layout
    layout, at_seam, batch = _plan_product(left_axes, right_axes, out_axes, *layouts)
    if 0 in left.layout.shape + right.layout.shape:
        return full(layout, 0, dtype, device)
    out = allocate(layout, dtype, device)
    c, a, b = [View(x.storage.buffer, at) for x, at in zip((out, left, right), at_seam)]
    backend_for(device).matmul(c, a, b, batch)
    return out


def _check_lookup(operation: str, axis: int, table: Tensor, index: Tensor, *others: Tensor) -> str:
    if index.dtype is not DType.int64:
        raise DTypeError(f"{operation}: the index must be int64, not {index.dtype}")
    if table.ndim != index.ndim or replaced(table.shape, axis) != replaced(index.shape, axis):
        raise ShapeError(f"{operation}: an index of shape {index.shape} does not fit {table.shape}")
    return one_device(operation, (x.storage.device for x in (table, index, *others)))


def gather(source: Tensor, index: Tensor, axis: int) -> Tensor:
    """Look up along an axis. The index must have come from `indices.in_range`."""
    if taping.tape:
        return taping.tape.gather(source, index, axis)
    device = _check_lookup("gather", axis, source, index)
    out = allocate(contiguous(index.shape), source.dtype, device)
    if out.layout.size:
        backend_for(device).gather(out.operand, source.operand, index.operand, axis)
    return out


def scatter_add(out: Tensor, source: Tensor, index: Tensor, axis: int) -> Tensor:
    """Add into `out` along an axis. The index must have come from `indices.in_range`."""
    if taping.tape:
        return taping.tape.scatter_add(out, source, index, axis)
    device = _check_lookup("scatter_add", axis, out, index, source)
    if out.dtype.is_narrow:
        with _widened(out) as wide:
            scatter_add(wide, source, index, axis)
        return out
    if source.dtype is not out.dtype or source.storage is out.storage:
        source = copy(source, out.dtype)
    count_write(out.storage)
    if index.layout.size:
        values = View(source.storage.buffer, broadcasting.expand(source.layout, index.shape))
        backend_for(device).scatter_add(out.operand, values, index.operand, axis)
    return out
