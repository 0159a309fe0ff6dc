from random import Random

import numpy as np

from bowdrill.datasets import characters
from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import tensor_of
from module2_tensors.given import randomness
from module2_tensors.given.devices import use_backend
from module2_tensors.recording import no_grad
from module3_kernels.given.numba_backend import NumbaBackend
from module4_nn import language_model as task
from module4_nn.language_model import character_model, examples, learn_text


def test_targets_are_one_token_later_and_every_place_is_used():
    inputs, targets = examples(tensor_of(np.arange(10, 16)), 3, 60, Random(0))
    expect(inputs.shape, (60, 3), "this is the shape of the inputs")
    expect(inputs, inputs.numpy()[:, :1] + np.arange(3), "an input must be an unbroken stretch")
    expect(targets, inputs.numpy() + 1, "each target must be the token after its input")
    expect(np.unique(inputs.numpy()[:, 0]), [10, 11, 12], "these are the first tokens that fit")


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
