"""All of a `tokenizer.json` but its vocabulary: how it cuts words, and what is not supported."""

import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import regex

from module4_nn.byte_pairs import Tokenizer, merged
from module4_nn.published_tokenizer import read_merges, read_tokenizer

Split = Callable[[str], list[str]]

# GPT-2's words: an English ending, or a run of letters, digits or signs with one space before it.
WORDS = r"'(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
SPACE = "▁"  # How the older kind of vocabulary writes one.
SPACES_AS_LETTERS = [
    {"type": "Prepend", "prepend": SPACE},
    {"type": "Replace", "pattern": {"String": " "}, "content": SPACE},
]


class Unsupported(ValueError):
    """The file is sound, but asks for something that is not done here."""


def _steps(part: Any, key: str) -> list[dict[str, Any]]:
    if part and part["type"] == "Sequence":
        return [step for inner in part[key] for step in _steps(inner, key)]
    return [part] if part else []


def _isolated(pattern: Any, text: str) -> list[str]:
    """Return each match, and each stretch between them."""
    edges = [0, *(edge for match in pattern.finditer(text) for edge in match.span()), len(text)]
    return [text[start:stop] for start, stop in zip(edges, edges[1:]) if start < stop]


def _cutter(step: Mapping[str, Any]) -> Split:
    match step:
        case {"type": "ByteLevel", "add_prefix_space": False}:
            pattern = WORDS if step.get("use_regex", True) else r"(?s).+"
        case {"type": "Digits", "individual_digits": singly}:
            pattern = r"\p{N}" if singly else r"\p{N}+"
        case {
            "type": "Split",
            "pattern": {"Regex": pattern},
            "behavior": "Isolated",
            "invert": False,
        }:
            pass
        case _:
            raise Unsupported(f"it cuts words by {dict(step)}")
    return partial(_isolated, regex.compile(pattern))


def splitter(file: Mapping[str, Any]) -> Split:
    forms = [step["type"] for step in _steps(file.get("normalizer"), "normalizers")]
    if strange := set(forms) - {"NFC", "NFD", "NFKC", "NFKD"}:
        raise Unsupported(f"it has the normalizer {min(strange)}")
    cutters = list(map(_cutter, _steps(file.get("pre_tokenizer"), "pretokenizers")))

    def split(text: str) -> list[str]:
        for form in forms:
            text = unicodedata.normalize(form, text)
        words = [text]
        for cut in cutters:
            words = [piece for word in words for piece in cut(word)]
        return words

    return split


class WholeWordsFirst(Tokenizer):
    """Llama 3's: a word that is in the vocabulary is one token, even if no merges lead to it."""

    def spell(self, word: str) -> list[int]:
        whole = self.tokens.get(word.encode())
        return super().spell(word) if whole is None else [whole]


class LetterPairs(Tokenizer):
    """Llama 2's: it merges letters, and has bytes only for those that it does not know.

    A text is one long word. A space is put before it, or with `always` before each of its parts.
    """

    def __init__(self, file: Mapping[str, Any], scheme: str) -> None:
        self.vocabulary, self.scheme = file["model"]["vocab"], scheme
        special = {added["content"]: added["id"] for added in file["added_tokens"]}
        known = {n: text.replace(SPACE, " ").encode() for text, n in self.vocabulary.items()}
        self.bytes = [self.vocabulary[f"<0x{byte:02X}>"] for byte in range(256)]
        known |= {token: bytes([byte]) for byte, token in enumerate(self.bytes)}
        known |= {token: text.encode() for text, token in special.items()}
        pieces = [known.get(token, b"") for token in range(max(known) + 1)]
        super().__init__(pieces, read_merges(file["model"]), special, lambda text: [text])

    def spell(self, word: str) -> list[int]:
        letters: list[int] = []
        for letter in word:
            known = self.vocabulary.get(letter)
            letters += [self.bytes[byte] for byte in letter.encode()] if known is None else [known]
        return merged(letters, self.merges)

    def _spaced(self, number: int, text: str) -> str:
        text = text.replace(" ", SPACE)
        is_due = self.scheme == "always" or (self.scheme == "first" and number == 0)
        lacks_one = self.scheme == "even twice" or (is_due and not text.startswith(SPACE))
        return SPACE + text if lacks_one else text

    def encode_parts(self, parts: Iterable[str | int]) -> list[int]:
        spaced = (self._spaced(n, x) if isinstance(x, str) else x for n, x in enumerate(parts))
        return super().encode_parts(spaced)


def _letter_pairs(file: Mapping[str, Any]) -> Tokenizer:
    normalizers, cutter = _steps(file.get("normalizer"), "normalizers"), file.get("pre_tokenizer")
    match normalizers, cutter:
        case steps, None if steps == SPACES_AS_LETTERS:
            return LetterPairs(file, "even twice")
        case [], {"type": "Metaspace", "split": False, "prepend_scheme": scheme}:
            return LetterPairs(file, scheme)
    raise Unsupported("it falls back on bytes, but does not write spaces as Llama 2's does")


def published(file: Mapping[str, Any]) -> Tokenizer:
    """Return the tokenizer of a parsed file. No tokens are added before or after a text."""
    model = file["model"]
    if model.get("type", "BPE") != "BPE":
        raise Unsupported(f"it is a {model['type']}, and not a byte-pair encoding")
    for name in "dropout", "continuing_subword_prefix", "end_of_word_suffix":
        if model.get(name):
            raise Unsupported(f"it has a {name}")
    for added in file["added_tokens"]:
        if any(added.get(name) for name in ("lstrip", "rstrip", "single_word")):
            raise Unsupported(f"its token {added['content']!r} depends on the spaces round it")
    if model.get("byte_fallback"):
        return _letter_pairs(file)
    if "ByteLevel" not in [x["type"] for x in _steps(file.get("pre_tokenizer"), "pretokenizers")]:
        raise Unsupported("it does not spell words in bytes")
    found = read_tokenizer(file, splitter(file))
    if model.get("ignore_merges"):
        return WholeWordsFirst(found.pieces, found.merges, found.special, found.split)
    return found
