"""The gradient of a write in place, such as `x[1:3] = y` or `x *= w`.

History is made of values, and a write destroys some. So think of it as an operation that takes the
old tensor and the source, and makes a new tensor, which happens to live in the same memory. A view
has no history of its own: what changes is its base, `x.owner`. Use no NumPy.
"""

from typing import Any

from module2_tensors.given import compute
from module2_tensors.given.backend import identity
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Layout
from module2_tensors.pointwise_gradients import sum_to_shape
from module2_tensors.recording import record
from module2_tensors.view_gradients import same_view_of


def split_gradient(grad_out: Tensor, view: Layout, base: Layout) -> tuple[Tensor, Tensor]:
    """Return the gradients of what a base held before a write to a view, and of what was written.

    `grad_out` is the gradient of the whole base afterwards. It may have any strides, and must not
    be changed. `compute.allocate(base, dtype, device)` gives unfilled memory with the strides of
    `base`, and `compute.map(identity, source, out=target)` stores a tensor or a number.

    >>> from module2_tensors.given.creation import tensor
    >>> first_two, base = Layout((2,), (1,)), Layout((3,), (1,))
    >>> before, written = split_gradient(tensor([1.0, 2.0, 3.0]), first_two, base)
    >>> before.tolist(), written.tolist()
    ([0.0, 0.0, 3.0], [1.0, 2.0])
    """
    # SOLUTION
    grad_before = compute.allocate(base, grad_out.dtype, grad_out.storage.device)
    compute.map(identity, grad_out, out=grad_before)
    overwritten = same_view_of(grad_before, view, base)
    grad_written = compute.copy(overwritten)
    compute.map(identity, 0, out=overwritten)
    return grad_before, grad_written


def record_write(x: Tensor, source: Tensor) -> None:
    """Record, under the name "copy_", that `source` has just been stored in `x`.

    `source` may have been broadcast to the shape of `x`. Afterwards every view of the same base,
    even one that was made earlier, must have the gradient that fits its new values.

    >>> from module2_tensors.given.creation import tensor
    >>> x, y = tensor([5.0, 5.0, 7.0]), tensor(5.0, requires_grad=True)
    >>> record_write(x[:2], y)
    >>> x.backward(tensor([1.0, 10.0, 100.0]))
    >>> y.grad.item()
    11.0
    """
    # SOLUTION
    view, base, shape = x.layout, x.owner.layout, source.shape

    def backward(grad_out: Tensor) -> list[Tensor]:
        grad_before, grad_written = split_gradient(grad_out, view, base)
        return [grad_before, sum_to_shape(grad_written, shape)]

    record("copy_", x.owner, [x.owner, source], backward)


def spared(operand: Any, x: Tensor) -> Any:
    """Return what to compute with in place of an operand, if the result is to be stored in `x`.

    For `x *= w`, the gradient of `w` needs the values that `x` is about to lose. So the answer has
    the operand's values and history, in memory that the write cannot reach. Copy only a tensor that
    shares its storage with `x`, by its `clone()`. An operand need not be a tensor.

    >>> from module2_tensors.given.creation import tensor
    >>> x = tensor([1.0, 2.0])
    >>> spared(x[0], x).storage is x.storage, spared(3, x)
    (False, 3)
    """
    # SOLUTION
    if isinstance(operand, Tensor) and operand.storage is x.storage:
        return operand.clone()
    return operand
