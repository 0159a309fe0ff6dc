"""Training keeps every layer's values until the backward pass. It could work them out again.

A *checkpointed* function keeps only its inputs. When its gradient is wanted it runs once more, and
that history is used at once. So one more forward pass buys most of the memory back. Use no NumPy.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from module2_tensors.given.autograd import enable_grad, grad, leaves_behind
from module2_tensors.given.randomness import default_generator
from module2_tensors.given.tensor import Tensor
from module2_tensors.recording import record


@contextmanager
def rewound(bookmark: dict[str, int]) -> Iterator[None]:
    """Inside a `with` block, draw again the random numbers that followed a bookmark.

    However the block ends, the draws after it are those that would have come without it.
    `default_generator` has `bookmark()` and `go_to(bookmark)`.
    """
    raise NotImplementedError("rewound")


def checkpoint(function: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    """Return `function(*inputs)`, with the same gradients, but keep nothing made on the way.

    It may use weights, which `leaves_behind(result)` finds. Record those as inputs too, and return
    their gradients from your rule: `grad(result, tensors, grad_out, allow_unused=True)` changes no
    `grad`. Anything else with a history is among the `inputs`, though not all of those need one.

    A rule runs with history switched off, and `enable_grad()` switches it on. The second run must
    be the first again, dropout and all, and it must be an error if what it reads has been changed.

    >>> from module2_tensors.given.creation import tensor
    >>> x = tensor(3.0, requires_grad=True)
    >>> checkpoint(lambda y: y * y * y, x).backward()
    >>> x.grad.item()
    27.0
    """
    raise NotImplementedError("checkpoint")
