"""One backward rule for every view: permute, reshape, slice, expand and unfold alike.

A view's elements are elements of its base, the tensor that owns the memory. So give the base's
gradient the same strides as the base. Then the view's own layout, laid over that gradient's
memory, points at exactly the places to which the view's gradient belongs. Use no NumPy.
"""

from module2_tensors.given import compute
from module2_tensors.given.backend import identity
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Layout


def same_view_of(total: Tensor, view: Layout, base: Layout) -> Tensor:
    """Return the part of `total` that corresponds to a view, as `Tensor(total.storage, ...)`.

    `view` and `base` are layouts over one memory. `total` has the shape and strides of `base`, but
    memory of its own, in which it starts at position 0, not at `base.offset`.

    >>> from module2_tensors.given.creation import tensor
    >>> base, every_other = Layout((4,), (1,), 10), Layout((2,), (2,), 11)
    >>> same_view_of(tensor([1.0, 2.0, 3.0, 4.0]), every_other, base).tolist()
    [2.0, 4.0]
    """
    raise NotImplementedError("same_view_of")


def add_view_gradient(total: Tensor, grad: Tensor, view: Layout, base: Layout) -> None:
    """Add `grad`, the gradient of a view, in place into `total`, the gradient of its base so far.

    An element that the view shows several times gets the sum of them all. Use one `compute.map`
    with `identity`, and make no new memory: a recurrent network does this for hundreds of slices.

    >>> from module2_tensors.given.creation import tensor
    >>> total, windows = tensor([0.0, 0.0, 0.0]), Layout((2, 2), (1, 1))
    >>> add_view_gradient(total, tensor([[1.0, 2.0], [4.0, 8.0]]), windows, total.layout)
    >>> total.tolist()
    [1.0, 6.0, 8.0]
    """
    raise NotImplementedError("add_view_gradient")
