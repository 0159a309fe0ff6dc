"""Attention, with PyTorch's masks and arguments."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

from module2_tensors.given import creation, errors
from module2_tensors.given.precision import autocast_to_half, in_float32
from module2_tensors.given.tensor import Tensor
from module4_nn import attention, initialisation
from module4_nn.given import plainly
from module4_nn.given.checks import require, shaped
from module4_nn.given.layers import tiled
from module4_nn.given.layers.basic import Linear, dropout, linear
from module4_nn.given.module import Fixed, Learner, Parameter
from module4_nn.given.starting import refill

Mask = Tensor | None


def _additive(mask: Tensor, query: Tensor, hides: bool) -> Tensor:
    """Return a mask as numbers to add to the scores. `hides` is the truth value that hides."""
    if mask.dtype.is_floating_point:
        return mask.to(query.dtype)
    if mask.dtype != "bool":
        raise errors.DTypeError(f"attention: a mask must be bool or floats, not {mask.dtype}")
    return query.new_zeros(()).masked_fill(mask == hides, -math.inf)


def _combined(masks: list[Mask], query: Tensor, hides: bool) -> Mask:
    penalties = [_additive(mask, query, hides) for mask in masks if mask is not None]
    return sum(penalties[1:], penalties[0]) if penalties else None


def _softmax_of_scores(query: Tensor, key: Tensor, mask: Mask) -> Tensor:
    return plainly.softmax(attention.attention_weights(query, key, mask), -1)


def _weights(query: Tensor, key: Tensor, total: Mask, guarded: bool = True) -> Tensor:
    """Return the weights. If `guarded`, a query that may see no key gets zeros, and not NaN."""
    if total is None or not guarded:
        return _softmax_of_scores(query, key, total)
    is_blind = (total == -math.inf).all(-1, keepdim=True)
    weights = _softmax_of_scores(query, key, total.masked_fill(is_blind, 0))
    return weights.masked_fill(is_blind, 0)


@autocast_to_half
@in_float32
def scaled_dot_product_attention(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Mask = None, dropout_p: float = 0.0,
    is_causal: bool = False, *, scale: float | None = None, enable_gqa: bool = False,
) -> Tensor:  # fmt: skip
    """Average the values by attention. A True in the mask shows."""
    if enable_gqa:
        key, value = (x.repeat_interleave(query.size(-3) // x.size(-3), -3) for x in (key, value))
    shaped("attention", (*key.shape[:-2], value.size(-2), query.size(-1)), key=key)
    both = is_causal and attn_mask is not None
    require(not both, "attention: give either attn_mask or is_causal=True, not both")
    mask = _combined([attn_mask], query, hides=False)
    if not dropout_p and tiled.suits(query, key, value, mask):
        scaled = query * (query.shape[-1] ** -0.5 if scale is None else scale)
        return tiled.attention(scaled, key, value, mask, bool(is_causal))
    query = query if scale is None else query * (scale * math.sqrt(query.shape[-1]))
    if not is_causal:
        return dropout(_weights(query, key, mask), dropout_p) @ value
    mask = attention.causal_mask(query.size(-2), key.size(-2), query.dtype, query.device)
    return dropout(_softmax_of_scores(query, key, mask), dropout_p) @ value


@dataclass(eq=False, repr=False)
class MultiheadAttention(Learner):
    """Here, and in the Transformer's layers, a True in a mask hides."""

    embed_dim: int
    num_heads: int
    dropout: float = 0.0
    bias: bool = True
    _: KW_ONLY
    batch_first: bool = False
    add_zero_attn = Fixed(False)

    def _build(self) -> None:
        width, num_heads = self.embed_dim, self.num_heads
        fits = 0 < num_heads <= width and width % num_heads == 0
        require(fits, f"MultiheadAttention: {num_heads=} must divide embed_dim={width}")
        self.in_proj_weight = Parameter(creation.empty(3 * width, width))
        self.in_proj_bias = Parameter(creation.zeros(3 * width)) if self.bias else None
        self.out_proj = Linear(width, width, self.bias)

    def _initialise(self) -> None:
        self._reset_parameters()  # In this layer, PyTorch's name for it has an underscore.

    def _reset_parameters(self) -> None:
        self.in_proj_weight.data.copy_(initialisation.xavier_uniform(self.in_proj_weight.shape))
        refill(0, self.in_proj_bias, self.out_proj.bias)

    def forward(
        self, query: Tensor, key: Tensor, value: Tensor, key_padding_mask: Mask = None,
        need_weights: bool = True, attn_mask: Mask = None, average_attn_weights: bool = True,
        is_causal: bool | None = False,
    ) -> tuple[Tensor, Any]:  # fmt: skip
        """Return the output and the weights. `is_causal` only describes `attn_mask`."""
        name, time = "MultiheadAttention", -2 if self.batch_first else 0  # The axis of the steps.
        require(attn_mask is not None or not is_causal, f"{name}: is_causal needs its attn_mask")
        q, k, v = inputs = [x.transpose(time, -2) for x in (query, key, value)]
        fits = q.ndim <= 3 and q.shape[:-2] == k.shape[:-2] and k.shape == v.shape
        require(fits, f"{name}: shapes {query.shape}, {key.shape} and {value.shape} do not fit")
        biases = [None] * 3 if self.in_proj_bias is None else self.in_proj_bias.chunk(3)
        projected = map(linear, inputs, self.in_proj_weight.chunk(3), biases)
        q, k, v = (attention.split_heads(x, self.num_heads) for x in projected)

        pairs = q.size(-2), k.size(-2)
        if attn_mask is not None and attn_mask.ndim != 2:  # One for each example and head.
            shaped(name, (math.prod(q.shape[:-2]), *pairs), attn_mask=attn_mask)
            attn_mask = attn_mask.unflatten(0, q.shape[:-2])
        else:
            shaped(name, pairs, attn_mask=attn_mask)
        shaped(name, (*k.shape[:-3], k.size(-2)), key_padding_mask=key_padding_mask)
        padding = None if key_padding_mask is None else key_padding_mask[..., None, None, :]
        mask, rate = _combined([attn_mask, padding], q, hides=True), self.dropout * self.training

        def projected_out(answers: Tensor) -> Tensor:
            return self.out_proj(attention.merge_heads(answers).transpose(time, -2))

        if not need_weights:
            return projected_out(scaled_dot_product_attention(q, k, v, mask, rate)), None
        weights = dropout(_weights(q, k, mask, guarded=False), self.dropout, self.training)
        out = projected_out(weights @ v)
        return out, weights.mean(-3) if average_attn_weights else weights
