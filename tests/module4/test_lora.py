import numpy as np

from bowdrill.testing import expect, llamas
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import largest_buffer, tensor_of
from module4_nn import lora as task
from module4_nn.given.inference.parts import Dense
from module4_nn.lora import MATRICES, Adapted, adapt, merged
from module4_nn.modern_block import Llama


def numbers(*shape, seed=0):
    return np.random.default_rng(seed).integers(-3, 4, shape).astype("float32")


def test_it_begins_as_the_base_and_can_learn():
    x, weight = numbers(2, 3), numbers(4, 3, seed=1)
    layer = Adapted(Dense(tensor_of(weight)), rank=2, alpha=6)
    out = layer(tensor_of(x))
    expect(out.detach(), x @ weight.T)
    out.sum().backward()
    assert layer.change.V.grad.numpy().any(), "the second factor gets no gradient"
    assert layer.change.bias is None, "the change must have no bias"


def test_a_change_is_scaled_and_can_be_merged():
    x, weight, first, second = numbers(2, 6), numbers(5, 6, seed=1), numbers(6, 2), numbers(2, 5)
    layer = Adapted(Dense(tensor_of(weight)), rank=2, alpha=6)
    layer.change.U.data, layer.change.V.data = tensor_of(first), tensor_of(second)
    wanted = x @ weight.T + 3 * x @ first @ second
    expect(layer(tensor_of(x)).detach(), wanted)
    assert largest_buffer(lambda: layer(tensor_of(x))) < 30, "it makes a matrix of the base's size"
    expect(x @ merged(*map(tensor_of, (weight, first, second)), 3).numpy().T, wanted, "merged")


def test_only_the_changes_of_a_model_are_trained():
    model, tokens = Llama(llamas.TINY, parts := llamas.Drawn()), [3, 1]
    changes = adapt(model, rank=1, alpha=2)
    assert list(changes) == [f"blocks.{n}.{name}" for n in range(2) for name in MATRICES]
    trained = [name for name, x in model.named_parameters() if x.requires_grad]
    wanted = sorted(f"{name}.change.{x}" for name in changes for x in "UV")
    expect(sorted(trained), wanted, "the parameters that require a gradient")
    assert changes["blocks.1.expand"] is model.blocks[1].expand.change
    wanted = llamas.logits(llamas.TINY, parts.weights, tokens)
    expect(model(tensor_of(np.array(tokens))).detach(), wanted, rtol=1e-3, atol=1e-4)


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch", "bowdrill")
