"""From scores to probabilities: softmax(x)[i] = e**x[i] / (the sum of e**x[j] over all j).

That formula overflows once a float32 score passes 89. But adding one number to all the scores
changes nothing, so shift them until the largest is 0.

Autodiff could differentiate the steps, but would keep every one of them in memory. Both functions
have a short backward rule that reads only the result. So compute on `detach(x)`, which records
nothing, and `record` the rule yourself, as in module 2. Use no NumPy, but tensor methods:
`x.exp()`, `x.log()`, and along an axis, `x.amax(dim, keepdim=True)` for the largest and
`x.sum(dim, keepdim=True)` for the total. `keepdim` leaves that axis in place, with size 1.
"""

from module2_tensors.given.tensor import Tensor
from module2_tensors.recording import detach, record


def softmax(x: Tensor, dim: int) -> Tensor:
    """Return probabilities that sum to 1 along an axis, which may be negative and is not empty.

    A score of -inf, beside a finite one, gets probability 0. The rule may read only the result.
    List that as `saved`, and record on a `detach` of it, so that the result and its rule do not
    hold each other.

    >>> from module2_tensors.given.creation import tensor
    >>> softmax(tensor([[1000.0, 1000.0], [0.0, -1000.0]]), 1).tolist()
    [[0.5, 0.5], [1.0, 0.0]]
    """
    raise NotImplementedError("softmax")


def log_softmax(x: Tensor, dim: int) -> Tensor:
    """Return the logarithm of `softmax(x, dim)`, which is finite for all finite scores.

    Taking the logarithm afterwards is too late: a small probability has already rounded to 0. Its
    rule, too, may read only the result.

    >>> from module2_tensors.given.creation import tensor
    >>> log_softmax(tensor([0.0, -1000.0]), 0).tolist()
    [0.0, -1000.0]
    """
    raise NotImplementedError("log_softmax")
