"""Losses with PyTorch's arguments: reductions, weights, ignored targets and smoothed labels."""

import warnings

from module0_operators.arithmetic import maximum
from module0_operators.given.dtypes import DType
from module0_operators.given.primitives import divide, log, log1p
from module1_autodiff.rules import Rule
from module2_tensors.given import compute
from module2_tensors.given.errors import DTypeError, ShapeError
from module2_tensors.given.indices import demand, in_range
from module2_tensors.given.pointwise import pointwise
from module2_tensors.given.tensor import Tensor
from module4_nn import cross_entropy as classifying
from module4_nn import losses
from module4_nn.given.functional.activations import softplus
from module4_nn.given.functional.basic import log_softmax

__all__ = [
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "hinge_loss",
    "l1_loss", "mse_loss", "nll_loss", "one_hot", "smooth_l1_loss",
]  # fmt: skip


def _smooth_l1(error: float, beta: float) -> float:
    return 0.5 * error * error / beta if abs(error) < beta else abs(error) - 0.5 * beta


def _smooth_l1_backward(grad_out: float, error: float, beta: float) -> tuple[float, float]:
    sign = 1.0 if error > 0 else -1.0 if error < 0 else 0.0
    return grad_out * (error / beta if abs(error) < beta else sign), 0.0


def _log_loss(p: float, target: float) -> float:
    return -target * maximum(log(p), -100.0) - (1.0 - target) * maximum(log1p(-p), -100.0)


def _log_loss_backward(grad_out: float, p: float, target: float) -> tuple[float, float]:
    return grad_out * divide(p - target, maximum(p * (1.0 - p), 1e-12)), grad_out * (
        log1p(-p) - log(p)
    )


def _surprise_backward(grad_out: float, log_p: float, label: int, target: int) -> tuple[float, ...]:
    return classifying.surprise(grad_out, label, target), 0.0, 0.0


def _weighted(loss: float, weight: float) -> float:
    return 0.0 if weight == 0 else loss * weight  # An ignored example may have an infinite loss.


def _weighted_backward(grad_out: float, loss: float, weight: float) -> tuple[float, float]:
    return _weighted(grad_out, weight), grad_out * loss


def _is_counted(target: int, ignored: int) -> float:
    return 0.0 if target == ignored else 1.0


def _or_zero(target: int, ignored: int) -> int:
    return 0 if target == ignored else target


SMOOTH_L1 = Rule(_smooth_l1, _smooth_l1_backward)
LOG_LOSS = Rule(_log_loss, _log_loss_backward)
SURPRISE = Rule(classifying.surprise, _surprise_backward)
WEIGHTED = Rule(_weighted, _weighted_backward)


def _reduce(each: Tensor, reduction: str, weights: Tensor | None = None) -> Tensor:
    if reduction not in ("none", "sum", "mean"):
        raise ValueError(f"reduction must be 'none', 'sum' or 'mean', not {reduction!r}")
    if reduction == "mean":
        return each.mean() if weights is None else each.sum() / weights.sum()
    return each.sum() if reduction == "sum" else each


def _alike(operation: str, input: Tensor, target: Tensor, broadcasts: bool = False) -> Tensor:
    """Return the target, after the usual slip of (n, 1) against (n,) has been reported."""
    if input.shape != target.shape:
        message = f"{operation}: the input has shape {input.shape}, but the target {target.shape}"
        if not broadcasts:
            raise ShapeError(message)
        warnings.warn(f"{message}, so they broadcast; reshape one of them", stacklevel=3)
    return target


def _class_loss(
    name: str, scores: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int,
    reduction: str, smoothing: float = 0.0,
) -> Tensor:  # fmt: skip
    """Compute `cross_entropy` or `nll_loss`, from scores whose last axis is the classes."""
    classes = scores.shape[-1]
    if target.shape != scores.shape[:-1] or target.dtype is not DType.int64:
        found = f"{target.dtype} of shape {target.shape}"
        raise ShapeError(
            f"{name}: the target must be int64 of shape {scores.shape[:-1]}, not {found}"
        )
    rows, flat = scores.reshape(target.layout.size, classes), target.flatten()
    weights = counted = compute.map(_is_counted, flat, ignore_index, dtype=scores.dtype)
    flat = compute.map(_or_zero, flat, ignore_index)
    if name == "cross_entropy":
        each = classifying.cross_entropy(rows, flat)
    else:
        labels, column = compute.counting((classes,), rows.device), in_range(name, flat, classes)
        each = pointwise(SURPRISE, rows, labels, column.unsqueeze(1)).sum(1)
    if weight is not None:
        weights = counted * weight.gather(0, flat)
    each = pointwise(WEIGHTED, each, weights)
    if smoothing:
        log_p = log_softmax(rows, 1)
        spread = pointwise(WEIGHTED, (log_p if weight is None else log_p * weight).mean(1), counted)
        each = each * (1 - smoothing) - spread * smoothing
    return _reduce(each.reshape(target.shape), reduction, weights)


