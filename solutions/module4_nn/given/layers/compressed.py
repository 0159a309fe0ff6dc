"""Layers that hold factors of their weights, and the functions that make them from dense ones."""

from module4_nn.low_rank import TensorFoldLinear

__all__ = ["TensorFoldLinear"]
