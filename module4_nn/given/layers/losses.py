"""Losses as layers."""

from module4_nn.given.functional import losses
from module4_nn.given.layers.basic import FunctionLayer

__all__ = [
    "BCELoss", "BCEWithLogitsLoss", "CrossEntropyLoss", "HingeLoss", "L1Loss",
    "MSELoss", "NLLLoss", "SmoothL1Loss",
]  # fmt: skip


class _Loss(FunctionLayer):
    inputs = 2


class CrossEntropyLoss(_Loss):
    function = staticmethod(losses.cross_entropy)


class NLLLoss(_Loss):
    function = staticmethod(losses.nll_loss)


class BCELoss(_Loss):
    function = staticmethod(losses.binary_cross_entropy)


class BCEWithLogitsLoss(_Loss):
    function = staticmethod(losses.binary_cross_entropy_with_logits)


class MSELoss(_Loss):
    function = staticmethod(losses.mse_loss)


class HingeLoss(_Loss):
    function = staticmethod(losses.hinge_loss)


class L1Loss(_Loss):
    function = staticmethod(losses.l1_loss)


class SmoothL1Loss(_Loss):
    function = staticmethod(losses.smooth_l1_loss)
