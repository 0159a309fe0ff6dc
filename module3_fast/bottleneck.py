"""Do not guess where the time goes. Measure it, remove the worst, and measure again.

`slow_distances` is right, and reads well. Put a call of it in a script, with a few thousand points,
and run `python drill.py profile SCRIPT`. Its kernels are about as fast as kernels can be: the cure
is to ask them for less.
"""

from module2_tensors.given.tensor import Tensor


def slow_distances(points: Tensor, centres: Tensor, down: Tensor, up: Tensor) -> Tensor:
    """Return the squared distance from each point, once it is mapped, to each centre.

    The shapes are (n, d), (k, d), (d, r) and (r, d), where r is much less than d.
    """
    mapping = down @ up
    mapped = points @ mapping
    gaps = mapped[:, None] - centres
    squares = gaps * gaps
    return squares.sum(-1)


def distances(points: Tensor, centres: Tensor, down: Tensor, up: Tensor) -> Tensor:
    """Return what `slow_distances` does, with tensor operations and no loop.

    Maps and reductions may visit each of n * d, k * d and n * k elements a few times. Products may
    do 2 * n * d * (r + k) multiply-adds.

    The trap is rounding. No result may be negative, and they must stay accurate when the mapped
    points and the centres lie close to each other, a thousand times as far from the origin.

    >>> from module2_tensors.given.creation import tensor
    >>> down, up = tensor([[1.0], [0.0]]), tensor([[1.0, 1.0]])
    >>> distances(tensor([[2.0, 9.0]]), tensor([[2.0, 2.0], [5.0, 6.0]]), down, up).tolist()
    [[0.0, 25.0]]
    """
    raise NotImplementedError("distances")
