"""Gradients of element-wise operations: module 1's rules, mapped over tensors.

One thing is new. An input that was broadcast has been used many times, and as with a scalar that
is used twice, its gradient is the sum over those uses.

Build on `compute.map` and `compute.reduce`, with no NumPy and no loop over elements.
"""

from collections.abc import Sequence

from module0_operators.arithmetic import add
from module1_autodiff.rules import Rule
from module2_tensors.given import compute
from module2_tensors.given.rule_parts import gradient_operator
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Shape


def sum_to_shape(grad: Tensor, shape: Shape) -> Tensor:
    """Undo broadcasting: sum `grad` along every axis that `shape` lacked, or had stretched from 1.

    `compute.reduce(add, 0, grad, axes)` keeps those axes with size 1, and `.reshape(shape)` can
    drop them. If nothing was broadcast, return `grad` itself.

    >>> from module2_tensors.given.creation import ones
    >>> sum_to_shape(ones(2, 3, 4), (3, 1)).tolist()
    [[8.0], [8.0], [8.0]]
    """
    raise NotImplementedError("sum_to_shape")


def pointwise_gradient(
    rule: Rule, n: int, shape: Shape, grad_out: Tensor, inputs: Sequence[Tensor]
) -> Tensor:
    """Return the gradient of input number `n` of an element-wise operation. It had this `shape`.

    `gradient_operator(rule, n)` is the scalar operator for that one input: it takes `grad_out` and
    then all the inputs. `compute.map` broadcasts its operands for you. An input that the rule never
    reads is not kept, and a 0-D tensor (one number, of shape ()) stands in for it, so trust
    `shape`, not `inputs[n].shape`.

    >>> from module1_autodiff.rules import MUL
    >>> from module2_tensors.given.creation import tensor
    >>> inputs = [tensor(5.0), tensor([1.0, 2.0])]
    >>> pointwise_gradient(MUL, 0, (), tensor([10.0, 100.0]), inputs).tolist()
    210.0
    """
    raise NotImplementedError("pointwise_gradient")
