"""Gradients of the operations that take in many elements: sum, maximum and gather.

Each follows the pattern of `clone` below: compute the result, write its backward rule, and
`record` them. Inside a backward rule nothing is recorded, so you may use tensor methods and
operators there (`.expand(shape)`, `==`, `*`, `/`) as well as `compute`. Use no NumPy.
"""

import math

from module0_operators.arithmetic import add, maximum
from module2_tensors.given import compute
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import contiguous
from module2_tensors.recording import detach, record


def clone(x: Tensor) -> Tensor:
    """Copy a tensor. Its gradient passes through unchanged. This one is done for you."""

    def backward(grad_out: Tensor) -> list[Tensor]:
        return [grad_out]

    return record("clone", compute.copy(x), [x], backward)


def sum_over(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    """Sum along some axes, which remain with size 1, as in `compute.reduce(add, 0, x, axes)`.

    Every element gets the gradient of the sum that it went into. That needs no copy.

    >>> from module2_tensors.given.creation import tensor
    >>> x = tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
    >>> sum_over(x, (1,)).backward(tensor([[10.0], [20.0]]))
    >>> x.grad.tolist()
    [[10.0, 10.0], [20.0, 20.0]]
    """
    raise NotImplementedError("sum_over")


def max_over(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    """Take the `maximum` of floats along some axes, none of them empty. They remain with size 1.

    The elements that equal the maximum share its gradient equally, and the others get 0. The rule
    reads `x` and the result, so list both as `saved`. Let it read a `detach` of the result: the
    result holds the rule, and a rule that held the result too would keep both in memory.
    `compute.copy(mask, x.dtype)` turns true and false into 1 and 0.

    >>> from module2_tensors.given.creation import tensor
    >>> x = tensor([-1.0, -3.0, -1.0], requires_grad=True)
    >>> max_over(x, (0,)).backward()
    >>> x.grad.tolist()
    [0.5, 0.0, 0.5]
    """
    raise NotImplementedError("max_over")


def gather_along(x: Tensor, index: Tensor, axis: int) -> Tensor:
    """Look up along an axis, as in `compute.gather(x, index, axis)`. The indices are in range.

    A place may be looked up many times. `compute.scatter_add(out, source, index, axis)` adds into
    `out`, and returns it. For zeros to add into, use
    `compute.full(contiguous(x.shape), 0, x.dtype, x.device)`. The rule reads `index`.

    >>> from module2_tensors.given.creation import tensor
    >>> x = tensor([5.0, 6.0, 7.0], requires_grad=True)
    >>> gather_along(x, tensor([2, 2, 0]), 0).backward(tensor([1.0, 2.0, 4.0]))
    >>> x.grad.tolist()
    [4.0, 0.0, 3.0]
    """
    raise NotImplementedError("gather_along")
