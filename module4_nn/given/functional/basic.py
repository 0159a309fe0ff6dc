"""Linear maps, softmax and dropout, with PyTorch's arguments."""

from module0_operators.given.dtypes import DType
from module2_tensors.given.errors import DTypeError, ShapeError
from module2_tensors.given.indices import one_axis
from module2_tensors.given.tensor import Tensor
from module4_nn import dropout as dropping
from module4_nn import linear as linear_maps
from module4_nn import softmax as probabilities

__all__ = ["dropout", "dropout2d", "linear", "log_softmax", "softmax"]


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if not input.ndim or input.shape[-1:] != weight.shape[-1:]:
        raise ShapeError(
            f"linear: a weight of shape {weight.shape} needs inputs whose last axis has size "
            f"{weight.shape[-1]}, but the input has shape {input.shape}"
        )
    return linear_maps.linear(input, weight, bias)


def _scores(operation: str, x: Tensor, dim: int | None, dtype: DType | None) -> tuple[Tensor, int]:
    x = x.to(dtype or x.dtype)
    if not x.dtype.is_floating_point:
        raise DTypeError(f"{operation}: the tensor is {x.dtype}; convert it with .float()")
    usual = 0 if x.ndim in (0, 1, 3) else 1
    return x, one_axis(operation, usual if dim is None else dim, x.ndim)


def softmax(input: Tensor, dim: int | None = None, dtype: DType | None = None) -> Tensor:
    x, axis = _scores("softmax", input, dim, dtype)
    return probabilities.softmax(x, axis) if x.layout.size else x.clone()


def log_softmax(input: Tensor, dim: int | None = None, dtype: DType | None = None) -> Tensor:
    x, axis = _scores("log_softmax", input, dim, dtype)
    return probabilities.log_softmax(x, axis) if x.layout.size else x.clone()


def check_probability(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"dropout: the probability must be from 0 to 1, not {p}")
    return p


def overwrite_if(inplace: bool, x: Tensor, result: Tensor) -> Tensor:
    return x.copy_(result) if inplace and result is not x else result


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    return overwrite_if(inplace, input, dropping.dropout(input, check_probability(p), training))


def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Drop whole channels. The first two axes are the batch and the channels."""
    if check_probability(p) == 0 or not training:
        return input
    shape = input.shape[:2] + (1,) * (input.ndim - 2)
    return overwrite_if(
        inplace, input, input * dropping.random_mask(shape, p, input.dtype, input.device)
    )
