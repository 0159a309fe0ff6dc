"""Your fused operations again, from plain ones, for `create_graph` to differentiate.

Each takes the result of the fused operation, and returns it.
"""

import math
from collections.abc import Sequence

from module2_tensors.given.function import also, also_from_result
from module2_tensors.given.tensor import Tensor


def softmax(p: Tensor, axis: int) -> Tensor:
    return also_from_result(p, lambda x: x.exp() / x.exp().sum(axis, keepdim=True), Tensor.log)


def log_softmax(log_p: Tensor, axis: int) -> Tensor:
    return also_from_result(log_p, lambda x: x - x.logsumexp(axis, keepdim=True), Tensor.clone)


def cross_entropy(losses: Tensor, logits: Tensor, target: Tensor) -> Tensor:
    def plain(x: Tensor) -> Tensor:
        return x.logsumexp(1) - x.gather(1, target.unsqueeze(1)).squeeze(1)

    return also(losses, plain, logits)


def standardise(y: Tensor, x: Tensor, axes: Sequence[int], eps: float) -> Tensor:
    def plain(x: Tensor) -> Tensor:
        return (x - x.mean(axes, keepdim=True)) * (x.var(axes, False, True) + eps).rsqrt()

    return also(y, plain, x)


def attention(out: Tensor, inputs: list[Tensor], mask: Tensor | None, is_causal: bool) -> Tensor:
    def plain(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        scores = query @ key.mT if mask is None else query @ key.mT + mask
        if is_causal:
            scores = scores.masked_fill(scores.new_ones(scores.shape[-2:]).tril() == 0, -math.inf)
        largest = scores.detach().amax(-1, keepdim=True)
        is_blind = largest == -math.inf
        odds = (scores - largest.masked_fill(is_blind, 0)).exp()
        return odds / odds.sum(-1, keepdim=True).masked_fill(is_blind, 1) @ value

    return also(out, plain, *inputs)
