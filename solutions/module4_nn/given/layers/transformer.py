"""PyTorch's attention and Transformer layers. In their masks, a True hides."""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from module0_operators.given.dtypes import DType
from module2_tensors.given.creation import zeros
from module2_tensors.given.errors import ShapeError
from module2_tensors.given.tensor import Tensor, as_device
from module4_nn.attention import causal_mask, merge_heads, split_heads
from module4_nn.given.functional.activations import gelu, relu
from module4_nn.given.functional.attention import additive, masked_weights
from module4_nn.given.functional.basic import dropout, linear
from module4_nn.given.layers.basic import Dropout, Linear
from module4_nn.given.layers.containers import ModuleList
from module4_nn.given.layers.norms import LayerNorm
from module4_nn.given.module import Module, Parameter
from module4_nn.initialisation import xavier_uniform

__all__ = [
    "MultiheadAttention", "Transformer", "TransformerDecoder", "TransformerDecoderLayer",
    "TransformerEncoder", "TransformerEncoderLayer",
]  # fmt: skip

Mask = Tensor | None


class MultiheadAttention(Module):
    def __init__(
        self, embed_dim: int, num_heads: int, dropout: float = 0.0, bias: bool = True,
        *, batch_first: bool = False, device: Any = None, dtype: Any = None,
    ) -> None:  # fmt: skip
        super().__init__()
        if min(embed_dim, num_heads) < 1 or embed_dim % num_heads:
            raise ValueError(f"MultiheadAttention: {num_heads=} must divide {embed_dim=}")
        self.embed_dim, self.num_heads = embed_dim, num_heads
        self.dropout, self.batch_first = dropout, batch_first
        self.in_proj_weight = Parameter(xavier_uniform((3 * embed_dim, embed_dim)))
        self.in_proj_bias = Parameter(zeros(3 * embed_dim)) if bias else None
        self.out_proj = Linear(embed_dim, embed_dim, bias)
        self.out_proj.bias = Parameter(zeros(embed_dim)) if bias else None
        self.to(device, dtype)

    def forward(
        self, query: Tensor, key: Tensor, value: Tensor, key_padding_mask: Mask = None,
        need_weights: bool = True, attn_mask: Mask = None, average_attn_weights: bool = True,
        is_causal: bool | None = False,
    ) -> tuple[Tensor, Any]:  # fmt: skip
        """Return the output and the weights. `is_causal` only describes `attn_mask`."""
        if is_causal and attn_mask is None:
            raise ShapeError("MultiheadAttention: is_causal needs the causal mask as attn_mask too")
        is_swapped = query.ndim == 3 and not self.batch_first
        q, k, v = inputs = [x.transpose(0, 1) if is_swapped else x for x in (query, key, value)]
        if {q.ndim, k.ndim} - {2, 3} or q.shape[:-2] != k.shape[:-2] or k.shape != v.shape:
            shapes = query.shape, key.shape, value.shape
            raise ShapeError(f"MultiheadAttention: a query, key and value of {shapes} do not fit")
        biases = [None] * 3 if self.in_proj_bias is None else self.in_proj_bias.chunk(3)
        projected = map(linear, inputs, self.in_proj_weight.chunk(3), biases)
        q, k, v = (split_heads(x, self.num_heads) for x in projected)

        *batch, heads, queries, _ = q.shape
        pairs, masks = (queries, k.shape[-2]), []
        if attn_mask is not None:
            each = (math.prod(batch) * heads, *pairs), (*batch, heads, *pairs)
            masks.append(_fitted("attn_mask", attn_mask, q, (pairs, pairs), each))
        if key_padding_mask is not None:
            form = (*batch, pairs[1]), (*batch, 1, 1, pairs[1])
            masks.append(_fitted("key_padding_mask", key_padding_mask, q, form))
        weights = masked_weights(q, k, sum(masks[1:], masks[0]) if masks else None)
        weights = dropout(weights, self.dropout, self.training)
        mixed = merge_heads(weights @ v)
        out = self.out_proj(mixed.transpose(0, 1) if is_swapped else mixed)
        if not need_weights:
            return out, None
        return out, weights.mean(-3) if average_attn_weights else weights


def _fitted(name: str, mask: Tensor, query: Tensor, *forms: tuple[Any, Any]) -> Tensor:
    """Return a mask to add to the scores. A form is a shape that it may have, and its new one."""
    if mask.shape not in (shapes := dict(forms)):
        raise ShapeError(f"MultiheadAttention: {name} is {mask.shape}, not one of {list(shapes)}")
    return additive(mask, query, hides=True).reshape(shapes[mask.shape])


