"""The gradient of a matrix product, and of every other product that sums over shared axes.

Name each axis with a letter. A matrix product takes "ik" and "kj" to "ij": multiply, and sum over
the letter that the result lacks. A batch of them takes "bik" and "bkj" to "bij". Module 4's
convolution is one more. All have the same backward rule, and it is again such a product.
"""

from module2_tensors.given import compute
from module2_tensors.given.tensor import Tensor
from module2_tensors.recording import record


def contract(left: Tensor, left_axes: str, right: Tensor, right_axes: str, out_axes: str) -> Tensor:
    """Return what `compute.contract` does for these arguments, with its gradient recorded.

    Every letter is in at least two of the three names. A gradient must be stored in the same order
    as its operand, which `compute.contract` sees to if it is given that operand as `like`.

    Products are dear, so give None for an operand whose `requires_grad` is false. List as `saved`
    only the operands whose values will be read. Use no NumPy.

    >>> from module2_tensors.given.creation import tensor
    >>> matrix = tensor([[1.0, 2.0], [3.0, 4.0]])
    >>> vector = tensor([1.0, 1.0], requires_grad=True)
    >>> contract(matrix, "ik", vector, "k", "i").backward(tensor([1.0, 10.0]))
    >>> vector.grad.tolist()
    [31.0, 42.0]
    """
    # SOLUTION
    needs_left, needs_right = left.requires_grad, right.requires_grad

    def backward(grad_out: Tensor) -> list[Tensor | None]:
        grad_left = grad_right = None
        if needs_left:
            grad_left = compute.contract(grad_out, out_axes, right, right_axes, left_axes, left)
        if needs_right:
            grad_right = compute.contract(left, left_axes, grad_out, out_axes, right_axes, right)
        return [grad_left, grad_right]

    out = compute.contract(left, left_axes, right, right_axes, out_axes)
    saved = [x for x, is_read in ((left, needs_right), (right, needs_left)) if is_read]
    return record("matmul", out, [left, right], backward, saved)
