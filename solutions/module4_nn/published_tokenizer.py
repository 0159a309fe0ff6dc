"""A published model works only with the very tokens that it was trained on: read its own file.

`tokenizer.json` holds a byte-pair encoding like yours. These are the parts that you need:

    "model": {"vocab": {"Ġthe": 260, ...}, "merges": ["Ġt he", ...]}
    "added_tokens": [{"id": 2, "content": "<|im_end|>"}, ...]

JSON holds text and not bytes, so each byte of a token is written as a visible letter.
Use no NumPy.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from module4_nn.byte_pairs import Merge, Pair, Tokenizer


def byte_letters() -> list[str]:
    """Return the letter that stands for each of the 256 bytes.

    A byte from 33 to 126, 161 to 172, or 174 to 255 is the letter with that code. The other 68
    take the codes from 256 on, in order.

    >>> byte_letters()[ord("a")], byte_letters()[0], byte_letters()[ord(" ")]
    ('a', 'Ā', 'Ġ')
    """
    # SOLUTION
    visible, spare = {*range(33, 127), *range(161, 173), *range(174, 256)}, iter(range(256, 512))
    return [chr(byte if byte in visible else next(spare)) for byte in range(256)]


def read_merges(model: Mapping[str, Any]) -> dict[Pair, Merge]:
    """Return the file's merges. Their order is their rank, which need not be that of the tokens.

    Older files write each as one string with a space in it, and newer ones as a list of two.

    >>> read_merges({"vocab": {"a": 5, "b": 3, "ab": 0}, "merges": ["a b"]})
    {(5, 3): Merge(rank=0, token=0)}
    """
    # SOLUTION
    vocabulary, merges = model["vocab"], {}
    for rank, written in enumerate(model["merges"]):
        left, right = written.split(" ") if isinstance(written, str) else written
        merges[vocabulary[left], vocabulary[right]] = Merge(rank, vocabulary[left + right])
    return merges


def read_tokenizer(file: Mapping[str, Any], split: Callable[[str], Iterable[str]]) -> Tokenizer:
    """Return the tokenizer of a parsed file. `split` is its way to cut words, which is given.

    The added tokens are special. The trap is that they are written as plain text, and may or may
    not be in the vocabulary too. If a number has no token, its piece is empty.
    """
    # SOLUTION
    special = {added["content"]: added["id"] for added in file["added_tokens"]}
    byte_of = {letter: byte for byte, letter in enumerate(byte_letters())}
    known = {token: text.encode() for text, token in special.items()}
    for written, token in file["model"]["vocab"].items():
        if token not in known:
            known[token] = bytes(byte_of[letter] for letter in written)
    pieces = [known.get(token, b"") for token in range(max(known) + 1)]
    return Tokenizer(pieces, read_merges(file["model"]), special, split)
