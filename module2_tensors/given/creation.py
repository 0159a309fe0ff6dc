"""New tensors: from data, from a formula, or drawn at random.

`options` are always `dtype`, `device` and `requires_grad`. The random numbers follow PyTorch's
laws, but are our own.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from module0_operators.given.dtypes import FLOAT_BITS, DType, Kind, widest
from module2_tensors.given import compute, geometry, indices, randomness, shapes
from module2_tensors.given.errors import DomainError, DTypeError, ShapeError
from module2_tensors.given.precision import in_float32
from module2_tensors.given.tensor import Size, Tensor, as_device
from module2_tensors.layout import Layout, Shape, contiguous

Generator = randomness.Generator | None


PLAIN = {bool: "bool", int: "int64", float: "float32"}  # The dtype that each of Python's implies.


def _named(name: str) -> DType:
    if name.startswith("complex"):
        raise DTypeError("tensor: Bowdrill has no complex numbers; keep the two parts apart")
    if name not in DType.__members__:
        raise DTypeError(f"tensor: {name} is not supported; convert to {', '.join(DType)}")
    return DType(name)


def _numbers(data: Any, dtypes: set[str]) -> Any:
    """Return nested lists with a number for each tensor, and note the dtypes of their parts."""
    if isinstance(data, Tensor):
        if data.numel() != 1:
            raise ShapeError(f"tensor: a list holds a tensor of shape {data.shape}; use stack")
        dtypes.add(data.dtype)
        return data.item()
    if hasattr(data, "__array__"):
        dtypes.add((array := np.asarray(data)).dtype.name)
        return array
    if isinstance(data, Real):
        dtypes.add(compute.result_dtype(data if isinstance(data, int) else 0.0))
        return data
    if isinstance(data, complex):
        _named("complex")
    if isinstance(data, str | bytes) or not isinstance(data, Sequence):
        raise DTypeError(f"tensor: expected numbers, got {type(data).__name__}")
    if (types := set(map(type, data))) <= PLAIN.keys():  # The usual case, and quick to see.
        dtypes.update(PLAIN[each] for each in types)
        return data
    return [_numbers(part, dtypes) for part in data]


def tensor(
    data: Any, dtype: DType | None = None, device: str | None = None, requires_grad: bool = False
) -> Tensor:
    """Return a tensor that holds a copy of a number, nested lists, a NumPy array or a tensor."""
    if isinstance(data, Tensor):
        return data.detach().to(device, dtype, copy=True).requires_grad_(requires_grad)
    dtypes: set[str] = set()
    numbers = _numbers(data, dtypes)
    dtype = DType(dtype) if dtype else widest(*map(_named, dtypes or ["float32"]))
    array = np.array(numbers, dtype.arithmetic if dtype.is_half else dtype, order="C")
    return compute.upload(array, as_device(device)).to(dtype).requires_grad_(requires_grad)


def from_numpy(array: np.ndarray) -> Tensor:
    """Return a tensor that shares an array's memory, unless nothing can write to that."""
    if not isinstance(array, np.ndarray):
        raise TypeError(f"from_numpy: expected an array, got {type(array).__name__}")
    steps = [stride for stride, size in zip(array.strides, array.shape) if size > 1]
    is_regular = all(step >= 0 and step % array.itemsize == 0 for step in steps)
    if not (is_regular and array.flags.aligned and array.dtype.isnative):
        fault = f"{array.dtype.str} with strides {array.strides}"
        raise ShapeError(f"from_numpy: cannot share an array of {fault}; copy it with tensor()")
    layout = Layout(array.shape, tuple(max(step, 0) // array.itemsize for step in array.strides))
    alias = np.asarray(array).view()
    with suppress(ValueError):  # If the memory itself is read-only, the upload copies it.
        alias.flags.writeable = True
    flat = np.lib.stride_tricks.as_strided(alias, (geometry.span(layout),), (array.itemsize,))
    flat = flat.view(_named(flat.dtype.name).storage)
    if flat.flags.writeable:
        return compute.share(flat, layout)
    return Tensor(compute.upload(flat, "cpu").storage, layout)


def as_tensor(data: Any, dtype: DType | None = None, device: str | None = None) -> Tensor:
    """Like `tensor`, but with no copy where none is needed."""
    if isinstance(data, np.ndarray) and dtype in (None, data.dtype.name):
        data = from_numpy(data)
    return data.to(device, dtype) if isinstance(data, Tensor) else tensor(data, dtype, device)


@dataclass
class TensorType:
    """PyTorch's old way to make a tensor: `LongTensor(2, 3)` is a shape, and `([2, 3])` is data."""

    dtype: DType

    def __call__(self, *arguments: Any) -> Tensor:
        if len(arguments) == 1 and not isinstance(arguments[0], Integral | Size):
            return as_tensor(arguments[0], self.dtype)
        return zeros(*arguments or (0,), dtype=self.dtype)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, Tensor) and value.dtype is self.dtype


FloatTensor, LongTensor = TensorType(DType.float32), TensorType(DType.int64)
DoubleTensor, IntTensor = TensorType(DType.float64), TensorType(DType.int32)
BoolTensor, ByteTensor = TensorType(DType.bool), TensorType(DType.uint8)


def checked_shape(sizes: Any) -> Shape:
    if min(shape := shapes.as_shape(sizes), default=0) < 0:
        raise ShapeError(f"a tensor cannot have the shape {shape}")
    return shape


def full(
    size: Shape, fill_value: float, dtype: DType | None = None, device: str | None = None,
    requires_grad: bool = False,
) -> Tensor:  # fmt: skip
    """Return a tensor with one value throughout."""
    value = fill_value.item() if isinstance(fill_value, Tensor) else fill_value
    layout, dtype = contiguous(checked_shape(size)), DType(dtype or compute.result_dtype(value))
    out = compute.full(layout, compute.fitting(value, dtype), dtype, as_device(device))
    return out.requires_grad_(requires_grad)


def zeros(*sizes: Any, size: Shape = (), **options: Any) -> Tensor:
    """Return a tensor of zeros."""
    return full(sizes or size, 0.0, **options)


def ones(*sizes: Any, size: Shape = (), **options: Any) -> Tensor:
    """Return a tensor of ones."""
    return full(sizes or size, 1.0, **options)


def arange(
    start: float = 0, end: float | None = None, step: float = 1, *,
    dtype: DType | None = None, device: str | None = None, requires_grad: bool = False,
) -> Tensor:  # fmt: skip
    """Count from `start` up to but not including `end`. `arange(end)` starts at 0."""
    bounds = (0, start, step) if end is None else (start, end, step)
    start, end, step = (n.item() if isinstance(n, Tensor) else n for n in bounds)
    if step == 0 or (end - start) * step < 0:
        raise ShapeError(f"arange: steps of {step} do not lead from {start} to {end}")
    if dtype and DType(dtype).kind is Kind.WHOLE and (start % 1 or end % 1 or step % 1):
        raise DomainError(
            f"arange: steps of {step} from {start} to {end} are not whole; drop the dtype"
        )
    usual = compute.result_dtype(start, end, step)
    count = math.ceil((end - start) / step) if usual.is_floating_point else -((start - end) // step)
    places = compute.counting(checked_shape([count]), as_device(device))
    line = places.to(DType.float64 if usual.is_floating_point else usual) * step + start
    return line.to(dtype or usual).requires_grad_(requires_grad)


def linspace(
    start: float, end: float, steps: int, *,
    dtype: DType | None = None, device: str | None = None, requires_grad: bool = False,
) -> Tensor:  # fmt: skip
    """Each half is measured from its own end, so that both ends are exact."""
    is_whole = dtype is not None and DType(dtype).kind is Kind.WHOLE
    start, end = (int(n) if is_whole else float(n) for n in (start, end))
    places = compute.counting(checked_shape([steps]), as_device(device)).double()
    step, last = (end - start) / max(steps - 1, 1), steps - 1
    line = (start + places * step).where(places < max(steps // 2, 1), end - (last - places) * step)
    return line.to(dtype or DType.float32).requires_grad_(requires_grad)


def logspace(
    start: float, end: float, steps: int, base: float = 10.0, *,
    dtype: DType | None = None, device: str | None = None, requires_grad: bool = False,
) -> Tensor:  # fmt: skip
    """Return the powers of a base, for evenly spaced exponents."""
    if not (dtype := dtype or DType.float32).is_floating_point:
        start, end = int(start), int(end)
    exponents = linspace(start, end, steps, dtype=DType.float64, device=device)
    return (float(base) ** exponents).to(dtype).requires_grad_(requires_grad)


def eye(n: int, m: int | None = None, *, requires_grad: bool = False, **options: Any) -> Tensor:
    """Return a matrix with ones on its diagonal, and zeros elsewhere."""
    return ones(n, n if m is None else m, **options).tril().triu().requires_grad_(requires_grad)


def _as_in(x: Tensor, options: dict[str, Any]) -> dict[str, Any]:
    """Return options with a tensor's dtype and device, unless they name their own."""
    dtype, device = options.get("dtype") or x.dtype, options.get("device") or x.storage.device
    return options | {"dtype": dtype, "device": device}


def new_tensor(x: Tensor, data: Any, **options: Any) -> Tensor:
    """Return a copy of some data, in this tensor's dtype and on its device."""
    return tensor(data, **_as_in(x, options))


def new(x: Tensor, *arguments: Any) -> Tensor:
    """Return a tensor of this one's dtype and device, from sizes or from data."""
    return TensorType(x.dtype)(*arguments).to(x.device)


def new_full(x: Tensor, size: Shape, fill_value: float, **options: Any) -> Tensor:
    """Return one value throughout, in this tensor's dtype and on its device."""
    return full(size, fill_value, **_as_in(x, options))


def new_zeros(x: Tensor, *sizes: Any, **options: Any) -> Tensor:
    """Return zeros, in this tensor's dtype and on its device."""
    return zeros(*sizes, **_as_in(x, options))


def new_ones(x: Tensor, *sizes: Any, **options: Any) -> Tensor:
    """Return ones, in this tensor's dtype and on its device."""
    return ones(*sizes, **_as_in(x, options))


def full_like(input: Tensor, fill_value: float, **options: Any) -> Tensor:
    """Return one value throughout, with a tensor's shape, dtype and device."""
    return new_full(input, input.shape, fill_value, **options)


def zeros_like(input: Tensor, **options: Any) -> Tensor:
    """Return zeros, with a tensor's shape, dtype and device."""
    return new_zeros(input, input.shape, **options)


def ones_like(input: Tensor, **options: Any) -> Tensor:
    """Return ones, with a tensor's shape, dtype and device."""
    return new_ones(input, input.shape, **options)


empty, new_empty, empty_like = zeros, new_zeros, zeros_like  # Any values would do.


def _floats(
    draw: Callable[..., Tensor], *sizes: Any, size: Any = (), generator: Generator = None,
    dtype: DType | None = None, device: str | None = None, requires_grad: bool = False,
) -> Tensor:  # fmt: skip
    if not (dtype := dtype or DType.float32).is_floating_point:
        raise DTypeError(f"rand, randn: cannot draw {dtype}; use randint")
    out = draw(checked_shape(sizes or size), dtype, as_device(device), generator)
    return out.requires_grad_(requires_grad)


def _fraction(bits: int, dropped: int) -> float:
    return (bits >> dropped << dropped) * 2.0**-63


def _uniform(shape: Shape, dtype: DType, device: str, generator: Generator) -> Tensor:
    """Draw as many bits as the dtype can hold."""
    if dtype == DType.float32:
        return randomness.uniform(shape, dtype, device, generator)
    bits = randomness.bits(shape, device=device, generator=generator)
    _, fraction_bits = FLOAT_BITS[dtype]
    return compute.map(_fraction, bits, 62 - fraction_bits, dtype=dtype)


def rand(*sizes: Any, **options: Any) -> Tensor:
    """Draw evenly from 0 up to but not including 1."""
    return _floats(_uniform, *sizes, **options)


def randn(*sizes: Any, **options: Any) -> Tensor:
    """Draw from the bell curve with mean 0 and variance 1."""
    return _floats(randomness.normal, *sizes, **options)


def rand_like(input: Tensor, **options: Any) -> Tensor:
    """Do `rand`, with a tensor's shape, dtype and device."""
    return rand(input.shape, **_as_in(input, options))


def randn_like(input: Tensor, **options: Any) -> Tensor:
    """Do `randn`, with a tensor's shape, dtype and device."""
    return randn(input.shape, **_as_in(input, options))


def randint(
    low: Any = 0, high: Any = None, size: Any = None, *, generator: Generator = None,
    dtype: DType | None = None, device: str | None = None, requires_grad: bool = False,
) -> Tensor:  # fmt: skip
    """Draw from `low` up to but not including `high`. `randint(high, size)` starts at 0."""
    low, high, size = (0, low, high) if size is None else (low, high, size)
    low, high = (0, int(low)) if high is None else (int(low), int(high))
    if low >= high:
        raise DomainError(f"randint: there are no integers from {low} up to {high}")
    for bound in low, high - 1:
        compute.fitting(bound, DType(dtype or DType.int64))
    shape, device = checked_shape(size), as_device(device)
    bits = randomness.bits(shape, device=device, generator=generator)
    return (bits % (high - low) + low).to(dtype).requires_grad_(requires_grad)


def randint_like(input: Tensor, low: Any = 0, high: Any = None, **options: Any) -> Tensor:
    """Do `randint`, with a tensor's shape, dtype and device."""
    low, high = (0, low) if high is None else (low, high)
    return randint(low, high, input.shape, **_as_in(input, options))


def randperm(n: int, *, dtype: DType | None = None, **options: Any) -> Tensor:
    """Return the integers below `n`, in a random order."""
    return randint(2**62, (n,), **options).argsort().to(dtype)


def normal(mean: Any = 0.0, std: Any = 1.0, size: Any = None, **options: Any) -> Tensor:
    """Draw from bell curves, whose means and spreads may be numbers or tensors."""
    indices.demand(std >= 0, DomainError, "normal: std must not be negative")
    requires_grad = options.pop("requires_grad", False)
    noise = randn_like(mean + std, **options) if size is None else randn(size, **options)
    return (noise * std + mean).detach().requires_grad_(requires_grad)


@in_float32
def bernoulli(x: Tensor, *, generator: Generator = None) -> Tensor:
    """Draw 1 with each element's probability, and otherwise 0."""
    indices.demand((x >= 0) & (x <= 1), DomainError, "bernoulli: a probability is from 0 to 1")
    return (rand_like(x, generator=generator) < x).to(x.dtype)


@in_float32
def multinomial(
    x: Tensor, num_samples: int, replacement: bool = False, *, generator: Generator = None
) -> Tensor:
    """Draw indices along the last axis, each as often as its weight says."""
    if x.ndim not in (1, 2) or num_samples < 1 or (num_samples > x.size(-1) and not replacement):
        raise ShapeError(f"multinomial: cannot draw {num_samples} from weights of shape {x.shape}")
    x, classes = x.detach(), x.size(-1)
    is_valid = (x >= 0) & x.isfinite() & (x.amax(-1, keepdim=True) > 0)
    indices.demand(is_valid, DomainError, "multinomial: weights must be finite, >= 0 and not all 0")
    if num_samples == 1 or not replacement:  # A race, in which each waits an exponential time.
        speeds = x / (2.0**-25 - (-rand_like(x, generator=generator)).log1p())
        return speeds.argmax(-1, True) if num_samples == 1 else speeds.topk(num_samples).indices
    # A race for every sample would be too large, so search the running totals by halving.
    totals, shape = x.double().cumsum(-1), (*x.shape[:-1], num_samples)
    targets = rand(shape, generator=generator, device=x.device) * totals[..., -1:]
    found = x.new_zeros(shape, dtype=DType.int64)
    for bit in reversed(range((classes - 1).bit_length())):
        further = (found + (1 << bit)).clamp(max=classes - 1)
        found = further.where(totals.gather(-1, further - 1) <= targets, found)
    return found


def uniform_(x: Tensor, a: float = 0, b: float = 1, *, generator: Generator = None) -> Tensor:
    """Fill with even draws from `a` up to `b`."""
    indices.demand(a <= b, DomainError, "uniform_: the lower bound must come first")
    return x.copy_(rand_like(x, generator=generator) * (b - a) + a)


def normal_(x: Tensor, mean: float = 0, std: float = 1, *, generator: Generator = None) -> Tensor:
    """Fill with draws from a bell curve."""
    indices.demand(std >= 0, DomainError, "normal_: std must not be negative")
    return x.copy_(randn_like(x, generator=generator) * std + mean)


def bernoulli_(x: Tensor, p: Any = 0.5, *, generator: Generator = None) -> Tensor:
    """Fill with 1 at a probability of `p`, and otherwise with 0."""
    return x.copy_(bernoulli(x.new_zeros(x.shape, dtype=DType.float32) + p, generator=generator))


def random_(x: Tensor, low: int, high: int | None = None, *, generator: Generator = None) -> Tensor:
    """Fill with whole numbers below a bound, or from one bound up to another."""
    return x.copy_(randint_like(x, low, high, generator=generator))


def exponential_(x: Tensor, lambd: float = 1, *, generator: Generator = None) -> Tensor:
    """Fill with waiting times, for events that come at a rate of `lambd`."""
    return x.copy_((2.0**-25 - (-rand_like(x, generator=generator)).log1p()) / lambd)
