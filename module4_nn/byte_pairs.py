"""A language model reads tokens: pieces of text, which are longer the commoner they are.

Byte-pair encoding begins with the 256 bytes, so that it can spell anything. Then it finds the
commonest pair of neighbours in some text, makes that a new token, and does so again. To encode is
to replay those merges, in the order in which they were learned. Use no NumPy, and no other
tokenizer's code.
"""

import heapq
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

Pair = tuple[int, int]


class Merge(NamedTuple):
    rank: int  # The lowest was learned first.
    token: int  # What the pair becomes.


def train(words: Mapping[bytes, int], count: int) -> list[Pair]:
    """Return up to `count` pairs, from some words and how often each came. Pair n makes 256 + n.

    Each is the commonest pair of neighbours once the earlier ones are merged, or the smallest of
    those that tie. None crosses from one word to another. In `aaa`, the pair `aa` counts twice, but
    only the left one is merged. Stop early if no pair is left.

    >>> train({b"abc": 2, b"bc": 1}, 5)
    [(98, 99), (97, 256)]
    """
    raise NotImplementedError("train")


def merged(tokens: Sequence[int], merges: Mapping[Pair, Merge]) -> list[int]:
    """Merge the pair of lowest rank, the leftmost first, again and again until none can be.

    The trap is a very long word, such as a line of dashes or a page of Chinese: the time must not
    go as the square of its length.

    >>> merged([1, 1, 1, 2], {(1, 2): Merge(0, 7), (1, 1): Merge(1, 8)})
    [8, 7]
    """
    raise NotImplementedError("merged")


def words_of(text: str) -> list[str]:
    """Cut text before each space. This is done for you."""
    return re.findall(r"\s?\S+|\s", text)


class Tokenizer:
    """`pieces[token]` is a token's bytes. `split` cuts plain text into words.

    A `special` token, such as the one that ends an answer, stands for an exact string. It is never
    merged with anything, and no merge makes it.
    """

    def __init__(
        self, pieces: Sequence[bytes], merges: Mapping[Pair, Merge], special: Mapping[str, int],
        split: Callable[[str], Iterable[str]] = words_of,
    ) -> None:  # fmt: skip
        self.pieces, self.merges, self.special, self.split = pieces, merges, special, split
        reserved = set(special.values())
        self.tokens = {piece: n for n, piece in enumerate(pieces) if n not in reserved}

    def spell(self, word: str) -> list[int]:
        """Return a word's tokens. This is done for you. A byte that has no token is left out."""
        letters = (self.tokens.get(bytes([byte])) for byte in word.encode())
        return merged([letter for letter in letters if letter is not None], self.merges)

    def parts(self, text: str) -> list[str | int]:
        """Cut text at its special strings: return their tokens, and the stretches between them.

        Of two that begin at one place, the longer wins. No stretch is empty.

        >>> Tokenizer([], {}, {"<a>": 7, "<a>!": 8}).parts("x<a><a>!")
        ['x', 7, 8]
        """
        raise NotImplementedError("parts")

    def encode_parts(self, parts: Iterable[str | int]) -> list[int]:
        """Return the tokens of some parts. Text is only text here, whatever it looks like.

        Most words come many times, so `spell` each only once.
        """
        raise NotImplementedError("encode_parts")

    def encode(self, text: str) -> list[int]:
        """This is done for you."""
        return self.encode_parts(self.parts(text))

    def decode(self, tokens: Iterable[int]) -> str:
        """Return the text. A token may be a part of a letter. Bytes that make none give U+FFFD."""
        raise NotImplementedError("decode")


def from_pairs(pairs: Sequence[Pair], special: Sequence[str] = ()) -> Tokenizer:
    """Return the tokenizer for what `train` found. The special tokens come last, in order.

    >>> tokenizer = from_pairs([(97, 98)], ["<end>"])
    >>> tokenizer.encode("abc<end>"), tokenizer.pieces[256:]
    ([256, 99, 257], [b'ab', b'<end>'])
    """
    raise NotImplementedError("from_pairs")
