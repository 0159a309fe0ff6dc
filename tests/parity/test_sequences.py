"""Embedding, norms, recurrent layers, attention and Transformers, against PyTorch's."""

import re
from contextlib import nullcontext

import numpy as np
import pytest

from bowdrill.testing import expect
from bowdrill.testing.parity import (
    Case,
    evaluate,
    floats,
    integers,
    layer,
    parity_test,
    plain_bowdrill,
    pytorch,
)

pytestmark = pytest.mark.filterwarnings("ignore:enable_nested_tensor")

LATER = np.triu(np.ones((3, 3), bool), 1)
PADDED = np.array([[False, False, True], [False, False, False]])
BLIND = np.array([[True, False, True], [False, False, False]])


def stirred(make, source, **inputs):
    """Norms start as ones and zeros, and attention's biases as zeros, which would hide a mix-up."""
    stir = "[nn.init.uniform_(p, -1, 1) for p in m.parameters()]"
    return layer(f"m = {make}; {stir}; m", source, **inputs)


EMBEDDING = [
    layer("nn.Embedding(4, 3)", t=integers(4, 2, 5)),
    layer("nn.Embedding(4, 3)", "m(t), m(t[:0]), m(t[0, 0]), m(t.T)", t=integers(4, 2, 3)),
    layer("nn.Embedding(4, 3, padding_idx=-3)", "m(t), m.padding_idx", t=[1, 0, 1, 3]),
    Case("nn.Embedding(4, 3, padding_idx=2).weight[2].detach()"),
    Case("F.embedding(t, w, padding_idx=0)", t=[[0, 1], [1, 2]], w=floats(3, 2)),
]

TRAIN_THEN_JUDGE = "m.train(); a, b = m(x), m(x * 2 + 1); m.eval(); c = m(x); m.train(); a, b, c"
NORMS = [
    stirred("nn.LayerNorm(4)", "m(x)", x=floats(2, 3, 4)),
    stirred("nn.LayerNorm([3, 2], eps=0.1, bias=False)", "m(x)", x=floats(2, 3, 2)),
    layer("nn.LayerNorm(3, elementwise_affine=False)", x=floats(3)),
    Case("F.layer_norm(x, (3,), w, b)", x=floats(2, 3), w=floats(3), b=floats(3, seed=1)),
    stirred("nn.BatchNorm1d(3)", TRAIN_THEN_JUDGE, x=floats(4, 3)),
    layer("nn.BatchNorm1d(2, momentum=None)", TRAIN_THEN_JUDGE, x=floats(3, 2, 2)),
    stirred("nn.BatchNorm2d(2, 0.1, 0.3)", TRAIN_THEN_JUDGE, x=floats(2, 2, 3, 2)),
    layer("nn.BatchNorm2d(2, affine=False)", TRAIN_THEN_JUDGE, x=floats(1, 2, 2, 2)),
    layer("nn.BatchNorm1d(2, track_running_stats=False)", TRAIN_THEN_JUDGE, x=floats(4, 2)),
    Case("F.batch_norm(x, a.detach(), a.detach().exp(), a)", x=floats(1, 3), a=floats(3)),
    Case("F.batch_norm(x, None, None, training=True)", x=floats(4, 3)),
]

RECURRENT = [
    *(layer(f"nn.{name}(2, 3)", x=floats(4, 2, 2)) for name in ("RNN", "LSTM", "GRU")),
    *(
        layer(f"nn.{name}(2, 2, 2, batch_first=True, bidirectional=True)", x=floats(2, 3, 2))
        for name in ("RNN", "LSTM", "GRU")
    ),
    layer("nn.RNN(2, 3, 2, 'relu', False)", x=floats(3, 2, 2), h=floats(2, 2, 3)),
    layer("nn.GRU(2, 3, bias=False, batch_first=True)", x=floats(3, 2), h=floats(1, 3)),
    layer("nn.LSTM(2, 2, 2)", "m(x, (h, h.cos()))", x=floats(3, 2, 2), h=floats(2, 2, 2)),
    layer("nn.LSTM(2, 3)", "m.flatten_parameters(); m(x[2:], m(x[:2])[1])", x=floats(3, 2)),
    layer("nn.LSTM(2, 3)", "m.weight_ih_l0.requires_grad_(False); m(x.detach())", x=floats(2, 2)),
    layer("nn.LSTM(2, 3)", "m.weight_hh_l0.requires_grad_(False); m(x)", x=floats(2, 1, 2)),
    layer("nn.LSTM(2, 2, 2, dropout=1.0)", x=floats(2, 1, 2)),
    layer("nn.GRU(2, 2, 2, dropout=0.5).eval()", x=floats(2, 1, 2)),
    layer("nn.RNNCell(2, 3, nonlinearity='relu')", x=floats(2, 2), h=floats(2, 3)),
    layer("nn.RNNCell(2, 3, False)", x=floats(2)),
    layer("nn.LSTMCell(2, 3)", "m(x, m(x))", x=floats(2, 2)),
    layer("nn.GRUCell(2, 3)", "m(x, m(x)), m(x[0], h)", x=floats(2, 2), h=floats(3)),
]

