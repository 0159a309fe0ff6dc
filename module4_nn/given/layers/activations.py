"""Activations as layers."""

from module4_nn.given.functional import activations, basic
from module4_nn.given.layers.basic import FunctionLayer

__all__ = [
    "GELU", "LeakyReLU", "LogSoftmax", "ReLU", "SiLU", "Sigmoid", "Softmax", "Softplus", "Tanh",
]  # fmt: skip


class ReLU(FunctionLayer):
    function = staticmethod(activations.relu)


class LeakyReLU(FunctionLayer):
    function = staticmethod(activations.leaky_relu)


class SiLU(FunctionLayer):
    function = staticmethod(activations.silu)


class GELU(FunctionLayer):
    function = staticmethod(activations.gelu)


class Softplus(FunctionLayer):
    function = staticmethod(activations.softplus)


class Sigmoid(FunctionLayer):
    function = staticmethod(activations.sigmoid)


class Tanh(FunctionLayer):
    function = staticmethod(activations.tanh)


class Softmax(FunctionLayer):
    function = staticmethod(basic.softmax)


class LogSoftmax(FunctionLayer):
    function = staticmethod(basic.log_softmax)
