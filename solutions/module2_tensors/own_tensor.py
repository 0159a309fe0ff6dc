"""A blank page: write a strided tensor with broadcasting and gradients, to a design of your own.

Use no NumPy, none of the given code and none of your other tasks. The tests use only what follows,
never with a negative axis, a negative step, an axis of size 0, or a value or a slope that is not
finite. Results are as in NumPy.

`tensor(data, requires_grad=False)` makes a tensor of floats from a number or nested lists. A tensor
has a `shape`, which is a tuple, and `tolist()`, which gives nested lists or a number.

**Views** share their source's memory, and take no longer to make if it has more elements:

- `x.permute(*axes)`;
- `x[...]`, with a whole number or a slice for each of its first few axes;
- `x.expand(*shape)`, which broadcasts x;
- `x.detach()`, through which no gradient flows.

`x.copy_(y)` writes y, broadcast, into the memory of x. It keeps no history, and y may overlap x.

**New tensors** come from `+`, `-`, `*` and `/`, which broadcast, and take a plain number on either
side; `-x`; `exp()`, `log()` and `relu()`; `x.sum()` and `x.sum(axis)`; `@` of two matrices; and
`x.reshape(*shape)`, which may be a view if you like.

`y.backward()`, for a y with one element, adds its derivative to the `grad` of each tensor behind it
that was made with `requires_grad`. A `grad` is None until then, and may be set to None again. It is
a tensor of that one's shape, with memory of its own. A formula may be 2,000 operations deep.

Shapes that do not fit raise ValueError, and a whole number that is out of range raises IndexError.

>>> x = tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
>>> (x.permute(1, 0)[0] * 10).sum().backward()
>>> x.grad.tolist()
[[10.0, 0.0], [10.0, 0.0]]
"""

# SOLUTION
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

Shape = tuple[int, ...]
Numbers = list[float]  # A tensor's elements, or their gradients, row by row.
Rule = Callable[[Numbers], Sequence[Numbers]]  # From a result's gradient to those of its sources.
_clock = itertools.count()


class Layout(NamedTuple):
    shape: Shape
    strides: Shape
    offset: int = 0

    def positions(self) -> list[int]:
        found = [self.offset]
        for size, stride in zip(self.shape, self.strides):
            found = [start + i * stride for start in found for i in range(size)]
        return found

    def permuted(self, axes: Shape) -> "Layout":
        if sorted(axes) != list(range(len(self.shape))):
            raise ValueError(f"{axes} is not an order of the axes of shape {self.shape}")
        shape = tuple(self.shape[axis] for axis in axes)
        return Layout(shape, tuple(self.strides[axis] for axis in axes), self.offset)

    def expanded(self, shape: Shape) -> "Layout":
        if broadcast(self.shape, shape) != shape:
            raise ValueError(f"cannot expand shape {self.shape} to {shape}")
        own = [stride if size > 1 else 0 for size, stride in zip(self.shape, self.strides)]
        return Layout(shape, (*[0] * (len(shape) - len(own)), *own), self.offset)

    def indexed(self, keys: tuple[int | slice, ...]) -> "Layout":
        if len(keys) > len(self.shape):
            raise IndexError(f"too many indices for shape {self.shape}")
        shape, strides, offset = [], [], self.offset
        for key, size, stride in zip(keys, self.shape, self.strides):
            chosen = range(size)[key]
            if isinstance(chosen, range):
                shape.append(len(chosen))
                strides.append(stride * chosen.step)
                offset += stride * chosen.start
            else:
                offset += stride * chosen
        rest = len(keys)
        return Layout((*shape, *self.shape[rest:]), (*strides, *self.strides[rest:]), offset)


def rows(shape: Shape) -> Layout:
    return Layout(shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))


def broadcast(a: Shape, b: Shape) -> Shape:
    pairs = list(itertools.zip_longest(a[::-1], b[::-1], fillvalue=1))[::-1]
    if any(1 != first != second != 1 for first, second in pairs):
        raise ValueError(f"cannot broadcast shapes {a} and {b}")
    return tuple(map(max, pairs))


def added_at(size: int, positions: list[int], values: Numbers) -> Numbers:
    totals = [0.0] * size
    for position, value in zip(positions, values):
        totals[position] += value
    return totals


