"""Attention, with PyTorch's masks and arguments."""

import math

from module2_tensors.given.errors import DTypeError, ShapeError
from module2_tensors.given.tensor import Tensor
from module4_nn.attention import attention_weights, causal_mask
from module4_nn.given.functional.basic import dropout

__all__ = ["scaled_dot_product_attention"]


def additive(mask: Tensor, query: Tensor, hides: bool) -> Tensor:
    """Return a mask as numbers to add to the scores. `hides` is the truth value that hides."""
    if mask.dtype.is_floating_point:
        return mask.to(query.dtype)
    if mask.dtype != "bool":
        raise DTypeError(f"attention: a mask must be bool or floating-point, not {mask.dtype}")
    return query.new_zeros(()).masked_fill(mask == hides, -math.inf)


def masked_weights(query: Tensor, key: Tensor, mask: Tensor | None) -> Tensor:
    """Return the attention weights. A query from which every key is hidden gets zeros, not NaN."""
    if mask is None:
        return attention_weights(query, key)
    is_blind = (mask == -math.inf).all(-1, keepdim=True)
    return attention_weights(query, key, mask.masked_fill(is_blind, 0)).masked_fill(is_blind, 0)


def scaled_dot_product_attention(
    query: Tensor, key: Tensor, value: Tensor, attn_mask: Tensor | None = None,
    dropout_p: float = 0.0, is_causal: bool = False, *, scale: float | None = None,
) -> Tensor:  # fmt: skip
    """Average the values by attention. Here, unlike in the layers, a True in the mask shows."""
    shapes = query.shape, key.shape, value.shape
    if min(map(len, shapes)) < 2 or (query.shape[-1], value.shape[-2]) != key.shape[:-3:-1]:
        raise ShapeError(f"attention: a query, key and value of shapes {shapes} do not fit")
    if is_causal and attn_mask is not None:
        raise ShapeError("attention: give either attn_mask or is_causal=True, not both")
    query = query if scale is None else query * (scale * math.sqrt(query.shape[-1]))
    if is_causal:
        mask = causal_mask(query.shape[-2], key.shape[-2], query.dtype, query.device)
        return dropout(attention_weights(query, key, mask), dropout_p) @ value
    given = None if attn_mask is None else additive(attn_mask, query, hides=False)
    return dropout(masked_weights(query, key, given), dropout_p) @ value
