"""Backward rules: the chain rule, one operator at a time.

Suppose that `out = f(a, b)` feeds into some final loss, and that we know `grad_out`: how fast the
loss changes with `out`. The backward rule of `f` says how fast the loss changes with `a` and with
`b`. By the chain rule, each is `grad_out` times the slope of `f` along that input.

That one number is called the gradient of the input, although strictly the gradient is the list of
them all. Every rule returns a tuple with one gradient for each input. These same rules
differentiate tensors in module 2 and are compiled in module 3, so as in module 0: no NumPy, `try`,
`while` or finite differences, and use `divide` wherever a divisor can be 0.
"""

from collections.abc import Callable
from dataclasses import dataclass

from module0_operators import arithmetic, derivatives, stable_functions
from module0_operators.given import primitives
from module0_operators.given.primitives import divide


@dataclass(frozen=True, eq=False)
class Rule:
    """An operator, `forward(*inputs)`, with its rule, `backward(grad_out, *inputs)`.

    `keeps_integers` says that integer inputs give an integer, which tensors will need to know.
    """

    forward: Callable[..., float]
    backward: Callable[..., tuple[float, ...]]
    keeps_integers: bool = False


def add_backward(grad_out: float, a: float, b: float) -> tuple[float, float]:
    """The rule for a + b, whose slope along either input is 1. This one is done for you.

    >>> add_backward(10.0, 2.0, 3.0)
    (10.0, 10.0)
    """
    return grad_out, grad_out


def sub_backward(grad_out: float, a: float, b: float) -> tuple[float, float]:
    """The rule for a - b.

    >>> sub_backward(10.0, 2.0, 3.0)
    (10.0, -10.0)
    """
    raise NotImplementedError("sub_backward")


def mul_backward(grad_out: float, a: float, b: float) -> tuple[float, float]:
    """The rule for a * b.

    >>> mul_backward(10.0, 2.0, 3.0)
    (30.0, 20.0)
    """
    raise NotImplementedError("mul_backward")


def divide_backward(grad_out: float, a: float, b: float) -> tuple[float, float]:
    """The rule for a / b. At b = 0 it gives infinities or NaN, and does not raise.

    >>> divide_backward(10.0, 3.0, 2.0)
    (5.0, -7.5)
    """
    raise NotImplementedError("divide_backward")


def maximum_backward(grad_out: float, a: float, b: float) -> tuple[float, float]:
    """The rule for maximum(a, b). Only the larger input matters; in a tie, each gets half.

    >>> maximum_backward(10.0, 2.0, 3.0), maximum_backward(10.0, 3.0, 3.0)
    ((0.0, 10.0), (5.0, 5.0))
    """
    raise NotImplementedError("maximum_backward")


def relu_backward(grad_out: float, x: float) -> tuple[float]:
    """The rule for relu(x). Where its slope is 0 nothing gets through, not even an infinity.

    >>> relu_backward(10.0, 3.0), relu_backward(float("inf"), -3.0)
    ((10.0,), (0.0,))
    """
    raise NotImplementedError("relu_backward")


def chain(slope: Callable[[float], float]) -> Callable[[float, float], tuple[float]]:
    """Return the backward rule of the one-input operator that has this derivative.

    The rule takes `grad_out` and `x`, and like the others it returns a tuple: here, of one item.

    >>> log_backward = chain(derivatives.log_slope)
    >>> log_backward(10.0, 4.0)
    (2.5,)
    """

    def backward(grad_out: float, x: float) -> tuple[float]:
        raise NotImplementedError("backward")

    return backward


ADD = Rule(arithmetic.add, add_backward, keeps_integers=True)
SUB = Rule(arithmetic.sub, sub_backward, keeps_integers=True)
MUL = Rule(arithmetic.mul, mul_backward, keeps_integers=True)
DIVIDE = Rule(divide, divide_backward)
MAXIMUM = Rule(arithmetic.maximum, maximum_backward, keeps_integers=True)
EXP = Rule(primitives.exp, chain(derivatives.exp_slope))
LOG = Rule(primitives.log, chain(derivatives.log_slope))
SQRT = Rule(primitives.sqrt, chain(derivatives.sqrt_slope))
TANH = Rule(primitives.tanh, chain(derivatives.tanh_slope))
RELU = Rule(arithmetic.relu, relu_backward, keeps_integers=True)
SIGMOID = Rule(stable_functions.sigmoid, chain(derivatives.sigmoid_slope))
SOFTPLUS = Rule(stable_functions.softplus, chain(derivatives.softplus_slope))
