"""Good initial weights keep a signal's size steady, but only until training moves them.

So put it right by force, in every layer: subtract the mean, and divide by the standard deviation.
The two famous norms differ only in which numbers are averaged together. Layer norm takes all the
features of one example. Batch norm takes one feature across all the examples, which leaves it with
a problem when there is a single example to judge. Use no NumPy, and no loops.
"""

from module2_tensors.given.tensor import Tensor
from module2_tensors.recording import detach, record

Axes = tuple[int, ...]


def standardise(x: Tensor, axes: Axes, eps: float) -> tuple[Tensor, Tensor, Tensor]:
    """Return `y = (x - mean) / sqrt(variance + eps)`, and the mean and variance over some axes.

    The variance is the mean of `(x - mean)**2`. The shorter `mean(x**2) - mean**2` loses all its
    digits if `x` is far from 0. The mean and variance keep their axes with size 1, and no history.

    As in `softmax`, compute on `detach(x)` and `record` one rule, on a `detach` of `y`, with `y` as
    `saved`. The trap is that moving one element also moves the mean and the variance.

    >>> from module2_tensors.given.creation import tensor
    >>> [part.tolist() for part in standardise(tensor([1.0, 5.0]), (0,), eps=0.0)]
    [[-1.0, 1.0], [3.0], [4.0]]
    """
    # SOLUTION
    mean = detach(x).mean(axes, keepdim=True)
    centred = detach(x) - mean
    variance = (centred * centred).mean(axes, keepdim=True)
    scale = (variance + eps).rsqrt()
    y = centred * scale

    def backward(g: Tensor) -> list[Tensor]:
        return [(g - g.mean(axes, keepdim=True) - y * (g * y).mean(axes, keepdim=True)) * scale]

    return record("standardise", detach(y), [x], backward, saved=[y]), mean, variance


def rescale(y: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    """Let the network learn another size and mean, if it prefers them. This is done for you."""
    y = y if weight is None else y * weight
    return y if bias is None else y + bias


def layer_norm(x: Tensor, count: int, eps: float) -> Tensor:
    """Standardise each example by itself: over the last `count` axes of `x`, together.

    >>> from module2_tensors.given.creation import tensor
    >>> layer_norm(tensor([[1.0, 5.0], [30.0, 10.0]]), 1, eps=0.0).tolist()
    [[-1.0, 1.0], [1.0, -1.0]]
    """
    # SOLUTION
    return standardise(x, tuple(range(-count, 0)), eps)[0]


def batch_norm(
    x: Tensor, running_mean: Tensor, running_var: Tensor, training: bool, momentum: float,
    eps: float,
) -> Tensor:  # fmt: skip
    """Standardise each channel of `x`, whose shape is (examples, channels, any further axes).

    While training, use the batch's own mean and variance over every axis but the channels. Also
    move the two running averages, of shape (channels,), in place: `momentum` of the way towards the
    batch's. They estimate the whole data set, and the variance of n samples is too small by a
    factor of (n - 1) / n, so correct that for `running_var`, and only there. n is at least 2.

    Otherwise, use the running averages as the mean and variance, and change nothing.

    >>> from module2_tensors.given.creation import tensor
    >>> mean, variance = tensor([0.0]), tensor([1.0])
    >>> batch_norm(tensor([[1.0], [5.0]]), mean, variance, True, 0.5, eps=0.0).tolist()
    [[-1.0], [1.0]]
    >>> mean.tolist(), variance.tolist()
    ([1.5], [4.5])
    """
    # SOLUTION
    if not training:
        shape = (-1,) + (1,) * (x.ndim - 2)
        return (x - running_mean.reshape(shape)) * (running_var.reshape(shape) + eps).rsqrt()
    y, mean, variance = standardise(x, (0, *range(2, x.ndim)), eps)
    samples = x.numel() // x.shape[1]
    running_mean.lerp_(mean.flatten(), momentum)
    running_var.lerp_(variance.flatten() * (samples / (samples - 1)), momentum)
    return y
