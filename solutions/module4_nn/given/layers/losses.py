"""Losses with PyTorch's arguments: reductions, weights, ignored targets and smoothed labels."""

import warnings
from collections.abc import Callable

import module4_nn.cross_entropy
from module0_operators.arithmetic import maximum
from module0_operators.given import primitives
from module1_autodiff.rules import Rule
from module2_tensors.given import compute, errors, logic
from module2_tensors.given.indices import demand, in_range
from module2_tensors.given.pointwise import pointwise
from module2_tensors.given.precision import autocast_to_float32, in_float32
from module2_tensors.given.tensor import Tensor
from module4_nn import losses
from module4_nn.given import checks
from module4_nn.given.layers.activations import log_softmax, softplus
from module4_nn.given.module import Layer

Weight = Tensor | None


def _smooth_l1(error: float, beta: float) -> float:
    return 0.5 * error * error / beta if abs(error) < beta else abs(error) - 0.5 * beta


def _smooth_l1_backward(grad_out: float, error: float, beta: float) -> tuple[float, float]:
    sign = 1.0 if error > 0 else -1.0 if error < 0 else 0.0
    return grad_out * (sign if abs(error) >= beta or beta == 0 else error / beta), 0.0


def _log_loss(p: float, target: float) -> float:
    yes, no = maximum(primitives.log(p), -100.0), maximum(primitives.log1p(-p), -100.0)
    return -target * yes - (1.0 - target) * no


def _log_loss_backward(grad_out: float, p: float, target: float) -> tuple[float, float]:
    along_p = primitives.divide(p - target, maximum(p * (1.0 - p), 1e-12))
    return grad_out * along_p, grad_out * (primitives.log1p(-p) - primitives.log(p))


def _surprise_backward(grad_out: float, log_p: float, label: int, target: int) -> tuple[float, ...]:
    return module4_nn.cross_entropy.surprise(grad_out, label, target), 0.0, 0.0


def _differs(target: int, ignored: int) -> float:
    return 0.0 if target == ignored else 1.0


def _or_zero(target: int, ignored: int) -> int:
    return 0 if target == ignored else target


SMOOTH_L1, LOG_LOSS = Rule(_smooth_l1, _smooth_l1_backward), Rule(_log_loss, _log_loss_backward)
SURPRISE = Rule(module4_nn.cross_entropy.surprise, _surprise_backward)


def _weighted(x: Tensor, weight: Weight) -> Tensor:
    return x if weight is None else x * weight


def _reduce(each: Tensor, reduction: str, shares: Weight = None) -> Tensor:
    """Combine losses. Their mean is over their number, or else over the sum of their `shares`."""
    checks.among("reduction", reduction, ["none", "sum", "mean"])
    if reduction == "mean":
        return each.mean() if shares is None else each.sum() / shares.sum()
    return each.sum() if reduction == "sum" else each


def _classes_last(name: str, x: Tensor, weight: Weight) -> Tensor:
    if not x.ndim or not x.dtype.is_floating_point:
        raise errors.DTypeError(f"{name}: expected floats for each class, not {x.dtype} {x.shape}")
    x = x.permute(0, *range(2, x.ndim), 1) if x.ndim > 2 else x
    checks.shaped(f"{name} for {x.shape[-1]} classes", x.shape[-1:], weight=weight)
    return x


def _class_loss(
    name: str, loss: Callable[[Tensor, Tensor], Tensor], input: Tensor, target: Tensor,
    weight: Weight, ignore_index: int, reduction: str, smoothing: float = 0.0,
) -> Tensor:  # fmt: skip
    """Weigh, smooth and reduce a `loss` of scores (examples, classes) and targets (examples,)."""
    scores = _classes_last(name, input, weight)
    checks.shaped(name, scores.shape[:-1], target=target)
    checks.require(target.dtype == "int64", f"{name}: the target must be int64, not {target.dtype}")
    rows, flat = scores.reshape(target.numel(), scores.shape[-1]), target.flatten()
    counts = compute.map(_differs, flat, ignore_index, dtype=rows.dtype)
    flat = compute.map(_or_zero, flat, ignore_index)
    weights = None if weight is None else weight.gather(0, flat)
    each = _weighted(loss(rows, flat), weights)
    if smoothing:
        each = each * (1 - smoothing) - _weighted(log_softmax(rows, 1), weight).mean(1) * smoothing
    each = pointwise(logic.WHERE, counts, each, 0)  # Not a product: an ignored loss may be inf.
    return _reduce(each.reshape(target.shape), reduction, _weighted(counts, weights))


@autocast_to_float32
@in_float32
def cross_entropy(
    input: Tensor, target: Tensor, weight: Weight = None, *, ignore_index: int = -100,
    reduction: str = "mean", label_smoothing: float = 0.0,
) -> Tensor:  # fmt: skip
    """The target is the number of each right class, or else probabilities in the input's shape."""
    name, loss, smoothing = "cross_entropy", module4_nn.cross_entropy.cross_entropy, label_smoothing
    checks.within(f"{name}: label_smoothing", smoothing, 0, 1)
    if target.shape != input.shape or not target.dtype.is_floating_point:
        return _class_loss(name, loss, input, target, weight, ignore_index, reduction, smoothing)
    checks.require(ignore_index < 0, f"{name}: ignore_index needs targets that are class numbers")
    log_p = log_softmax(_classes_last(name, input, weight), -1)
    wanted = _classes_last(name, target, weight) * (1 - smoothing) + smoothing / log_p.shape[-1]
    return _reduce(-(log_p * _weighted(wanted, weight)).sum(-1), reduction)


