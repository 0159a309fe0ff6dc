"""A convolution run backwards: each element is spread over a window, and the windows are added."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from module2_tensors.contraction_gradients import contract
from module2_tensors.given import compute, creation
from module2_tensors.given.backend import identity
from module2_tensors.given.precision import autocast_to_half
from module2_tensors.given.tensor import Tensor
from module2_tensors.recording import record
from module4_nn import convolution
from module4_nn.given.checks import Sizes, channels_in_groups, per_axis, require, shaped
from module4_nn.given.dilation import dilated
from module4_nn.given.layers.padding import pad
from module4_nn.given.module import Learner, Parameter
from module4_nn.given.starting import redraw


def _added_up(patches: Tensor, steps: Sequence[int], gaps: Sequence[int]) -> Tensor:
    """Return the tensor of which these are the windows, adding where they overlap."""
    axes = len(steps)
    counts, size = patches.shape[-2 * axes : -axes], patches.shape[-axes:]
    lengths = [(n - 1) * s + (k - 1) * g + 1 for n, s, k, g in zip(counts, steps, size, gaps)]
    out = patches.new_zeros(*patches.shape[: -2 * axes], *lengths)
    compute.map(identity, patches, out=dilated(out, size, steps, gaps), add=True)
    return record("fold", out, [patches], lambda grad_out: [dilated(grad_out, size, steps, gaps)])


@autocast_to_half
def _transpose(
    axes: int, input: Tensor, weight: Tensor, bias: Tensor | None, stride: Sizes, padding: Sizes,
    output_padding: Sizes, groups: int, dilation: Sizes,
) -> Tensor:  # fmt: skip
    name, x = f"conv_transpose{axes}d", input if input.ndim == axes + 2 else input.unsqueeze(0)
    steps, gaps = (
        per_axis(f"{name}: stride", stride, axes),
        per_axis(f"{name}: dilation", dilation, axes),
    )
    borders = per_axis(f"{name}: padding", padding, axes, 0)
    spare = per_axis(f"{name}: output_padding", output_padding, axes, 0)
    fits = x.ndim == weight.ndim == axes + 2 and x.shape[1] == len(weight) and all(x.shape[1:])
    fault = f"{name}: a weight of shape {weight.shape} does not suit {input.shape} and {groups=}"
    require(fits and groups > 0 and len(weight) % groups == 0, fault)
    is_small = all(more < max(step, gap) for more, step, gap in zip(spare, steps, gaps))
    require(is_small, f"{name}: output_padding must be less than the stride or the dilation")
    shaped(name, (weight.shape[1] * groups,), bias=bias)

    where, within = "hw"[:axes], "ij"[:axes]
    x, kernels = x.unflatten(1, (groups, len(weight) // groups)), weight.unflatten(0, (groups, -1))
    patches = contract(x, f"bgc{where}", kernels, f"gco{within}", f"bgo{where}{within}")
    out = _added_up(patches.flatten(1, 2), steps, gaps)
    if any(borders + spare):
        out = pad(out, [end for b, s in zip(borders[::-1], spare[::-1]) for end in (-b, s - b)])
    out = out if bias is None else out + bias.reshape(len(bias), *[1] * axes)
    return out if input.ndim == axes + 2 else out[0]


def conv_transpose1d(
    input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: Sizes = 1,
    padding: Sizes = 0, output_padding: Sizes = 0, groups: int = 1, dilation: Sizes = 1,
) -> Tensor:  # fmt: skip
    """Spread sequences by filters (inputs, outputs, length)."""
    return _transpose(1, input, weight, bias, stride, padding, output_padding, groups, dilation)


def conv_transpose2d(
    input: Tensor, weight: Tensor, bias: Tensor | None = None, stride: Sizes = 1,
    padding: Sizes = 0, output_padding: Sizes = 0, groups: int = 1, dilation: Sizes = 1,
) -> Tensor:  # fmt: skip
    """Spread images by filters (inputs, outputs, height, width)."""
    return _transpose(2, input, weight, bias, stride, padding, output_padding, groups, dilation)


def unfold(
    input: Tensor, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
) -> Tensor:
    """Return the windows of images as columns: (batch, channels * window, windows)."""
    size, gaps, steps = (per_axis("unfold", each, 2) for each in (kernel_size, dilation, stride))
    patches = dilated(
        convolution.padded(input, per_axis("unfold", padding, 2, 0)), size, steps, gaps
    )
    return patches.movedim((-2, -1), (-4, -3)).flatten(-5, -3).flatten(-2).clone()


@dataclass(eq=False, repr=False)
class _Transposed(Learner):
    _axes: ClassVar[int]
    in_channels: int
    out_channels: int
    kernel_size: Sizes
    stride: Sizes = 1
    padding: Sizes = 0
    output_padding: Sizes = 0
    groups: int = 1
    bias: Any = True
    dilation: Sizes = 1

    def _build(self) -> None:
        name, counts = type(self).__name__, (self.in_channels, self.out_channels, self.groups)
        inputs, outputs, groups = channels_in_groups(name, *counts)
        for field in "kernel_size", "stride", "padding", "output_padding", "dilation":
            least = 0 if "padding" in field else 1
            setattr(
                self, field, per_axis(f"{name}: {field}", getattr(self, field), self._axes, least)
            )
        window = per_axis(name, self.kernel_size, self._axes)
        self.weight = Parameter(creation.empty(inputs, outputs // groups, *window))
        self.bias = Parameter(creation.empty(outputs)) if self.bias else None

    def reset_parameters(self) -> None:
        redraw(math.prod(self.weight.shape[1:]), self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        settings = self.stride, self.padding, self.output_padding, self.groups, self.dilation
        return _transpose(self._axes, input, self.weight, self.bias, *settings)


class ConvTranspose1d(_Transposed):
    """Makes sequences longer, by learned filters."""

    _axes = 1


class ConvTranspose2d(_Transposed):
    """Makes images larger, by learned filters."""

    _axes = 2