class _Layer(Module):
    """Some attentions and then a feed-forward network, each with a norm and a way round it."""

    _attentions: tuple[str, ...]

    def __init__(
        self, d_model: int, nhead: int, dim_feedforward: int = 2048, dropout: float = 0.1,
        activation: Any = relu, layer_norm_eps: float = 1e-5, batch_first: bool = False,
        norm_first: bool = False, bias: bool = True, device: Any = None, dtype: Any = None,
    ) -> None:  # fmt: skip
        super().__init__()
        for name in self._attentions:
            attention = MultiheadAttention(d_model, nhead, dropout, bias, batch_first=batch_first)
            setattr(self, name, attention)
        self.linear1, self.dropout = Linear(d_model, dim_feedforward, bias), Dropout(dropout)
        self.linear2, self.norm_first = Linear(dim_feedforward, d_model, bias), norm_first
        for n in range(1, len(self._attentions) + 2):
            setattr(self, f"norm{n}", LayerNorm(d_model, layer_norm_eps, bias=bias))
            setattr(self, f"dropout{n}", Dropout(dropout))
        self.activation: Any = {"relu": relu, "gelu": gelu}.get(activation, activation)
        if not callable(self.activation):
            raise ValueError(f"Transformer: {activation=} must be 'relu', 'gelu' or a function")
        self.to(device, dtype)

    def _attend(
        self, n: int, x: Tensor, memory: Tensor | None, mask: Mask, padding: Mask, is_causal: Any
    ) -> Tensor:
        attention = getattr(self, self._attentions[n - 1])

        def branch(y: Tensor) -> Tensor:
            source = y if memory is None else memory
            return attention(y, source, source, padding, False, mask, is_causal=is_causal)[0]

        return self._add(n, x, branch)

    def _feed(self, x: Tensor) -> Tensor:
        return self.linear2(self.dropout(self.activation(self.linear1(x))))

    def _add(self, n: int, x: Tensor, branch: Callable[[Tensor], Tensor]) -> Tensor:
        norm, drop = getattr(self, f"norm{n}"), getattr(self, f"dropout{n}")
        return x + drop(branch(norm(x))) if self.norm_first else norm(x + drop(branch(x)))


class TransformerEncoderLayer(_Layer):
    _attentions = ("self_attn",)

    def forward(
        self, src: Tensor, src_mask: Mask = None, src_key_padding_mask: Mask = None,
        is_causal: bool | None = False,
    ) -> Tensor:  # fmt: skip
        x = self._attend(1, src, None, src_mask, src_key_padding_mask, is_causal)
        return self._add(2, x, self._feed)


class TransformerDecoderLayer(_Layer):
    _attentions = "self_attn", "multihead_attn"

    def forward(
        self, tgt: Tensor, memory: Tensor, tgt_mask: Mask = None, memory_mask: Mask = None,
        tgt_key_padding_mask: Mask = None, memory_key_padding_mask: Mask = None,
        tgt_is_causal: bool | None = False, memory_is_causal: bool = False,
    ) -> Tensor:  # fmt: skip
        x = self._attend(1, tgt, None, tgt_mask, tgt_key_padding_mask, tgt_is_causal)
        x = self._attend(2, x, memory, memory_mask, memory_key_padding_mask, memory_is_causal)
        return self._add(3, x, self._feed)


class TransformerDecoder(Module):
    """Copies of one layer in turn, and then a norm. Every further argument goes to each layer."""

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__()
        self.layers = ModuleList(deepcopy(decoder_layer) for _ in range(num_layers))
        self.num_layers, self.norm = num_layers, norm

    def forward(self, tgt: Tensor, *args: Any, **options: Any) -> Tensor:
        for layer in self.layers:
            tgt = layer(tgt, *args, **options)
        return tgt if self.norm is None else self.norm(tgt)


class TransformerEncoder(Module):
    """The same for encoder layers. The last two arguments only tune PyTorch's own fast path."""

    def __init__(
        self, encoder_layer: Module, num_layers: int, norm: Module | None = None,
        enable_nested_tensor: bool = True, mask_check: bool = True,
    ) -> None:  # fmt: skip
        super().__init__()
        self.layers = ModuleList(deepcopy(encoder_layer) for _ in range(num_layers))
        self.num_layers, self.norm = num_layers, norm

    def forward(
        self, src: Tensor, mask: Mask = None, src_key_padding_mask: Mask = None,
        is_causal: bool | None = None,
    ) -> Tensor:  # fmt: skip
        for layer in self.layers:
            src = layer(src, mask, src_key_padding_mask, is_causal)
        return src if self.norm is None else self.norm(src)


class Transformer(Module):
    """An encoder and a decoder. Their layers take every further option."""

    def __init__(
        self, d_model: int = 512, nhead: int = 8, num_encoder_layers: int = 6,
        num_decoder_layers: int = 6, dim_feedforward: int = 2048, dropout: float = 0.1,
        **options: Any,
    ) -> None:  # fmt: skip
        super().__init__()
        self.d_model, self.nhead = d_model, nhead
        settings = d_model, nhead, dim_feedforward, dropout
        reader = TransformerEncoderLayer(*settings, **options)
        writer, norm = TransformerDecoderLayer(*settings, **options), vars(reader)["norm1"]
        self.encoder = TransformerEncoder(reader, num_encoder_layers, deepcopy(norm))
        self.decoder = TransformerDecoder(writer, num_decoder_layers, deepcopy(norm))
        for matrix in (parameter for parameter in self.parameters() if parameter.ndim > 1):
            matrix.data.copy_(xavier_uniform(matrix.shape))

    def forward(
        self, src: Tensor, tgt: Tensor, src_mask: Mask = None, tgt_mask: Mask = None,
        memory_mask: Mask = None, src_key_padding_mask: Mask = None, *args: Mask,
        src_is_causal: bool | None = None, **options: Any,
    ) -> Tensor:  # fmt: skip
        memory = self.encoder(src, src_mask, src_key_padding_mask, src_is_causal)
        return self.decoder(tgt, memory, tgt_mask, memory_mask, *args, **options)

    @staticmethod
    def generate_square_subsequent_mask(sz: int, device: Any = None, dtype: Any = None) -> Tensor:
        return causal_mask(sz, sz, dtype or DType.float32, as_device(device))