QKV = {"q": floats(2, 2, 2, 3), "k": floats(2, 2, 3, 3), "v": floats(2, 2, 3, 2)}
SEQUENCES = {"x": floats(3, 2, 4), "y": floats(2, 2, 4), "later": LATER, "padded": PADDED}
ATTENTION = [
    Case("F.scaled_dot_product_attention(q, k, v)", **QKV),
    Case("F.scaled_dot_product_attention(q, k, v, is_causal=True, scale=0.3)", **QKV),
    Case("F.scaled_dot_product_attention(q, k, v, mask)", mask=BLIND, **QKV),
    Case("F.scaled_dot_product_attention(q, k[0], v[0], mask)", mask=floats(2, 1, 3), **QKV),
    Case("F.scaled_dot_product_attention(q, k, v, dropout_p=1.0)", **QKV),
    stirred("nn.MultiheadAttention(4, 2)", "m(y, x, x.sin(), padded)", **SEQUENCES),
    layer(
        "nn.MultiheadAttention(4, 2, 0.5, bias=False).eval()",
        "m(x, x, x, padded, attn_mask=later, average_attn_weights=False, is_causal=True)",
        **SEQUENCES,
    ),
    layer(
        "nn.MultiheadAttention(4, 2, batch_first=True)",
        "m(x, x, x, attn_mask=mask), m(x[0], x[1], x[1], attn_mask=mask[:2], need_weights=False)",
        x=floats(2, 3, 4),
        mask=floats(4, 3, 3),
    ),
]

TRANSFORMERS = [
    stirred("nn.TransformerEncoderLayer(4, 2, 3, 0.0)", "m(x, later, padded)", **SEQUENCES),
    stirred(
        "nn.TransformerEncoderLayer(4, 1, 3, 0.0, 'gelu', 0.1, True, True, False)",
        "m(x)",
        x=floats(1, 3, 4),
    ),
    stirred(
        "nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 2, activation=nn.Tanh()), 2, "
        "nn.LayerNorm(4), enable_nested_tensor=False).eval()",
        "m(x, nn.Transformer.generate_square_subsequent_mask(3), is_causal=True)",
        x=floats(3, 1, 4),
    ),
    stirred(
        "nn.TransformerDecoder(nn.TransformerDecoderLayer(4, 2, 2, 0.0, norm_first=True), 1)",
        "m(y, x, later[1:, 1:], memory_key_padding_mask=padded)",
        **SEQUENCES,
    ),
    stirred(
        "nn.Transformer(4, 2, 1, 1, 2, 0.0, layer_norm_eps=0.1)",
        "m(x, y, later, later[1:, 1:], later[:2], padded, padded[:, 1:], padded)",
        **SEQUENCES,
    ),
]

CASES = EMBEDDING + NORMS + RECURRENT + ATTENTION + TRANSFORMERS
test_parity = parity_test(CASES)

