"""An edge is an edge wherever it lies in a picture, so use the same few weights everywhere.

A convolution is a small linear layer, applied to every window of its input. It needs no kernel and
no backward rule of its own: the windows are a view, made by `unfold` without copying a number, and
the layer is one `contract`. You have already written the gradients of both.

As in PyTorch, the weights are not flipped. The arguments have been checked. Use no NumPy, and loop
over nothing but axes.
"""

from collections.abc import Sequence

from module2_tensors.contraction_gradients import contract
from module2_tensors.given.creation import full
from module2_tensors.given.tensor import Tensor


def padded(x: Tensor, padding: Sequence[int], value: float = 0.0) -> Tensor:
    """Add a border to both ends of each of the last `len(padding)` axes, so many elements wide.

    Gradients must reach `x`. You have `full(shape, value, dtype=..., device=...)`. If there is no
    border at all, return `x` itself.

    >>> from module2_tensors.given.creation import tensor
    >>> padded(tensor([[1.0], [2.0]]), [1]).tolist()
    [[0.0, 1.0, 0.0], [0.0, 2.0, 0.0]]
    """
    raise NotImplementedError("padded")


def windows(x: Tensor, size: Sequence[int], stride: Sequence[int]) -> Tensor:
    """Return a view of the windows over the last `len(size)` axes, with one `unfold` for each.

    Those axes now say which window, and as many new last axes say where in it: (..., height, width)
    becomes (..., rows, columns, size[0], size[1]). Mind that each `x.unfold(axis, size, step)` adds
    an axis at the end.

    >>> from module2_tensors.given.creation import zeros
    >>> windows(zeros(8, 5, 9), (2, 3), (1, 2)).shape
    (8, 4, 4, 2, 3)
    """
    raise NotImplementedError("windows")


def conv1d(
    x: Tensor, weight: Tensor, bias: Tensor | None, stride: Sequence[int], padding: Sequence[int]
) -> Tensor:
    """Convolve x (batch, channels, length) with weight (outputs, channels, size).

    `stride` and `padding` hold one number each. The result is (batch, outputs, windows). This one
    is done for you: the letters that the result lacks, c and i, are summed over.
    """
    patches = windows(padded(x, padding), weight.shape[2:], stride)
    out = contract(patches, "bcwi", weight, "oci", "bow")
    return out if bias is None else out + bias.unsqueeze(1)


def conv2d(
    x: Tensor, weight: Tensor, bias: Tensor | None, stride: Sequence[int], padding: Sequence[int]
) -> Tensor:
    """Convolve x (batch, channels, height, width) with weight (outputs, channels, rows, columns).

    `stride` and `padding` hold two numbers each, and `bias` one for each output channel. The result
    is (batch, outputs, windows down, windows across).

    >>> from module2_tensors.given.creation import tensor
    >>> picture, edge = tensor([[[[0.0, 0.0, 5.0, 5.0]]]]), tensor([[[[-1.0, 1.0]]]])
    >>> conv2d(picture, edge, None, stride=(1, 1), padding=(0, 0)).tolist()
    [[[[0.0, 5.0, 0.0]]]]
    """
    raise NotImplementedError("conv2d")
