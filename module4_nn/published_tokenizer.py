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
    raise NotImplementedError("byte_letters")


def read_merges(model: Mapping[str, Any]) -> dict[Pair, Merge]:
    """Return the file's merges. Their order is their rank, which need not be that of the tokens.

    Older files write each as one string with a space in it, and newer ones as a list of two.

    >>> read_merges({"vocab": {"a": 5, "b": 3, "ab": 0}, "merges": ["a b"]})
    {(5, 3): Merge(rank=0, token=0)}
    """
    raise NotImplementedError("read_merges")


def read_tokenizer(file: Mapping[str, Any], split: Callable[[str], Iterable[str]]) -> Tokenizer:
    """Return the tokenizer of a parsed file. `split` is its way to cut words, which is given.

    The added tokens are special. The trap is that they are written as plain text, and may or may
    not be in the vocabulary too. If a number has no token, its piece is empty.
    """
    raise NotImplementedError("read_tokenizer")
