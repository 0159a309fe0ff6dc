import pytest

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from module4_nn import published_tokenizer as task
from module4_nn.byte_pairs import words_of
from module4_nn.published_tokenizer import byte_letters, read_merges, read_tokenizer

VOCABULARY = {"<a b>": 0, "Ġab": 1, "ab": 2, "a": 3, "b": 4, "Ġ": 5, "Ã": 6, "©": 7, "Ã©": 8}
MERGES = ["a b", "Ã ©", "Ġ ab"]
ADDED = [{"id": 0, "content": "<a b>"}, {"id": 10, "content": "<é>"}]


def test_each_byte_has_a_visible_letter_of_its_own():
    codes = [ord(letter) for letter in byte_letters()]
    expect(len(set(codes)), 256, "the number of different letters")
    edges = [0, 32, 33, 126, 127, 160, 161, 172, 173, 174, 255]
    wanted = [256, 288, 33, 126, 289, 322, 161, 172, 323, 174, 255]
    expect([codes[byte] for byte in edges], wanted, f"the codes for the bytes {edges}")


@pytest.mark.parametrize("merges", [MERGES, [x.split() for x in MERGES]], ids=["old", "new"])
def test_a_merge_s_rank_is_its_place_in_the_list(merges):
    found = read_merges({"vocab": VOCABULARY, "merges": merges})
    assert found == {(3, 4): (0, 2), (6, 7): (1, 8), (5, 2): (2, 1)}


def read(split=words_of):
    file = {"model": {"vocab": VOCABULARY, "merges": MERGES}, "added_tokens": ADDED}
    return read_tokenizer(file, split)


def test_pieces_are_bytes_and_added_tokens_are_plain_text():
    letters = [b"ab", b"a", b"b", b" ", b"\xc3", b"\xa9"]
    assert list(read().pieces) == [b"<a b>", b" ab", *letters, "é".encode(), b"", "<é>".encode()]


def test_it_encodes_with_the_split_that_it_is_given():
    expect(read().encode("ab abé<a b><é>"), [2, 1, 8, 0, 10])
    expect(read(list).encode("ab<é>"), [3, 4, 10], "this split cuts at every letter")


def test_the_work_is_your_own():
    forbid(task, "tokenizers", "tiktoken", "transformers")