class Tensor:
    def __init__(
        self, memory: Numbers, layout: Layout, sources: Sequence["Tensor"] = (),
        rule: Rule = lambda grad: (),
    ) -> None:  # fmt: skip
        self.memory, self.layout, self.shape = memory, layout, layout.shape
        self.sources, self.rule, self.age = sources, rule, next(_clock)
        self.requires_grad = False
        self.grad: Tensor | None = None

    def numbers(self) -> Numbers:
        return [self.memory[position] for position in self.layout.positions()]

    def tolist(self) -> Any:
        items: list[Any] = self.numbers()
        for size in reversed(self.shape):
            items = [items[start : start + size] for start in range(0, len(items), size)]
        return items[0]

    def view(self, change: Callable[[Layout], Layout]) -> "Tensor":
        """The same change, made to the layout of a gradient, says where each part of one goes."""

        def rule(grad: Numbers) -> list[Numbers]:
            return [added_at(math.prod(self.shape), change(rows(self.shape)).positions(), grad)]

        return Tensor(self.memory, change(self.layout), [self], rule)

    def permute(self, *axes: int) -> "Tensor":
        return self.view(lambda layout: layout.permuted(axes))

    def expand(self, *shape: int) -> "Tensor":
        return self.view(lambda layout: layout.expanded(shape))

    def __getitem__(self, key: Any) -> "Tensor":
        return self.view(lambda layout: layout.indexed(key if isinstance(key, tuple) else (key,)))

    def detach(self) -> "Tensor":
        return Tensor(self.memory, self.layout)

    def copy_(self, source: "Tensor") -> None:
        for position, value in zip(self.layout.positions(), source.expand(*self.shape).numbers()):
            self.memory[position] = value

    def reshape(self, *shape: int) -> "Tensor":
        if math.prod(shape) != math.prod(self.shape):
            raise ValueError(f"cannot reshape {self.shape} to {shape}")
        return Tensor(self.numbers(), rows(shape), [self], lambda grad: [grad])

    def sum(self, axis: int | None = None) -> "Tensor":
        if axis is None:
            return self.reshape(math.prod(self.shape)).sum(0)
        before, after = self.shape[:axis], self.shape[axis + 1 :]
        targets = rows((*before, 1, *after)).expanded(self.shape).positions()
        totals = added_at(math.prod(before + after), targets, self.numbers())
        return Tensor(totals, rows(before + after), [self], lambda g: [[g[at] for at in targets]])

    def __matmul__(self, other: "Tensor") -> "Tensor":
        if len(self.shape) != 2 or len(other.shape) != 2 or self.shape[1] != other.shape[0]:
            raise ValueError(f"cannot multiply shapes {self.shape} and {other.shape}")
        return (self.reshape(*self.shape, 1) * other).sum(1)

    def __add__(self, other: "Tensor | float") -> "Tensor":
        return pointwise(lambda a, b: (a + b, 1, 1), self, other)

    def __sub__(self, other: "Tensor | float") -> "Tensor":
        return pointwise(lambda a, b: (a - b, 1, -1), self, other)

    def __mul__(self, other: "Tensor | float") -> "Tensor":
        return pointwise(lambda a, b: (a * b, b, a), self, other)

    def __truediv__(self, other: "Tensor | float") -> "Tensor":
        return pointwise(lambda a, b: (a / b, 1 / b, -a / b**2), self, other)

    def exp(self) -> "Tensor":
        return pointwise(lambda a: (math.exp(a), math.exp(a)), self)

    def log(self) -> "Tensor":
        return pointwise(lambda a: (math.log(a), 1 / a), self)

    def relu(self) -> "Tensor":
        return pointwise(lambda a: (a, 1) if a > 0 else (0.0, 0), self)

    def __neg__(self) -> "Tensor":
        return self * -1

    def __rsub__(self, other: float) -> "Tensor":
        return tensor(other) - self

    def __rtruediv__(self, other: float) -> "Tensor":
        return tensor(other) / self

    __radd__, __rmul__ = __add__, __mul__

    def backward(self) -> None:
        """A tensor is younger than its sources, so the youngest has all of its gradient."""
        if math.prod(self.shape) != 1:
            raise ValueError(f"backward needs one element, not shape {self.shape}")
        grads = {self: [1.0]}
        while grads:
            x = max(grads, key=lambda each: each.age)
            grad = grads.pop(x)
            if x.requires_grad:
                x.grad = Tensor(plus(x.grad.numbers() if x.grad else None, grad), rows(x.shape))
            for source, share in zip(x.sources, x.rule(grad)):
                grads[source] = plus(grads.get(source), share)


def plus(so_far: Numbers | None, more: Numbers) -> Numbers:
    return [a + b for a, b in zip(so_far, more)] if so_far else list(more)


def pointwise(function: Callable[..., tuple[float, ...]], *operands: Tensor | float) -> Tensor:
    """`function` returns its value, and then its slope along each of its arguments."""
    tensors = [x if isinstance(x, Tensor) else tensor(x) for x in operands]
    shape = broadcast(tensors[0].shape, tensors[-1].shape)
    sources = [x.expand(*shape) for x in tensors]
    values, *slopes = zip(*map(function, *(x.numbers() for x in sources)))

    def rule(grad: Numbers) -> list[Numbers]:
        return [[g * slope for g, slope in zip(grad, column)] for column in slopes]

    return Tensor(list(values), rows(shape), sources, rule)


def tensor(data: Any, requires_grad: bool = False) -> Tensor:
    shape, items = [], [data]
    while isinstance(items[0], list):
        shape.append(len(items[0]))
        if any(not isinstance(row, list) or len(row) != shape[-1] for row in items):
            raise ValueError("the lists along an axis must be of one length")
        items = [item for row in items for item in row]
    result = Tensor([float(item) for item in items], rows(tuple(shape)))
    result.requires_grad = requires_grad
    return result
