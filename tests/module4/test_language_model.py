from random import Random

import numpy as np

from bowdrill.datasets import characters
from bowdrill.testing import expect
from bowdrill.testing.factors import array_of
from bowdrill.testing.operators import forbid
from bowdrill.testing.sequences import gpt_loss, surprises
from bowdrill.testing.tensors import expect_gradients, numeric_gradient, tensor_of
from module2_tensors.given import randomness
from module2_tensors.given.devices import use_backend
from module2_tensors.recording import no_grad
from module3_fast.given.numba_backend import NumbaBackend
from module4_nn import language_model as task
from module4_nn.cross_entropy import cross_entropy
from module4_nn.embedding import embedding
from module4_nn.language_model import character_model, examples, learn_text
from module4_nn.transformer import GPT


def test_targets_are_one_token_later_and_every_place_is_used():
    inputs, targets = examples(tensor_of(np.arange(10, 16)), 3, 60, Random(0))
    expect(inputs.shape, (60, 3), "this is the shape of the inputs")
    expect(inputs, inputs.numpy()[:, :1] + np.arange(3), "an input must be an unbroken stretch")
    expect(targets, inputs.numpy() + 1, "each target must be the token after its input")
    expect(np.unique(inputs.numpy()[:, 0]), [10, 11, 12], "these are the first tokens that fit")


def test_your_parts_together_take_a_right_step_on_a_tiny_model():
    """A fault underneath shows here in a moment, and not as a poor score after a long wait."""
    text = np.array([2, 0, 3, 1])
    with use_backend(NumbaBackend()):
        randomness.manual_seed(0)
        model = GPT(vocabulary=5, context=3, width=4, heads=2, depth=1)
        named = dict(model.named_parameters())
        before = [array_of(parameter).astype(float) for parameter in named.values()]
        assert model.blocks[0].feed[0].weight.detach().numpy().std(), "weights must start random"

        def loss(*arrays):
            return gpt_loss(text, dict(zip(named, arrays)))

        inputs, targets = examples(tensor_of(text), 3, 2, Random(0))
        found = cross_entropy(model(inputs).flatten(0, 1), targets.flatten()).mean()
        expect(found, loss(*before), "the loss", rtol=1e-4)
        found.backward()
        slopes = [numeric_gradient(loss, before, n) for n in range(len(before))]
        for (name, parameter), slope in zip(named.items(), slopes):
            expect(parameter.grad, slope, f"the gradient of {name}", rtol=1e-3, atol=1e-4)
        learn_text(model, tensor_of(text), Random(0), steps=1)
    moves = [array_of(parameter) - old for parameter, old in zip(named.values(), before)]
    assert sum(map(np.vdot, moves, slopes)) < 0, "a step of `learn_text` must go downhill"


def test_the_examples_suit_a_neural_bigram_too_on_your_plain_loops():
    inputs, targets = examples(tensor_of(np.array([0, 1, 2, 1, 0])), 2, 3, Random(0))
    tokens, answers = inputs.numpy().ravel(), targets.numpy().ravel()
    expect_gradients(
        lambda table, weight: cross_entropy(
            embedding(inputs.flatten(), table).sigmoid() @ weight, targets.flatten()
        ),
        *np.random.default_rng(0).normal(size=(2, 3, 3)),
        twin=lambda table, weight: surprises(1 / (1 + np.exp(-table[tokens])) @ weight, answers),
    )


def logits_of(model, inputs):
    with no_grad():
        batches = np.split(inputs, range(32, len(inputs), 32))
        return np.concatenate([model(tensor_of(batch)).numpy() for batch in batches])


def test_the_model_beats_a_bigram_on_lines_that_it_has_not_seen():
    text = characters.read()
    with use_backend(NumbaBackend()):
        randomness.manual_seed(0)
        model = character_model(len(text.alphabet))
        learn_text(model, tensor_of(text.train), Random(0))
        rows = characters.stretches(text.test, model.context)
        logits = logits_of(model, rows[:, :-1])
        other_endings = np.column_stack([rows[:32, :-2], rows[32:64, 0]])
        early = logits_of(model, other_endings)[:, :-1]
    expect(early, logits[:32, :-1], "the model must not see the future", atol=1e-3)

    right = np.take_along_axis(logits, rows[:, 1:, None], -1)[..., 0]
    loss = (np.logaddexp.reduce(logits, -1) - right).mean()
    goal = characters.bigram_loss(text, rows) - 0.1
    assert loss < goal, f"the loss on unseen text is {loss:.3f}, and must be below {goal:.3f}"


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch", "bowdrill")
