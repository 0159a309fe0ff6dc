"""Gradient descent: learning is many small steps downhill.

A parameter's gradient says which way the loss rises, so each step moves it a little the other way.
The descent is called stochastic when each gradient comes from a few examples, not all of them.

Module 2 trains tensors with this very class. So use nothing of a parameter but its `data` and its
`grad`, do only arithmetic on those, and test a gradient only with `is None`. Use no NumPy.
"""

from collections.abc import Iterable
from typing import Any


class SGD:
    """Stochastic gradient descent. `lr`, the learning rate, may be changed between steps."""

    def __init__(self, parameters: Iterable[Any], lr: float) -> None:
        self.parameters = list(parameters)
        self.lr = lr

    def step(self) -> None:
        """Move each parameter's `data` against its `grad`, by `lr` times that gradient.

        A parameter that played no part in the loss has a `grad` of None, and stays where it is.
        Leave every `grad` as you found it.

        >>> from module1_autodiff.scalar import ScalarParameter
        >>> weight = ScalarParameter(3.0)
        >>> (weight * weight).backward()
        >>> SGD([weight], lr=0.25).step()
        >>> weight.data
        1.5
        """
        raise NotImplementedError("step")

    def zero_grad(self) -> None:
        """Forget every gradient, or the next `backward` would add to it. None means forgotten.

        >>> from module1_autodiff.scalar import ScalarParameter
        >>> weight = ScalarParameter(3.0)
        >>> (weight * weight).backward()
        >>> SGD([weight], lr=0.25).zero_grad()
        >>> weight.grad is None
        True
        """
        raise NotImplementedError("zero_grad")
