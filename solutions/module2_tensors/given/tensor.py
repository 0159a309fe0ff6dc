"""The tensor: a layout over some storage, and a history. Its methods live in other files."""

# Across an import cycle, mypy cannot see the types of methods that other functions make.
# mypy: disable-error-code="has-type"

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from module0_operators.given.dtypes import DType
from module1_autodiff.given.graph import Edge, Node
from module2_tensors.given.later import Later, from_module4
from module2_tensors.given.replay import recordings
from module2_tensors.given.view import Buffer, View
from module2_tensors.layout import Layout

if TYPE_CHECKING:
    from module2_tensors import recording, reduction_gradients
    from module2_tensors.given import (  # isort: skip
        conversion, creation, distributions, elementwise, history, indexing, joining, logic,
        lookup, moments, mutation, ordering, printing, products, reductions, shapes,
    )  # fmt: skip
else:
    recording, reduction_gradients = Later("recording"), Later("reduction_gradients")
    conversion, creation = Later("given.conversion"), Later("given.creation")
    distributions, elementwise = Later("given.distributions"), Later("given.elementwise")
    history, indexing = Later("given.history"), Later("given.indexing")
    joining, logic, lookup = Later("given.joining"), Later("given.logic"), Later("given.lookup")
    mutation, ordering = Later("given.mutation"), Later("given.ordering")
    printing, products = Later("given.printing"), Later("given.products")
    reductions, moments = Later("given.reductions", True), Later("given.moments", True)
    shapes = Later("given.shapes")


class Size(tuple[int, ...]):
    __slots__ = ()

    def numel(self) -> int:
        return math.prod(self)


class Device(str):
    """Where a tensor lives: "cpu", "cuda" or "hip". There is one of each, so "cuda:0" is "cuda"."""

    def __new__(cls, type: str, index: int | None = None) -> Device:
        name, _, number = type.partition(":")
        if index or number not in ("", "0"):
            raise NotImplementedError(f"device: only {name}:0 is supported, not {index or number}")
        return super().__new__(cls, name)

    @property
    def type(self) -> str:
        return str(self)


def as_device(device: str | None) -> str:
    return "cpu" if device is None or device == "cpu" else Device(device).type


_device = cache(Device)


@dataclass(eq=False, slots=True, weakref_slot=True)
class Storage:
    """Flat memory that several tensors may share. `version` counts the writes to it."""

    buffer: Buffer
    dtype: DType
    device: str
    version: int = 0

    def count_write(self) -> None:
        self.version += 1
        for recording in recordings:
            recording.written.add(self)