def _surprises(log_p: Tensor, target: Tensor) -> Tensor:
    labels = compute.counting(log_p.shape[1:], log_p.device)
    column = in_range("nll_loss", target, len(labels)).unsqueeze(1)
    return pointwise(SURPRISE, log_p, labels, column).sum(1)


@autocast_to_float32
@in_float32
def nll_loss(
    input: Tensor, target: Tensor, weight: Weight = None, *, ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:  # fmt: skip
    """Return the loss for classifying, from the logarithms of probabilities."""
    return _class_loss("nll_loss", _surprises, input, target, weight, ignore_index, reduction)


@autocast_to_float32
@in_float32
def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Weight = None, *, reduction: str = "mean"
) -> Tensor:
    """Return the loss for yes or no, from probabilities."""
    checks.shaped("binary_cross_entropy", target.shape, input=input)
    advice = "the input must be from 0 to 1; for logits, use binary_cross_entropy_with_logits"
    demand((input >= 0) & (input <= 1), errors.DomainError, f"binary_cross_entropy: {advice}")
    fault = "binary_cross_entropy: the target must be from 0 to 1"
    demand((target >= 0) & (target <= 1), errors.DomainError, fault)
    return _reduce(_weighted(pointwise(LOG_LOSS, input, target), weight), reduction)


@autocast_to_float32
@in_float32
def binary_cross_entropy_with_logits(
    input: Tensor, target: Tensor, weight: Weight = None, *, reduction: str = "mean",
    pos_weight: Weight = None,
) -> Tensor:  # fmt: skip
    """Return the loss for yes or no, from logits."""
    checks.shaped("binary_cross_entropy_with_logits", target.shape, input=input)
    each = losses.binary_cross_entropy_with_logits(input, target)
    if pos_weight is not None:
        each = each + (pos_weight - 1) * target * softplus(-input)
    return _reduce(_weighted(each, weight), reduction)


@autocast_to_float32
@in_float32
def hinge_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """`relu(1 - target * input)`, for targets of 1 and -1. PyTorch has no such function."""
    checks.shaped("hinge_loss", target.shape, input=input)
    return _reduce(losses.hinge(input, target), reduction)


def _warn_of_broadcasting(name: str, input: Tensor, target: Tensor) -> None:
    """Report the usual slip of (n, 1) against (n,), which PyTorch allows in a regression."""
    if input.shape != target.shape:
        message = f"{name}: an input of {input.shape} and a target of {target.shape} will broadcast"
        warnings.warn(f"{message}; reshape one of them", stacklevel=4)


@autocast_to_float32
@in_float32
def mse_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """Return the squared errors, or their mean or sum."""
    _warn_of_broadcasting("mse_loss", input, target)
    return _reduce(losses.squared_error(input, target), reduction)


@autocast_to_float32
@in_float32
def smooth_l1_loss(
    input: Tensor, target: Tensor, *, reduction: str = "mean", beta: float = 1.0
) -> Tensor:
    """Return a loss that is squared for errors below `beta`, and absolute above."""
    checks.within("smooth_l1_loss: beta", beta, 0)
    _warn_of_broadcasting("smooth_l1_loss" if beta else "l1_loss", input, target)
    return _reduce(pointwise(SMOOTH_L1, input - target, beta), reduction)


def l1_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """Return the absolute errors, or their mean or sum."""
    return smooth_l1_loss(input, target, reduction=reduction, beta=0.0)


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """Without `num_classes` this has to read the tensor's values."""
    classes = tensor.amax().item() + 1 if num_classes == -1 else num_classes
    column = in_range("one_hot", tensor, classes).unsqueeze(-1)
    return (column == compute.counting((classes,), tensor.device)).long()


class CrossEntropyLoss(Layer, function=cross_entropy):
    """For classifying, from logits."""


class NLLLoss(Layer, function=nll_loss):
    """For classifying, from the logarithms of probabilities."""


class BCELoss(Layer, function=binary_cross_entropy):
    """For yes or no, from probabilities."""


class BCEWithLogitsLoss(Layer, function=binary_cross_entropy_with_logits):
    """For yes or no, from logits, which is the more accurate way."""


class HingeLoss(Layer, function=hinge_loss):
    """For yes or no, by a margin."""


class MSELoss(Layer, function=mse_loss):
    """For predicting a mean."""


class L1Loss(Layer, function=l1_loss):
    """For predicting a median."""


class SmoothL1Loss(Layer, function=smooth_l1_loss):
    """Like `MSELoss` for errors below `beta`, and like `L1Loss` for outliers."""
