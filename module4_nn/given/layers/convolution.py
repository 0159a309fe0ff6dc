"""Convolution and pooling as layers."""

import math
from typing import Any

from module0_operators.given.dtypes import DType
from module2_tensors.given.tensor import Tensor
from module4_nn.given.functional import convolution
from module4_nn.given.functional.convolution import Sizes, per_axis
from module4_nn.given.layers.basic import FunctionLayer
from module4_nn.given.module import Module, Parameter
from module4_nn.initialisation import fan_in_uniform

__all__ = [
    "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AvgPool1d", "AvgPool2d", "Conv1d", "Conv2d",
    "MaxPool1d", "MaxPool2d",
]  # fmt: skip


class _Convolution(Module):
    axes: int

    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: Sizes, stride: Sizes = 1,
        padding: Sizes | str = 0, dilation: Sizes = 1, groups: int = 1, bias: bool = True,
        *, device: Any = None, dtype: DType | None = None,
    ) -> None:  # fmt: skip
        super().__init__()
        name, axes = type(self).__name__, self.axes
        if (
            min(in_channels, out_channels, groups) < 1
            or math.gcd(in_channels, out_channels) % groups
        ):
            channels = f"{in_channels} and {out_channels} channels"
            raise ValueError(f"{name}: {channels} must be positive multiples of groups={groups}")
        self.in_channels, self.out_channels = in_channels, out_channels
        self.kernel_size = per_axis(name, "kernel_size", kernel_size, axes)
        self.stride = per_axis(name, "stride", stride, axes)
        named = isinstance(padding, str)
        self.padding = padding if named else per_axis(name, "padding", padding, axes, 0)  # type: ignore[arg-type]
        self.dilation, self.groups = per_axis(name, "dilation", dilation, axes), groups
        window = (in_channels // groups, *self.kernel_size)
        self.weight = Parameter(fan_in_uniform((out_channels, *window), math.prod(window)))
        self.bias = Parameter(fan_in_uniform((out_channels,), math.prod(window))) if bias else None
        self.to(device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        convolve = convolution.conv1d if self.axes == 1 else convolution.conv2d
        settings = self.stride, self.padding, self.dilation, self.groups
        return convolve(input, self.weight, self.bias, *settings)


class Conv1d(_Convolution):
    axes = 1


class Conv2d(_Convolution):
    axes = 2


class MaxPool1d(FunctionLayer):
    function = staticmethod(convolution.max_pool1d)


class AvgPool1d(FunctionLayer):
    function = staticmethod(convolution.avg_pool1d)


class AdaptiveAvgPool1d(FunctionLayer):
    function = staticmethod(convolution.adaptive_avg_pool1d)


class MaxPool2d(FunctionLayer):
    function = staticmethod(convolution.max_pool2d)


class AvgPool2d(FunctionLayer):
    function = staticmethod(convolution.avg_pool2d)


class AdaptiveAvgPool2d(FunctionLayer):
    function = staticmethod(convolution.adaptive_avg_pool2d)
