"""A wrong backward rule raises no error: the network just learns badly. So check every new rule.

Central differences give the true slopes, slowly, from the forward computation alone. All tensors
here are float64, since float32 has too few digits to subtract one from another. Use no NumPy.
"""

import math
from collections.abc import Callable, Sequence

from module0_operators.given.dtypes import DType
from module2_tensors.given.randomness import Generator, normal
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import indices
from module2_tensors.recording import no_grad


def numeric_gradient(loss: Callable[[Tensor], Tensor], x: Tensor, step: float = 1e-5) -> Tensor:
    """Return the slope of `loss(x)`, a single number, along each element of `x`, shaped like `x`.

    Move one element at a time, by `step` each way. Call no `backward`, and leave `x` alone: it may
    be a leaf, or be broadcast, so move the elements of `x.detach().clone()` instead. Set one
    element by `tensor[index] = number`; another such clone can hold the slopes.

    >>> from module2_tensors.given.creation import tensor
    >>> x = tensor([1.0, 3.0], dtype=DType.float64)
    >>> numeric_gradient(lambda x: (x * x).sum(), x, step=0.5).tolist()
    [2.0, 6.0]
    """

    raise NotImplementedError("numeric_gradient")


def gradcheck(function: Callable[..., Tensor], inputs: Sequence[Tensor]) -> bool:
    """Return whether `backward` gives the right gradients for `function(*inputs)`, of any shape.

    Check every element of every input against `numeric_gradient`, as `math.isclose` does with
    `rel_tol=1e-4, abs_tol=1e-8`. A `grad` of None means zeros. Work on leaves of your own, so that
    the inputs and their `grad` stay as they are. The result of `function` always has a history.

    The trap: with `.sum()` as the loss, `grad_out` is all ones, and a rule that ignores it or mixes
    up its elements would pass. Weight the result first, by `normal(shape, DType.float64,
    generator=Generator(seed=0))`: a generator of its own leaves the user's random draws alone.

    >>> from module2_tensors.given.creation import tensor
    >>> x = tensor([1.0, 3.0], dtype=DType.float64)
    >>> gradcheck(lambda x: x * x, [x]), gradcheck(lambda x: x * x.detach(), [x])
    (True, False)
    """
    raise NotImplementedError("gradcheck")
