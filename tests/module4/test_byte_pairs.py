from collections import Counter

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from module4_nn import byte_pairs as task
from module4_nn.byte_pairs import Merge, Tokenizer, from_pairs, merged, train

WORDS = st.dictionaries(st.text("abc", max_size=6).map(str.encode), st.integers(1, 3), max_size=4)
PAIRS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), unique=True, max_size=5)


def slowly(tokens, merges):
    while found := [(merges[p], n) for n, p in enumerate(zip(tokens, tokens[1:])) if p in merges]:
        merge, n = min(found)
        tokens = [*tokens[:n], merge.token, *tokens[n + 2 :]]
    return tokens


@given(st.lists(st.integers(0, 1), max_size=9), PAIRS)
@example([0, 0, 0], [(0, 0)])
@example([0, 1, 0], [(1, 0), (0, 1)])
@example([0, 1, 1], [(1, 1), (0, 2)])
@example([0, 1, 1, 0], [(1, 1), (0, 1), (2, 0), (0, 2)])
@example([1, 0, 1, 1], [(1, 1), (0, 1), (1, 0), (0, 2)])
def test_the_lowest_rank_merges_first_and_the_leftmost_of_those(tokens, pairs):
    merges, before = {pair: Merge(n, n + 2) for n, pair in enumerate(pairs)}, list(tokens)
    expect(list(merged(tokens, merges)), slowly(before, merges), f"with {merges}")
    expect(tokens, before, "the tokens were changed")


class Counted(dict):
    looks = 0

    def _look(self):
        self.looks += 1
        assert self.looks < 50_000, "for 2,048 tokens, it has looked up 50,000 pairs"

    def get(self, *arguments):
        return self._look() or super().get(*arguments)

    def __contains__(self, pair):
        return self._look() or super().__contains__(pair)

    def __getitem__(self, pair):
        return self._look() or super().__getitem__(pair)


def test_a_long_word_is_not_searched_again_for_each_merge():
    merges = Counted({(2 * n, 2 * n + 1): Merge(n, 5000 + n) for n in range(1024)})
    expect(list(merged(list(range(2048)), merges)), list(range(5000, 6024)))


@given(WORDS, st.integers(0, 5))
@example({b"aaa": 1, b"ab": 2}, 2)
@example({b"ab": 1, b"bc": 3}, 1)
def test_training_takes_the_commonest_pair_each_time(words, count):
    found, merges = list(train(dict(words), count)), {}
    for n in range(count):
        spelt = [slowly(list(word), merges) for word in Counter(words).elements()]
        seen = Counter(pair for tokens in spelt for pair in zip(tokens, tokens[1:]))
        if seen:
            merges[max(sorted(seen), key=seen.get)] = Merge(n, 256 + n)
    expect(found, list(merges))


def test_a_trained_tokenizer_has_bytes_then_merges_then_special_tokens():
    tokenizer = from_pairs([(97, 98), (256, 99)], ["<a>", "<b>"])
    expect(list(tokenizer.pieces[255:]), [b"\xff", b"ab", b"abc", b"<a>", b"<b>"])
    expect(tokenizer.encode("abc ab<b>a"), [257, 32, 256, 259, 97])


@pytest.mark.parametrize(
    ("special", "text", "parts"),
    [
        ({}, "ab", ["ab"]),
        ({"<a>": 0}, "", []),
        ({"<a>": 0}, "<a>b<a><a>", [0, "b", 0, 0]),
        ({"<a": 1, "<a>": 2}, "<a><a", [2, 1]),
        ({"<|a|>": 1}, "a<|a|>", ["a", 1]),
    ],
)
def test_special_strings_are_cut_out_whole(special, text, parts):
    assert Tokenizer([], {}, special).parts(text) == parts


def test_a_part_that_is_text_stays_text_and_each_word_is_spelt_once():
    tokenizer, spelt = from_pairs([(60, 97)], ["<a>"]), []
    spell = tokenizer.spell
    tokenizer.spell = lambda word: spelt.append(word) or spell(word)
    expect(tokenizer.encode_parts(["<a>", 257, "x x x"]), [256, 62, 257, 120, 32, 120, 32, 120])
    assert spelt == ["<a>", "x", " x"]


@given(st.text(max_size=12))
@example("naïve <end> 😀  \n")
def test_any_text_comes_back(text):
    tokenizer = from_pairs([(0xF0, 0x9F), (32, 32), (0xC3, 0xAF)], ["<end>"])
    assert tokenizer.decode(tokenizer.encode(text)) == text


def test_half_a_letter_is_not_an_error():
    assert from_pairs([]).decode([97, 0xC3]) == "a\ufffd"


def test_the_work_is_your_own():
    forbid(task, "tokenizers", "tiktoken", "transformers")
