"""The recipes for text: that they read users' files rightly, and that they learn."""

import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest

from bowdrill import paths
from bowdrill.datasets import characters, sentences
from bowdrill.errors import UsageError

ROWS = [(f"Good, but {n}; so there", "up") if n % 2 else (f"Bad {n}", "down") for n in range(12)]


def write(folder, text):
    (folder / "data.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / "data.txt"


def table(form, rows=ROWS):
    return "".join(form.format(*row) for row in rows)


def train(folder, *words):
    command = [sys.executable, "-m", "bowdrill", "train", *map(str, words), "--reference", "--json"]
    environment = os.environ | {"PYTHONPATH": str(paths.PROJECT)}
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, env=environment)


def results(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    "text",
    [
        table("{}\t{}\n"),
        table("{1}\t{0}\n"),
        table("{}\t {} \t\r\n\r\n"),
        "\N{BYTE ORDER MARK}" + table('"{}";"{}"\n'),
        "Reviews\n\nsentence,label\n" + table('"{}",{}\n'),
        table('"{}",{}\n', [ROWS[0], (ROWS[1][0], "UP"), *ROWS[2:]]),
    ],
)
def test_sentences_are_read_however_the_table_was_saved(tmp_path, text):
    texts, labels, classes, first_line = sentences.read(write(tmp_path, text))
    assert [(text, classes[label]) for text, label in zip(texts, labels)] == ROWS
    assert first_line == (4 if text.startswith("Reviews") else 1)


def test_an_open_quotation_or_a_rare_line_break_stays_in_its_sentence(tmp_path):
    found = sentences.read(write(tmp_path, '"Oh\x85no\tdown\n' + table("{}\t{}\n")))
    assert found.texts == ["Oh\x85no", *(text for text, _ in ROWS)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "0 sentences"),
        (table("{}\t{}\tweb\n"), "web.*first or the last column"),
        (table("{}\t{}\n") + "Fine\tpu\n", "line 13: no other row has the class 'pu'"),
        (table("{}\t{}\n") + "Fine\t\n", "line 13: it has one cell"),
        ('"Oh,down\n' + table('"{}",{}\n'), "line 2.*quotation marks"),
        (table("{}\t{}\n").encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        sentences.read(write(tmp_path, text))


def test_words_are_numbered_if_they_come_twice():
    known = sentences.vocabulary(["Don’t go!", "DON'T stay!"])
    assert known == {"!": 2, "don't": 3}
    found = sentences.encode(["don't run", "! ! ! !", ""], known, 3)
    assert found.tolist() == [[3, 1, 0], [2, 2, 2], [0, 0, 0]]


def test_marks_and_characters_that_take_no_spaces_are_words_too():
    assert sentences.words('"Ｃafé" 很好ok :)') == ["café", "很", "好", "ok", ":", ")"]


def test_a_text_keeps_every_character_and_holds_out_its_end(tmp_path):
    text = characters.read(write(tmp_path, "\N{BYTE ORDER MARK}" + "ab🎭\r\n" * 4 + "abéz"))
    assert "".join(text.alphabet[n] for n in text.train) == "ab🎭\n" * 4 + "ab"
    assert "".join(text.alphabet[n] for n in text.test) == "éz"


def test_stretches_predict_each_token_once():
    assert characters.stretches(np.arange(8), 3).tolist() == [[0, 1, 2, 3], [3, 4, 5, 6]]


def test_the_bigram_model_is_a_smoothed_count():
    text = characters.Text("abc", np.array([0, 1, 0, 1, 0, 0, 1]), np.array([]))
    chances = [math.exp(-characters.bigram_loss(text, np.array([[0, n]]))) for n in range(3)]
    assert chances == pytest.approx([(1 + 0.5) / 5, (3 + 0.4) / 5, (0 + 0.1) / 5])


def test_sentiment_reaches_70_percent_on_held_out_sentences(tmp_path):
    found = results(train(tmp_path, "sentiment", "--epochs=3", "--judge=Thank you, I love it!"))
    assert found["test_accuracy"] >= 0.7 > found["commonest_class_accuracy"]
    assert found["text"].startswith("positive")


@pytest.mark.parametrize("model", ["lstm", "transformer"])
def test_a_character_model_beats_the_bigram_and_writes(tmp_path, model):
    small = "--width=48 --depth=1 --context=16 --epochs=1 --lr=0.01 --length=9"
    found = results(
        train(tmp_path, "characters", "--model", model, *small.split(), "--prompt=To be")
    )
    assert found["test_loss"] < found["bigram_loss"] - 0.1
    assert found["text"].startswith("To be") and len(found["text"]) == 5 + 9


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--context=40", "needs 410"), ("--prompt=abc", "has no 'c'"), ("--width=6", "multiple of 4")],
)
def test_characters_refuses_what_it_cannot_do(tmp_path, option, cause):
    done = train(tmp_path, "characters", "--data", write(tmp_path, "ab" * 200), option)
    assert done.returncode == 2 and cause in done.stderr
