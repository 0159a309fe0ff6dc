"""The kernels that take over at certain shapes give PyTorch's results, eager and jitted."""

import tracemalloc

import numpy as np
import pytest

import bowdrill
from bowdrill.benchmarks.workloads import copy_weights
from module2_tensors.layout import Layout
from module3_fast.given.cpu import blocked_matmul, heads
from module3_fast.given.loops import Product

torch = pytest.importorskip("torch")
modes = pytest.mark.parametrize("wrap", [lambda step: step, bowdrill.jit], ids=["eager", "jit"])


def numbers(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def outcome(framework, function, arrays, wrap=lambda step: step, learn=3):
    """Return a function's result and gradients, from a third call, which `jit` would replay."""
    tensors = [framework.tensor(x, requires_grad=n < learn) for n, x in enumerate(arrays)]

    def step():
        for x in tensors:
            x.grad = None
        out = function(framework, *tensors)
        (out * out).sum().backward()
        return out.detach()

    step = wrap(step)
    outs = [step() for _ in range(3)]
    return [x.numpy() for x in (outs[-1], *(x.grad for x in tensors[:learn]))]


def agree(function, arrays, wrap, learn=3):
    found = outcome(bowdrill, function, arrays, wrap, learn)
    for ours, theirs in zip(found, outcome(torch, function, arrays, learn=learn), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-5 * np.abs(theirs).max())


@pytest.fixture
def tiled_calls(monkeypatch):
    calls, forward = [], heads.FORWARD.devices["cpu"]
    monkeypatch.setitem(heads.FORWARD.devices, "cpu", lambda *x: calls.append(1) or forward(*x))
    return calls


blind = numbers(37, 131) > 0
blind[5] = False
lowest = np.where(blind, 0, np.finfo("float32").min).astype("float32")
lowest[5] = 0
ATTENTIONS = {
    "plain": ((2, 3, 37, 5), (2, 3, 131, 5), 9, None, {}),
    "causal, more queries": ((150, 8), (129, 8), 8, None, {"is_causal": True, "scale": 2.0}),
    "causal, more keys": ((1, 17, 3), (1, 200, 3), 1, None, {"is_causal": True}),
    "shared keys": ((2, 4, 16, 7), (2, 1, 128, 7), 7, None, {}),
    "a blind query": ((3, 37, 4), (3, 131, 4), 4, blind, {}),
    "the lowest float": ((37, 4), (131, 4), 4, lowest, {}),
    "padding": ((2, 2, 20, 4), (2, 2, 140, 4), 4, numbers(2, 1, 1, 140) > 0, {}),
    "a bias for each head": ((2, 2, 20, 4), (2, 2, 140, 4), 4, 5 * numbers(2, 20, 140), {}),
}


@modes
@pytest.mark.parametrize("name", ATTENTIONS)
def test_tiled_attention(name, wrap, tiled_calls):
    query, key, wide, mask, options = ATTENTIONS[name]
    arrays = [numbers(*query), numbers(*key, seed=1), numbers(*key[:-1], wide, seed=2)]

    def attend(framework, *tensors):
        return framework.nn.functional.scaled_dot_product_attention(*tensors, **options)

    agree(attend, arrays + [mask] * (mask is not None), wrap)
    assert len(tiled_calls) == 3


def test_a_mask_that_learns_gets_its_gradient():
    arrays = [numbers(20, 4), numbers(130, 4), numbers(130, 3), numbers(20, 130)]
    agree(lambda f, *x: f.nn.functional.scaled_dot_product_attention(*x), arrays, lambda s: s, 4)


def test_a_row_that_a_finite_mask_drowns_has_the_gradient_of_its_plain_average():
    value = bowdrill.tensor(numbers(128, 2), requires_grad=True)
    query, key, mask = bowdrill.ones(16, 2), bowdrill.ones(128, 2), bowdrill.full((16, 128), -1e30)
    bowdrill.nn.functional.scaled_dot_product_attention(query, key, value, mask).sum().backward()
    np.testing.assert_allclose(value.grad.numpy(), 16 / 128, rtol=1e-5)


@pytest.mark.parametrize(("heads", "mask"), [(3, (20, 130)), (2, (20, 7))])
def test_shapes_that_do_not_fit_are_named(heads, mask):
    query, key = bowdrill.ones(2, 20, 4), bowdrill.ones(heads, 130, 4)
    with pytest.raises(RuntimeError, match=r"attention: the shapes \(2, 20, 4\)"):
        bowdrill.nn.functional.scaled_dot_product_attention(query, key, key, bowdrill.ones(mask))


def test_a_transformer_layer_uses_the_tiles(tiled_calls):
    layers = {f: f.nn.TransformerEncoderLayer(8, 2, 16, dropout=0.0) for f in (bowdrill, torch)}
    copy_weights(layers[bowdrill], layers[torch], torch)
    arrays = [numbers(130, 2, 8), numbers(8), numbers(2, 130) > 1]

    def encode(framework, x, gain, padding):
        return layers[framework](x, src_key_padding_mask=padding) * gain

    agree(encode, arrays, lambda step: step, learn=2)
    assert tiled_calls


@modes
def test_at_ten_times_the_length_attention_takes_at_most_eleven_times_the_memory(wrap):
    def attend(framework, *tensors):
        return framework.nn.functional.scaled_dot_product_attention(*tensors, is_causal=True)

    def peak(length):
        tracemalloc.start()
        try:
            outcome(bowdrill, attend, [numbers(4, length, 64, seed=n) for n in range(3)], wrap)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    *_, short, long = map(peak, [256, 2560] * 2)  # The first time, compiling takes memory too.
    assert long <= 11 * short


@modes
@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("shape", [(1, 70, 2100), (3, 4500, 37), (2, 8, 64, 33), (130, 67, 1)])
def test_a_product_with_few_rows(shape, is_transposed, wrap):
    *batch, rows, inner, columns = shape
    right = numbers(*batch, *((columns, inner) if is_transposed else (inner, columns)))
    arrays = [numbers(*batch, rows, inner), right, numbers(columns)]
    agree(lambda _, x, w, b: (x @ (w.mT if is_transposed else w) / inner + b).tanh(), arrays, wrap)


@pytest.mark.parametrize(("strides", "way"), [((0, 1, 576), "dots"), ((0, 1536, 1), "weighted")])
def test_one_row_is_neither_packed_nor_padded(strides, way):
    shape = 1, 576, 1536
    product = Product(Layout(shape, (0, 0, 1)), Layout(shape, (0, 1, 0)), Layout(shape, strides))
    cut = blocked_matmul.cut(product)
    assert not blocked_matmul.is_quicker_flipped(product)
    assert (cut.way, len(cut.tables.rows)) == (way, 1)


@modes
@pytest.mark.parametrize(("rows", "step"), [(263, 1), (300, 2), (1100, 1)])
def test_a_left_factor_with_long_steps_is_packed_rightly(rows, step, wrap):
    arrays = [numbers(77, rows * step), numbers(77, 140)]
    agree(lambda _, a, b: a[:, ::step].T @ b, arrays, wrap, learn=2)
