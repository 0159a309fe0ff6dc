"""The tensor: a layout over some storage, and a history. Its methods live in other files."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from module0_operators.given.dtypes import DType
from module1_autodiff.given.graph import Edge
from module2_tensors.given.later import Later
from module2_tensors.given.view import Buffer, View
from module2_tensors.layout import Layout, Shape

if TYPE_CHECKING:
    from module2_tensors import recording, reduction_gradients
    from module2_tensors.given import (
        conversion,
        elementwise,
        history,
        indexing,
        mutation,
        products,
        reductions,
        shapes,
    )
else:
    recording, reduction_gradients = Later("recording"), Later("reduction_gradients")
    conversion, elementwise = Later("given.conversion"), Later("given.elementwise")
    history, indexing = Later("given.history"), Later("given.indexing")
    mutation, products = Later("given.mutation"), Later("given.products")
    reductions, shapes = Later("given.reductions"), Later("given.shapes")


@dataclass(eq=False, slots=True)
class Storage:
    """Flat memory that several tensors may share. `version` counts the writes to it."""

    buffer: Buffer
    dtype: DType
    device: str
    version: int = 0


class Tensor:
    """An array of numbers that can be differentiated. Make one with `creation.tensor`."""

    edge: Edge | None = None  # Where it came from, if it needs a gradient and is not a view.
    base: Tensor | None = None  # For a view, the tensor whose history it shares.
    grad: Tensor | None = None

    __array_priority__ = 1000  # So that `numpy_number * tensor` comes here.

    def __init__(self, storage: Storage, layout: Layout) -> None:
        self.storage, self.layout = storage, layout

    @property
    def operand(self) -> View:
        """This tensor as a back end sees it."""
        return View(self.storage.buffer, self.layout)

    @property
    def owner(self) -> Tensor:
        """The tensor that holds this one's history: its base, or itself."""
        return self if self.base is None else self.base

    @property
    def shape(self) -> Shape:
        return self.layout.shape

    @property
    def ndim(self) -> int:
        return len(self.layout.shape)

    @property
    def dtype(self) -> DType:
        return self.storage.dtype

    @property
    def device(self) -> str:
        return self.storage.device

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
    def data(self) -> Tensor:
        return Tensor(self.storage, self.layout)

    @data.setter
    def data(self, value: Tensor) -> None:
        self.storage, self.layout, self.base = value.storage, value.layout, None

    @property
    def T(self) -> Tensor:
        return self.permute(*reversed(range(self.ndim)))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len: a 0-D tensor has no length")
        return self.shape[0]

    def __hash__(self) -> int:
        return id(self)

    backward = history.backward
    requires_grad_ = history.requires_grad_
    detach = recording.detach
    clone = reduction_gradients.clone

    numpy, item, tolist = conversion.numpy, conversion.item, conversion.tolist
    to, __repr__, __bool__ = conversion.to, conversion.describe, conversion.truth

    permute, transpose, expand = shapes.permute, shapes.transpose, shapes.expand
    view, reshape, flatten = shapes.view, shapes.reshape, shapes.flatten
    unfold, unsqueeze, contiguous = shapes.unfold, shapes.unsqueeze, shapes.contiguous

    __getitem__, __setitem__, gather = indexing.getitem, indexing.setitem, indexing.gather

    __add__, __radd__ = elementwise.add, elementwise.add
    __sub__, __rsub__ = elementwise.sub, elementwise.rsub
    __mul__, __rmul__ = elementwise.mul, elementwise.mul
    __truediv__, __rtruediv__ = elementwise.div, elementwise.rdiv
    __neg__ = elementwise.neg
    __lt__, __gt__, __eq__ = elementwise.lt, elementwise.gt, elementwise.eq  # type: ignore[assignment]
    exp, log, sqrt, tanh = elementwise.exp, elementwise.log, elementwise.sqrt, elementwise.tanh
    relu, sigmoid, maximum = elementwise.relu, elementwise.sigmoid, elementwise.maximum

    copy_, __iadd__, __isub__, __imul__ = (
        mutation.copy_,
        mutation.add_,
        mutation.sub_,
        mutation.mul_,
    )

    sum, mean, amax, argmax = reductions.sum, reductions.mean, reductions.amax, reductions.argmax

    matmul, __matmul__ = products.matmul, products.matmul
