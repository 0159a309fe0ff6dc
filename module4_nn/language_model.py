"""Milestone: learn Shakespeare's English, one character at a time, on your own kernels.

Text needs no labels: every character is the right answer for those before it. The rival is the
bigram model, a table of how often each character follows each other one. No model that sees only
the last character can do much better than that. The goal is a cross-entropy that is lower than the
bigram's by 0.1, on lines that neither has seen: proof that your attention is really looking back.

Afterwards, `python drill.py train characters` trains a larger model, and lets it write.

Use no NumPy.
"""

from random import Random

from module2_tensors.given.creation import tensor
from module2_tensors.given.tensor import Tensor
from module4_nn.cross_entropy import cross_entropy
from module4_nn.given.optim.algorithms import Adam
from module4_nn.transformer import GPT


def examples(text: Tensor, context: int, count: int, random: Random) -> tuple[Tensor, Tensor]:
    """Return inputs and targets, each (count, context), from places that `random` chooses.

    `text` is one long row of tokens. Each input is a stretch of it, and its target is the stretch
    that begins one token later. Any place may be chosen at which both fit.

    >>> inputs, targets = examples(tensor([5, 6, 7, 8]), 3, 1, Random(0))
    >>> inputs.tolist(), targets.tolist()
    ([[5, 6, 7]], [[6, 7, 8]])
    """
    raise NotImplementedError("examples")


def character_model(vocabulary: int) -> GPT:
    """Return a new GPT. Small is quick: a context of 16, a width of 48 and one block will do.

    >>> character_model(60).tokens.num_embeddings
    60
    """
    raise NotImplementedError("character_model")


def learn_text(model: GPT, text: Tensor, random: Random, steps: int = 500) -> list[float]:
    """Train the model in place on `examples` from the text, and return the loss of each step.

    Every position of every example is a prediction, so flatten those two axes for `cross_entropy`.
    With Adam, a rate near 0.01 and 32 examples a step, 500 steps are enough. You may change that.

    >>> model = GPT(vocabulary=2, context=1, width=2, heads=1, depth=0)
    >>> first, second = learn_text(model, tensor([0, 0]), Random(0), steps=2)
    >>> second < first
    True
    """
    raise NotImplementedError("learn_text")