SETUP = "x = torch.ones(3, 2, 4); t = torch.arange(3); m = nn.MultiheadAttention(4, 2)\n"
# Both libraries refuse these. Our message holds the text.
MISUSE = {
    "nn.Embedding(2, 4)(t)": "index 2 is out of range",
    "nn.Embedding(2, 4)(x)": "int64",
    "nn.Embedding(2, 4, padding_idx=2)": "padding_idx=2",
    "F.embedding(t, x)": "matrix",
    "nn.LayerNorm(2)(x)": "must be (2,)",
    "nn.LayerNorm(3)(t)": "int64",
    "F.layer_norm(x, (4,), x[0, 0, :1])": "(1,)",
    "nn.BatchNorm1d(4)(x)": "(3, 2, 4)",
    "nn.BatchNorm2d(2)(x)": "4 axes",
    "nn.BatchNorm1d(4)(x[0, :1])": "eval()",
    "F.batch_norm(x, None, None)": "running_mean",
    "nn.LSTM(3, 2)(x)": "the last of size 3",
    "nn.LSTM(4, 2)(x[:0])": "no steps",
    "nn.LSTM(4, 4)(x, x[:1])": "2 of shape (1, 2, 4)",
    "nn.GRU(4, 4)(x, x[:1, :1])": "1 of shape (1, 2, 4)",
    "nn.GRU(4, 4)(x.double())": "float64",
    "nn.GRUCell(4, 4)(x)": "2 axes",
    "nn.GRU(4, 0)": "hidden_size",
    "nn.GRU(4, 4, 0)": "num_layers",
    "nn.GRU(4, 4, 2, dropout=2)": "from 0 to 1",
    "nn.RNN(4, 4, nonlinearity='sin')": "'sin'",
    "F.scaled_dot_product_attention(x, x.mT, x)": "(3, 4, 2)",
    "F.scaled_dot_product_attention(x, x, x, t[:2])": "int64",
    "nn.MultiheadAttention(4, 3)": "num_heads=3",
    "m(x, x, x[:2])": "(2, 2, 4)",
    "m(x, x[:, :1], x[:, :1])": "(3, 1, 4)",
    "m(x, x, x, x[..., 0] > 0)": "key_padding_mask is (3, 2)",
    "m(x, x, x, attn_mask=x[:1, 0, :3])": "attn_mask is (1, 3)",
    "m(x, x, x, is_causal=True)": "attn_mask",
    "nn.TransformerEncoderLayer(4, 2, 2, activation='sin')": "'sin'",
}
UNSUPPORTED = {
    "nn.Embedding(2, 4, max_norm=1.0)": "max_norm",
    "nn.Embedding(2, 4, sparse=True)": "sparse",
    "nn.LSTM(4, 4, proj_size=2)": "proj_size",
    "nn.MultiheadAttention(4, 2, kdim=3)": "kdim",
    "nn.Transformer(4, 2, custom_encoder=m)": "custom_encoder",
}
ERRORS = AssertionError, IndexError, RuntimeError, TypeError, ValueError


@pytest.mark.parametrize(("source", "cause"), [*MISUSE.items(), *UNSUPPORTED.items()])
def test_a_refusal_names_its_cause(source, cause):
    torch = pytorch()
    with pytest.raises(ERRORS) if source in MISUSE else nullcontext():
        evaluate(torch, SETUP + source)
    with plain_bowdrill() as bowdrill, pytest.raises(ERRORS, match=re.escape(cause)):
        evaluate(bowdrill, SETUP + source)


@pytest.mark.parametrize(
    "make",
    [
        "nn.Embedding(40, 30)",
        "nn.BatchNorm1d(3)",
        "nn.LSTM(4, 25, bidirectional=True)",
        "nn.GRUCell(4, 36)",
        "nn.TransformerEncoderLayer(24, 2, 48)",
        "nn.Transformer(16, 2, 1, 1, 48)",
    ],
)
def test_a_new_layer_has_pytorchs_keys_in_order_and_weights_as_large(make):
    def state(torch):
        torch.manual_seed(0)
        return {name: x.numpy() for name, x in evaluate(torch, make).state_dict().items()}

    theirs = state(pytorch())
    with plain_bowdrill() as bowdrill:
        ours = state(bowdrill)
    assert list(ours) == list(theirs)
    for name, wanted in theirs.items():
        size = np.abs(ours[name]).mean()
        expect(size, np.abs(wanted).mean(), name, rtol=3 / np.sqrt(wanted.size))


def test_attention_drops_weights_only_while_training():
    source = "m = nn.MultiheadAttention(2, 1, 0.5); x = torch.ones(8, 2)\n"
    source += "[set(m.train(mode)(x, x, x)[1].flatten().tolist()) for mode in (True, False)]"
    with plain_bowdrill() as bowdrill:
        assert evaluate(bowdrill, source) == [{0, 1 / 4}, {1 / 8}]
