"""A blank page: write a scalar autograd, to a design of your own.

Use no NumPy, none of the given code and none of your other tasks. The tests use only what follows,
and only where every value and slope is finite.

`Value(number)` makes a *leaf*. Every value has `data`, a float. A leaf also has `grad`, a float
that starts at 0. Both may be assigned to on a leaf, between one use and the next.

Values make new values:

- by `+`, `-`, `*` and `/`, with a value or a plain number on either side;
- by `-x`, and by `x ** n` for a plain number n;
- by the methods `exp()`, `log()`, `tanh()` and `relu()`. The slope of `relu` at 0 is 0.

`y.backward()` adds the derivative of y to the `grad` of each leaf that y was made from, and changes
no other leaf. It may be called on any value, and any number of times: each call adds as much again.

A value may be used many times. A formula may be 20,000 operations deep, and may have far more paths
than could ever be walked. A value that nobody refers to any more must be freed.

>>> x = Value(3.0)
>>> y = x * x + 1
>>> y.backward()
>>> y.data, x.grad
(10.0, 6.0)
"""

# SOLUTION
import math
from collections import Counter, defaultdict


class Value:
    """A number, with the values that it was made from, and its slope along each of them."""

    def __init__(self, data: float, *slopes: tuple["Value", float]) -> None:
        self.data, self.grad, self.slopes = float(data), 0.0, slopes

    def __add__(self, other: "Value | float") -> "Value":
        other = as_value(other)
        return Value(self.data + other.data, (self, 1.0), (other, 1.0))

    def __mul__(self, other: "Value | float") -> "Value":
        other = as_value(other)
        return Value(self.data * other.data, (self, other.data), (other, self.data))

    def __pow__(self, n: float) -> "Value":
        return Value(self.data**n, (self, n * self.data ** (n - 1) if n else 0.0))

    def exp(self) -> "Value":
        return Value(math.exp(self.data), (self, math.exp(self.data)))

    def log(self) -> "Value":
        return Value(math.log(self.data), (self, 1 / self.data))

    def tanh(self) -> "Value":
        return Value(math.tanh(self.data), (self, 1 - math.tanh(self.data) ** 2))

    def relu(self) -> "Value":
        return Value(max(self.data, 0.0), (self, 1.0 if self.data > 0 else 0.0))

    def __neg__(self) -> "Value":
        return self * -1

    def __sub__(self, other: "Value | float") -> "Value":
        return self + -other

    def __truediv__(self, other: "Value | float") -> "Value":
        return self * as_value(other) ** -1

    def __rsub__(self, other: float) -> "Value":
        return -self + other

    def __rtruediv__(self, other: float) -> "Value":
        return self**-1 * other

    __radd__, __rmul__ = __add__, __mul__

    def backward(self) -> None:
        """A value passes its gradient on only once all of its users have added to that."""
        waiting_for = count_uses(self)
        grads: dict[Value, float] = defaultdict(float, {self: 1.0})
        ready = [self]
        while ready:
            value = ready.pop()
            if not value.slopes:
                value.grad += grads[value]
            for source, slope in value.slopes:
                grads[source] += grads[value] * slope
                waiting_for[source] -= 1
                if not waiting_for[source]:
                    ready.append(source)


def as_value(x: Value | float) -> Value:
    return x if isinstance(x, Value) else Value(x)


def count_uses(root: Value) -> Counter[Value]:
    uses: Counter[Value] = Counter()
    unexplored = [root]
    while unexplored:
        for source, _ in unexplored.pop().slopes:
            uses[source] += 1
            if uses[source] == 1:
                unexplored.append(source)
    return uses
