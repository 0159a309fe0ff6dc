import numpy as np
import pytest

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.sequences import noise, randomise
from bowdrill.testing.tensors import expect_gradients, numeric_gradient, tensor_of
from module4_nn import transformer as task
from module4_nn.transformer import GPT, Block

TOKENS = np.array([[1, 1, 2], [0, 2, 1]])


def on_arrays(layer):
    return lambda x: layer(tensor_of(x)).detach().numpy()


def small_gpt(depth):
    model = GPT(vocabulary=3, context=4, width=4, heads=2, depth=depth)
    return model, randomise(model)


def test_a_block_adds_two_branches_that_each_read_a_normalised_copy():
    block, x = Block(4, heads=2), noise(2, 3, 4)
    randomise(block)
    middle = x + on_arrays(block.attention)(on_arrays(block.attention_norm)(x))
    out = middle + on_arrays(block.feed)(on_arrays(block.feed_norm)(middle))
    expect(
        block(tensor_of(x)).detach(),
        out,
        "the result should be h + feed(norm(h)), where h is x with attention added",
    )


def test_the_gradient_goes_through_both_branches_and_round_them():
    block = Block(3, heads=1)
    randomise(block)
    expect_gradients(block, noise(2, 3))


@pytest.mark.parametrize("depth", [0, 2])
def test_a_gpt_embeds_then_thinks_then_scores_by_its_own_embedding(depth):
    model, p = small_gpt(depth)
    x = p["tokens.weight"][TOKENS] + p["positions.weight"][:3]
    for layer in *model.blocks, model.norm:
        x = on_arrays(layer)(x)
    expect(on_arrays(model)(TOKENS), x @ p["tokens.weight"].T, "these are the logits")


def test_no_position_sees_a_later_token():
    model = on_arrays(small_gpt(depth=1)[0])
    expect(model(TOKENS[:, :2]), model(TOKENS)[:, :2], "cutting off the end changed the beginning")


def test_the_embedding_learns_from_both_of_its_uses():
    model, p = small_gpt(depth=0)
    grad_out = noise(2, 3, 3)
    model(tensor_of(TOKENS)).backward(tensor_of(grad_out))

    def loss(tokens, positions):
        return (on_arrays(model.norm)(tokens[TOKENS] + positions[:3]) @ tokens.T * grad_out).sum()

    tables = p["tokens.weight"], p["positions.weight"]
    for n, name in enumerate(["tokens", "positions"]):
        slopes = numeric_gradient(loss, tables, n)
        expect(getattr(model, name).weight.grad, slopes, f"the gradient of {name}", atol=1e-6)


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch", "bowdrill")
