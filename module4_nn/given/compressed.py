"""Layers that hold factors of their weights, and the functions that make them from dense ones."""

from module4_nn.cp import CPConv2d, compress_cp
from module4_nn.low_rank import TensorFoldLinear
from module4_nn.tensor_train import TensorTrainLinear, compress_tensor_train
from module4_nn.truncated_svd import compress_svd
from module4_nn.tucker import TuckerConv2d, compress_tucker

__all__ = [
    "CPConv2d", "TensorFoldLinear", "TensorTrainLinear", "TuckerConv2d",
    "compress_cp", "compress_svd", "compress_tensor_train", "compress_tucker",
]  # fmt: skip
