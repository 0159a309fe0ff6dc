"""Which operations are remembered for backpropagation, and where the gradients end up.

As with scalars, a tensor that needs a gradient has an `edge`: the node that made it. But tensors
are large and history keeps them alive, so it must be recorded only when it can be of use.
Use no NumPy.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from module1_autodiff.given.graph import Edge
from module2_tensors.given import compute
from module2_tensors.given.backend import identity
from module2_tensors.given.history import grad_mode, new_node
from module2_tensors.given.tensor import Tensor


def is_recorded(inputs: Sequence[Tensor]) -> bool:
    """Return whether an operation on these needs history.

    It does if `grad_mode.enabled` is true and at least one input has a true `requires_grad`.

    >>> from module2_tensors.given.creation import tensor
    >>> is_recorded([tensor(1.0), tensor(2.0, requires_grad=True)]), is_recorded([tensor(1.0)])
    (True, False)
    """
    raise NotImplementedError("is_recorded")


def record(
    name: str,
    out: Tensor,
    inputs: Sequence[Tensor],
    backward: Callable[[Tensor], Sequence[Tensor | None]],
    saved: Sequence[Tensor] = (),
) -> Tensor:
    """Give `out` its history, if it needs one, and return it.

    It needs one if the operation `is_recorded` and `out.dtype.is_floating_point`: whole numbers
    have no slopes. Its history is an Edge to `new_node(name, inputs, backward, saved)`, kept in
    `out.edge`. `backward` turns the gradient of `out` into one for each input (or None), and
    `saved` lists the tensors that it will read, so that changing one meanwhile is an error.

    >>> from module2_tensors.given.creation import tensor
    >>> x = tensor(3.0, requires_grad=True)
    >>> record("same", tensor(3.0), [x], lambda grad_out: [grad_out]).requires_grad
    True
    """
    raise NotImplementedError("record")


@contextmanager
def no_grad() -> Iterator[None]:
    """Turn `grad_mode.enabled` off inside a `with` block, which runs where this function yields.

    Afterwards put back whatever it was before, since blocks can nest, even if the block raises.

    >>> with no_grad():
    ...     grad_mode.enabled
    False
    """
    raise NotImplementedError("no_grad")


def detach(x: Tensor) -> Tensor:
    """Return a new `Tensor(storage, layout)` on the same memory as `x`, but with no history.

    >>> from module2_tensors.given.creation import tensor
    >>> detach(tensor(3.0, requires_grad=True)).requires_grad
    False
    """
    raise NotImplementedError("detach")


def accumulate(leaf: Tensor, grad: Tensor) -> None:
    """Add a gradient that has reached a leaf to `leaf.grad`, which is None until the first comes.

    The same `grad` may be on its way to other leaves too, so never keep it, or change it: keep a
    `compute.copy`. Add later ones in place, with `compute.map(identity, ..., out=..., add=True)`.

    >>> from module2_tensors.given.creation import tensor
    >>> x = tensor(3.0, requires_grad=True)
    >>> accumulate(x, tensor(1.0)), accumulate(x, tensor(2.0)), x.grad.item()
    (None, None, 3.0)
    """
    raise NotImplementedError("accumulate")
