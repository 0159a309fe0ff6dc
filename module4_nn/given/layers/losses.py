"""Losses with PyTorch's arguments: reductions, weights, ignored targets and smoothed labels."""

import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import module4_nn.cross_entropy
from module0_operators.arithmetic import maximum
from module0_operators.given import primitives
from module1_autodiff.rules import Rule
from module2_tensors.given import compute, errors, logic
from module2_tensors.given.indices import demand, in_range
from module2_tensors.given.pointwise import pointwise
from module2_tensors.given.precision import Function, autocast_to_float32, in_float32
from module2_tensors.given.tensor import Tensor
from module4_nn import losses
from module4_nn.given import checks, plainly
from module4_nn.given.layers.activations import log_softmax, softplus
from module4_nn.given.layers.distances import pairwise_distance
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


def _with_old_names(loss: Function) -> Function:
    """Let a loss take `size_average` and `reduce`, which older programs give for `reduction`."""

    @wraps(loss)
    def renaming(*args: Any, **options: Any) -> Any:
        return loss(*args, **_renamed(options))

    return cast(Function, renaming)


def _renamed(options: dict[str, Any]) -> dict[str, Any]:
    averages, reduces = options.pop("size_average", None), options.pop("reduce", None)
    if averages is not None or reduces is not None:
        options["reduction"] = (
            "none" if reduces is False else "sum" if averages is False else "mean"
        )
    return options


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


def _cross_entropies(logits: Tensor, target: Tensor) -> Tensor:
    each = module4_nn.cross_entropy.cross_entropy(logits, target)
    return plainly.cross_entropy(each, logits, target)


@_with_old_names
@autocast_to_float32
@in_float32
def cross_entropy(
    input: Tensor, target: Tensor, weight: Weight = None, *, ignore_index: int = -100,
    reduction: str = "mean", label_smoothing: float = 0.0,
) -> Tensor:  # fmt: skip
    """The target is the number of each right class, or else probabilities in the input's shape."""
    name, loss, smoothing = "cross_entropy", _cross_entropies, label_smoothing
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


@_with_old_names
@autocast_to_float32
@in_float32
def nll_loss(
    input: Tensor, target: Tensor, weight: Weight = None, *, ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:  # fmt: skip
    """Return the loss for classifying, from the logarithms of probabilities."""
    return _class_loss("nll_loss", _surprises, input, target, weight, ignore_index, reduction)


@_with_old_names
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


@_with_old_names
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


@_with_old_names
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


@_with_old_names
@autocast_to_float32
@in_float32
def mse_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """Return the squared errors, or their mean or sum."""
    _warn_of_broadcasting("mse_loss", input, target)
    return _reduce(losses.squared_error(input, target), reduction)


@_with_old_names
@autocast_to_float32
@in_float32
def smooth_l1_loss(
    input: Tensor, target: Tensor, *, reduction: str = "mean", beta: float = 1.0
) -> Tensor:
    """Return a loss that is squared for errors below `beta`, and absolute above."""
    checks.within("smooth_l1_loss: beta", beta, 0)
    _warn_of_broadcasting("smooth_l1_loss" if beta else "l1_loss", input, target)
    return _reduce(pointwise(SMOOTH_L1, input - target, beta), reduction)


@_with_old_names
def l1_loss(input: Tensor, target: Tensor, *, reduction: str = "mean") -> Tensor:
    """Return the absolute errors, or their mean or sum."""
    return smooth_l1_loss(input, target, reduction=reduction, beta=0.0)


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0
) -> Tensor:
    """Return `smooth_l1_loss`, scaled so that it is half the squared error below `delta`."""
    return smooth_l1_loss(input, target, reduction=reduction, beta=delta) * delta


@_with_old_names
@autocast_to_float32
@in_float32
def kl_div(
    input: Tensor, target: Tensor, *, reduction: str = "mean", log_target: bool = False
) -> Tensor:
    """Return how far log-probabilities are from a target. "batchmean" is the true divergence."""
    each = target.exp() * (target - input) if log_target else target.xlogy(target) - target * input
    if reduction == "batchmean":
        return each.sum() / (len(input) if input.ndim else 1)
    return _reduce(each, reduction)


@_with_old_names
def triplet_margin_loss(
    anchor: Tensor, positive: Tensor, negative: Tensor, margin: float = 1.0, p: float = 2,
    eps: float = 1e-6, swap: bool = False, *, reduction: str = "mean",
) -> Tensor:  # fmt: skip
    """Return by how much the positive fails to be nearer than the negative, by a margin."""
    near, far = (pairwise_distance(anchor, x, p, eps) for x in (positive, negative))
    far = far.minimum(pairwise_distance(positive, negative, p, eps)) if swap else far
    return _reduce((margin + near - far).clamp(min=0), reduction)


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """Without `num_classes` this has to read the tensor's values."""
    classes = tensor.amax().item() + 1 if num_classes == -1 else num_classes
    column = in_range("one_hot", tensor, classes).unsqueeze(-1)
    return (column == compute.counting((classes,), tensor.device)).long()


class _Loss(Layer):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **_renamed(options))


class CrossEntropyLoss(_Loss, function=cross_entropy):
    """For classifying, from logits."""


class NLLLoss(_Loss, function=nll_loss):
    """For classifying, from the logarithms of probabilities."""


class BCELoss(_Loss, function=binary_cross_entropy):
    """For yes or no, from probabilities."""


class BCEWithLogitsLoss(_Loss, function=binary_cross_entropy_with_logits):
    """For yes or no, from logits, which is the more accurate way."""


class HingeLoss(_Loss, function=hinge_loss):
    """For yes or no, by a margin."""


class MSELoss(_Loss, function=mse_loss):
    """For predicting a mean."""


class L1Loss(_Loss, function=l1_loss):
    """For predicting a median."""


class SmoothL1Loss(_Loss, function=smooth_l1_loss):
    """Like `MSELoss` for errors below `beta`, and like `L1Loss` for outliers."""


class HuberLoss(_Loss, function=huber_loss):
    """Half the squared error below `delta`, and straight lines beyond."""


class KLDivLoss(_Loss, function=kl_div):
    """For matching one distribution to another."""
