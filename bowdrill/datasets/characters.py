"""A text as a row of numbered characters, and the bigram model that a network has to beat."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from bowdrill.datasets.conversations import read_text

SAMPLE = Path(__file__).with_name("text_samples") / "shakespeare.txt"


class Text(NamedTuple):
    alphabet: str  # Every character that occurs, in order. A token is a place in this.
    train: np.ndarray
    test: np.ndarray  # The last tenth.


def read(file: Path = SAMPLE) -> Text:
    text = read_text(file)
    codes, tokens = np.unique(np.fromiter(map(ord, text), np.int64), return_inverse=True)
    train, test = np.split(tokens.astype(np.int64), [len(text) - len(text) // 10])
    return Text("".join(map(chr, codes)), train, test)


def stretches(tokens: np.ndarray, context: int) -> np.ndarray:
    """Cut into rows of `context + 1` that overlap by one, so that no token is predicted twice."""
    return np.lib.stride_tricks.sliding_window_view(tokens, context + 1)[::context]


def bigram_loss(text: Text, rows: np.ndarray) -> float:
    """Return the cross-entropy, on some `stretches`, of counting pairs in the training text.

    One more of each first character is shared out by how common the second ones are, so that a
    pair that has never been seen is not infinitely surprising.
    """
    size, before, after = len(text.alphabet), rows[:, :-1], rows[:, 1:]
    seen = np.sort(text.train[:-1] * size + text.train[1:])
    asked = before * size + after
    pairs = np.searchsorted(seen, asked, "right") - np.searchsorted(seen, asked, "left")
    firsts = np.bincount(text.train[:-1], minlength=size)
    shares = (np.bincount(text.train, minlength=size) + 1) / (len(text.train) + size)
    return float(-np.log((pairs + shares[after]) / (firsts[before] + 1)).mean())
