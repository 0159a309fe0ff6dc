"""Which operations are remembered for backpropagation, and where the gradients end up.

As with scalars, a tensor that needs a gradient has an `edge`: an `Edge` to the node that made it.
But tensors are large and history keeps them alive, so it must be recorded only when it is of use.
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

    History is of use only if a gradient could flow back to something that wants one, and each
    tensor's `requires_grad` says whether it does. Nothing is recorded while the switch
    `grad_mode.enabled` is off.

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

    A result needs none if its operation needs none, or if it has no slopes, as whole numbers do
    not: a dtype knows whether it `is_floating_point`. As with a Scalar, the history is the result's
    `edge`. Make the node with `new_node(name, inputs, backward, saved)`. `backward` turns the
    gradient of `out` into one for each input (or None), and `saved` lists the tensors that it will
    read, so that changing one meanwhile is an error.

    >>> from module2_tensors.given.creation import tensor
    >>> x = tensor(3.0, requires_grad=True)
    >>> record("same", tensor(3.0), [x], lambda grad_out: [grad_out]).requires_grad
    True
    """
    raise NotImplementedError("record")


@contextmanager
def no_grad() -> Iterator[None]:
    """Let nothing be recorded inside a `with` block, which runs where this function yields.

    However the block ends, it must leave no trace on `grad_mode.enabled`. Blocks can nest.

    >>> with no_grad():
    ...     grad_mode.enabled
    False
    """
    raise NotImplementedError("no_grad")


def detach(x: Tensor) -> Tensor:
    """Return a tensor that shares the memory of `x`, but has no history. `x` keeps its own.

    A tensor is made by `Tensor(storage, layout)`, and has attributes of those names.

    >>> from module2_tensors.given.creation import tensor
    >>> detach(tensor(3.0, requires_grad=True)).requires_grad
    False
    """
    raise NotImplementedError("detach")


def accumulate(leaf: Tensor, grad: Tensor) -> None:
    """Add a gradient that has reached a leaf to `leaf.grad`, which is None until the first comes.

    The same `grad` may be on its way to other leaves too, so it must not change, now or when the
    next arrives. Once a leaf has a `grad`, that tensor is updated in place. You have
    `compute.copy(x)`, and `compute.map(operator, *operands, out=None, add=False)`, which can write
    or add into `out`. The operator `identity` returns its input.

    >>> from module2_tensors.given.creation import tensor
    >>> x = tensor(3.0, requires_grad=True)
    >>> accumulate(x, tensor(1.0)), accumulate(x, tensor(2.0)), x.grad.item()
    (None, None, 3.0)
    """
    raise NotImplementedError("accumulate")