class Tensor:
    """An array of numbers that can be differentiated. Make one with `creation.tensor`."""

    storage: Storage
    layout: Layout
    edge: Edge | None = None  # Where it came from, if it needs a gradient and is not a view.
    base: Tensor | None = None  # For a view, the tensor whose history it shares.
    grad: Tensor | None = None

    __array_priority__ = 1000  # So that `numpy_number * tensor` comes here.

    def __init__(self, *parts: Any) -> None:
        """Take `storage, layout`. For PyTorch's sake, sizes or data make a float32 tensor."""
        if not (parts and isinstance(parts[0], Storage)):
            made = Tensor._from_sizes_or_data(*parts)
            parts = made.storage, made.layout
        self.storage, self.layout = parts

    @property
    def operand(self) -> View:
        """This tensor as a back end sees it."""
        return View(self.storage.buffer, self.layout)

    @property
    def owner(self) -> Tensor:
        """The tensor that holds this one's history: its base, or itself."""
        return self if self.base is None else self.base

    @property
    def shape(self) -> Size:
        return Size(self.layout.shape)

    @property
    def ndim(self) -> int:
        return len(self.layout.shape)

    @property
    def dtype(self) -> DType:
        return self.storage.dtype

    @property
    def device(self) -> Device:
        return _device(self.storage.device)

    @property
    def is_cuda(self) -> bool:
        return self.storage.device == "cuda"

    @property
    def requires_grad(self) -> bool:
        return self.owner.edge is not None

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        self.requires_grad_(value)

    @property
    def is_leaf(self) -> bool:
        return not self.requires_grad or (self.edge is not None and not self.edge.node.inputs)

    @property
    def grad_fn(self) -> Node | None:
        return None if self.is_leaf or self.owner.edge is None else self.owner.edge.node

    @property
    def data(self) -> Tensor:
        return Tensor(self.storage, self.layout)

    @data.setter
    def data(self, value: Tensor) -> None:
        self.storage, self.layout, self.base = value.storage, value.layout, None

    @property
    def T(self) -> Tensor:
        return self.permute(*reversed(range(self.ndim)))

    @property
    def mT(self) -> Tensor:
        return self.transpose(-2, -1)

    def dim(self) -> int:
        return len(self.layout.shape)

    def numel(self) -> int:
        return self.layout.size

    def is_floating_point(self) -> bool:
        return self.dtype.is_floating_point

    def softmax(self, dim: int) -> Tensor:
        return from_module4["softmax"](self, dim)

    def log_softmax(self, dim: int) -> Tensor:
        return from_module4["log_softmax"](self, dim)

    def __iter__(self) -> Iterator[Tensor]:
        return (self.select(0, index) for index in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return (self == value).any().item()

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len: a 0-D tensor has no length")
        return self.shape[0]

    def __hash__(self) -> int:
        return id(self)

    backward, requires_grad_ = history.backward, history.requires_grad_
    detach = recording.detach
    clone = reduction_gradients.clone

    _from_sizes_or_data, new_tensor = creation.from_sizes_or_data, creation.new_tensor
    new_full, new_zeros, new_ones = creation.new_full, creation.new_zeros, creation.new_ones
    new_empty = creation.new_zeros
    bernoulli, multinomial = distributions.bernoulli, distributions.multinomial
    uniform_, normal_ = distributions.uniform_, distributions.normal_
    bernoulli_ = distributions.bernoulli_

    numpy, item, tolist = conversion.numpy, conversion.item, conversion.tolist
    __array__, __deepcopy__, __bool__ = conversion.array, conversion.deepcopy, conversion.as_bool
    __int__, __float__, __index__ = conversion.as_int, conversion.as_float, conversion.as_index
    to, type, type_as, cpu = conversion.to, conversion.with_type, conversion.to, conversion.cpu
    cuda, bool, long = conversion.cuda, conversion.to_bool, conversion.to_long
    float, double = conversion.to_float, conversion.to_double
    __repr__, __format__ = printing.describe, printing.formatted

    size, stride, is_contiguous = shapes.size, shapes.stride, shapes.is_contiguous
    contiguous, permute, transpose = shapes.contiguous, shapes.permute, shapes.transpose
    t, view, reshape, expand = shapes.t, shapes.view, shapes.reshape, shapes.expand
    view_as, reshape_as, expand_as = shapes.view_as, shapes.reshape_as, shapes.expand_as
    flatten, unflatten, squeeze = shapes.flatten, shapes.unflatten, shapes.squeeze
    unsqueeze, select, narrow = shapes.unsqueeze, shapes.select, shapes.narrow
    unfold, diagonal = shapes.unfold, shapes.diagonal
    split, chunk, unbind, repeat = joining.split, joining.chunk, joining.unbind, joining.repeat
    repeat_interleave = joining.repeat_interleave

    __getitem__, __setitem__ = indexing.getitem, indexing.setitem
    gather, index_select, flip = lookup.gather, lookup.index_select, lookup.flip
    scatter, scatter_, scatter_add = lookup.scatter, lookup.scatter_, lookup.scatter_add
    scatter_add_ = lookup.scatter_add_
    sort, argsort, topk, nonzero = ordering.sort, ordering.argsort, ordering.topk, ordering.nonzero

    add, __add__, __radd__, mul = elementwise.add, elementwise.add, elementwise.add, elementwise.mul
    __mul__, __rmul__, sub = elementwise.mul, elementwise.mul, elementwise.sub
    __sub__, div, __truediv__ = elementwise.sub, elementwise.div, elementwise.div
    pow, __pow__, neg, __neg__ = elementwise.pow, elementwise.pow, elementwise.neg, elementwise.neg
    abs, __abs__, clamp = elementwise.abs, elementwise.abs, elementwise.clamp
    clip, floor_divide = elementwise.clamp, elementwise.floor_divide
    __floordiv__, remainder = elementwise.floor_divide, elementwise.remainder
    __mod__, __rsub__, __rtruediv__ = elementwise.remainder, elementwise.rsub, elementwise.rdiv
    __rpow__, __rfloordiv__ = elementwise.rpow, elementwise.rfloor_divide
    __rmod__, exp, log = elementwise.rremainder, elementwise.exp, elementwise.log
    log1p, log2, log10 = elementwise.log1p, elementwise.log2, elementwise.log10
    sqrt, rsqrt, square = elementwise.sqrt, elementwise.rsqrt, elementwise.square
    reciprocal, sin, cos = elementwise.reciprocal, elementwise.sin, elementwise.cos
    erf, tanh, relu = elementwise.erf, elementwise.tanh, elementwise.relu
    sigmoid, sign, floor = elementwise.sigmoid, elementwise.sign, elementwise.floor
    ceil, round, maximum = elementwise.ceil, elementwise.round, elementwise.maximum
    minimum, lerp, addcmul = elementwise.minimum, elementwise.lerp, elementwise.addcmul
    addcdiv = elementwise.addcdiv

    lt, le, gt, ge, eq, ne = logic.lt, logic.le, logic.gt, logic.ge, logic.eq, logic.ne
    __lt__, __le__, __gt__, __ge__, __eq__ = logic.lt, logic.le, logic.gt, logic.ge, logic.equals
    __ne__, __and__, __or__, __xor__ = logic.differs, logic.and_, logic.or_, logic.xor
    __rand__, __ror__, __rxor__, __invert__ = logic.and_, logic.or_, logic.xor, logic.invert
    logical_not, logical_and, logical_or = logic.logical_not, logic.logical_and, logic.logical_or
    logical_xor, isnan, isinf = logic.logical_xor, logic.isnan, logic.isinf
    isfinite, isclose, allclose, equal = logic.isfinite, logic.isclose, logic.allclose, logic.equal
    where, masked_fill, tril, triu = logic.kept_where, logic.masked_fill, logic.tril, logic.triu

    copy_, fill_, zero_, add_ = mutation.copy_, mutation.fill_, mutation.zero_, mutation.add_
    sub_, mul_, div_, pow_ = mutation.sub_, mutation.mul_, mutation.div_, mutation.pow_
    __iadd__, __isub__, __imul__ = mutation.add_, mutation.sub_, mutation.mul_
    __itruediv__, __ipow__, __ifloordiv__ = mutation.div_, mutation.pow_, mutation.floor_divide_
    __imod__, __iand__, __ior__ = mutation.remainder_, mutation.and_, mutation.or_
    __ixor__, neg_, abs_, sqrt_ = mutation.xor_, mutation.neg_, mutation.abs_, mutation.sqrt_
    exp_, log_, relu_, sigmoid_ = mutation.exp_, mutation.log_, mutation.relu_, mutation.sigmoid_
    tanh_, clamp_, lerp_ = mutation.tanh_, mutation.clamp_, mutation.lerp_
    addcmul_, addcdiv_, masked_fill_ = mutation.addcmul_, mutation.addcdiv_, mutation.masked_fill_
    tril_, triu_ = mutation.tril_, mutation.triu_

    sum, mean, max, min = reductions.sum, reductions.mean, reductions.max, reductions.min
    amax, amin, argmax = reductions.amax, reductions.amin, reductions.argmax
    argmin, any, all = reductions.argmin, reductions.any, reductions.all
    var, std, norm, logsumexp = moments.var, moments.std, moments.norm, moments.logsumexp
    prod, cumsum, cumprod = moments.prod, moments.cumsum, moments.cumprod

    matmul, __matmul__, mm, bmm = products.matmul, products.matmul, products.mm, products.bmm
    mv, dot, outer = products.mv, products.dot, products.outer