def _classes_last(name: str, x: Tensor, weight: Tensor | None) -> Tensor:
    if not x.ndim or not x.dtype.is_floating_point:
        raise DTypeError(
            f"{name}: expected floats with an axis of classes, not {x.dtype} {x.shape}"
        )
    x = x.permute(0, *range(2, x.ndim), 1) if x.ndim > 2 else x
    if weight is not None and weight.shape != x.shape[-1:]:
        raise ShapeError(f"{name}: {x.shape[-1]} classes need as many weights, not {weight.shape}")
    return x


def cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, *, ignore_index: int = -100,
    reduction: str = "mean", label_smoothing: float = 0.0,
) -> Tensor:  # fmt: skip
    """The target is the number of each right class, or else probabilities in the input's shape."""
    name, smoothing = "cross_entropy", label_smoothing
    if not 0 <= smoothing <= 1:
        raise ShapeError(f"{name}: label_smoothing must be from 0 to 1, not {smoothing}")
    logits = _classes_last(name, input, weight)
    if target.shape != input.shape or not target.dtype.is_floating_point:
        return _class_loss(name, logits, target, weight, ignore_index, reduction, smoothing)
    if ignore_index >= 0:
        raise ShapeError(f"{name}: ignore_index needs targets that are class numbers")
    wanted = _classes_last(name, target, None) * (1 - smoothing) + smoothing / logits.shape[-1]
    wanted = wanted if weight is None else wanted * weight
    return _reduce(-(log_softmax(logits, -1) * wanted).sum(-1), reduction)


def nll_loss(
    input: Tensor, target: Tensor, weight: Tensor | None = None, *, ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:  # fmt: skip
    log_p = _classes_last("nll_loss", input, weight)
    return _class_loss("nll_loss", log_p, target, weight, ignore_index, reduction)


def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, *, reduction: str = "mean"
) -> Tensor:
    advice = "the input must be from 0 to 1; for logits, use binary_cross_entropy_with_logits"
    demand((input >= 0) & (input <= 1), ShapeError, f"binary_cross_entropy: {advice}")
    each = pointwise(LOG_LOSS, input, _alike("binary_cross_entropy", input, target))
    return _reduce(each if weight is None else each * weight, reduction)


def binary_cross_entropy_with_logits(
    input: Tensor, target: Tensor, weight: Tensor | None = None, *, reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:  # fmt: skip
    _alike("binary_cross_entropy_with_logits", input, target)
    each = losses.binary_cross_entropy_with_logits(input, target)
    if pos_weight is not None:
        each = each + (pos_weight - 1) * target * softplus(-input)
    return _reduce(each if weight is None else each * weight, reduction)


def mse_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    return _reduce(losses.squared_error(input, _alike("mse_loss", input, target, True)), reduction)


def hinge_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """`relu(1 - target * input)`, for targets of 1 and -1. PyTorch has no such function."""
    return _reduce(losses.hinge(input, _alike("hinge_loss", input, target)), reduction)


def smooth_l1_loss(
    input: Tensor, target: Tensor, *, reduction: str = "mean", beta: float = 1.0
) -> Tensor:
    if beta < 0:
        raise ShapeError(f"smooth_l1_loss: beta must be 0 or more, not {beta}")
    error = input - _alike("smooth_l1_loss" if beta else "l1_loss", input, target, True)
    return _reduce(pointwise(SMOOTH_L1, error, beta), reduction)


def l1_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    return smooth_l1_loss(input, target, reduction=reduction, beta=0.0)


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """Without `num_classes` this has to read the tensor, which `jit` does not allow."""
    classes = tensor.amax().item() + 1 if num_classes == -1 else num_classes
    labels = compute.counting((classes,), tensor.device)
    return (in_range("one_hot", tensor, classes).unsqueeze(-1) == labels).to(DType.int64)
