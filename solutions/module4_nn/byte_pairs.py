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
    # SOLUTION
    spellings, pairs = {word: list(word) for word in words}, list[Pair]()
    while len(pairs) < count:
        seen = Counter[Pair]()
        for word, tokens in spellings.items():
            for pair in zip(tokens, tokens[1:]):
                seen[pair] += words[word]
        if not seen:
            break
        best = min(seen, key=lambda pair: (-seen[pair], pair))
        only = {best: Merge(0, 256 + len(pairs))}
        for word, tokens in spellings.items():
            spellings[word] = merged(tokens, only) if best[0] in tokens else tokens
        pairs.append(best)
    return pairs


def merged(tokens: Sequence[int], merges: Mapping[Pair, Merge]) -> list[int]:
    """Merge the pair of lowest rank, the leftmost first, again and again until none can be.

    The trap is a very long word, such as a line of dashes or a page of Chinese: the time must not
    go as the square of its length.

    >>> merged([1, 1, 1, 2], {(1, 2): Merge(0, 7), (1, 1): Merge(1, 8)})
    [8, 7]
    """
    # SOLUTION
    gone, end = -1, len(tokens)
    now = [*tokens, gone]  # The spare place stands for both ends, since -1 is also the last.
    before, after = list(range(-1, end)), list(range(1, end + 2))
    offers: list[tuple[int, int]] = []

    def offer(place: int) -> None:
        if place >= 0 and (merge := merges.get((now[place], now[after[place]]))):
            heapq.heappush(offers, (merge.rank, place))

    for place in range(end):
        offer(place)
    while offers:
        rank, place = heapq.heappop(offers)
        right = after[place]
        merge = merges.get((now[place], now[right]))
        if merge and merge.rank == rank:  # Otherwise one of the two has changed since the offer.
            now[place], now[right] = merge.token, gone
            after[place], before[after[right]] = after[right], place
            offer(before[place])
            offer(place)
    return [token for token in now if token != gone]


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
        # SOLUTION
        longest_first = sorted(self.special, key=len, reverse=True)
        pattern = "|".join(map(re.escape, longest_first))
        stretches = re.split(f"({pattern})", text) if self.special else [text]
        return [self.special.get(stretch, stretch) for stretch in stretches if stretch]

    def encode_parts(self, parts: Iterable[str | int]) -> list[int]:
        """Return the tokens of some parts. Text is only text here, whatever it looks like.

        Most words come many times, so `spell` each only once.
        """
        # SOLUTION
        tokens, known = [], dict[str, list[int]]()
        for part in parts:
            if isinstance(part, int):
                tokens.append(part)
                continue
            for word in self.split(part):
                if word not in known:
                    known[word] = self.spell(word)
                tokens += known[word]
        return tokens

    def encode(self, text: str) -> list[int]:
        """This is done for you."""
        return self.encode_parts(self.parts(text))

    def decode(self, tokens: Iterable[int]) -> str:
        """Return the text. A token may be a part of a letter. Bytes that make none give U+FFFD."""
        # SOLUTION
        return b"".join(self.pieces[token] for token in tokens).decode(errors="replace")


def from_pairs(pairs: Sequence[Pair], special: Sequence[str] = ()) -> Tokenizer:
    """Return the tokenizer for what `train` found. The special tokens come last, in order.

    >>> tokenizer = from_pairs([(97, 98)], ["<end>"])
    >>> tokenizer.encode("abc<end>"), tokenizer.pieces[256:]
    ([256, 99, 257], [b'ab', b'<end>'])
    """
    # SOLUTION
    pieces, merges = [bytes([byte]) for byte in range(256)], {}
    for rank, (left, right) in enumerate(pairs):
        merges[left, right] = Merge(rank, len(pieces))
        pieces.append(pieces[left] + pieces[right])
    numbered = {text: len(pieces) + n for n, text in enumerate(special)}
    return Tokenizer(pieces + [text.encode() for text in special], merges, numbered)
