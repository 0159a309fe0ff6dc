"""Each puzzle is reported by itself, and the one-line rule is kept."""

import pytest

from audit.patches import patched
from bowdrill import cli
from bowdrill.course import manifest, skeleton, stripping
from bowdrill.testing.puzzles import unfair


@pytest.mark.parametrize(
    ("name", "solved", "wrong", "body", "score"),
    [
        ("broadcast-puzzles", "dice", "shares", "return x * 2", "1 of 18"),
        ("kernel-puzzles", "ancestors", "mirror", "x[0] = 1", "1 of 9"),
    ],
)
def test_a_late_puzzle_counts_before_the_earlier_ones(
    name, solved, wrong, body, score, tmp_path, monkeypatch, capsys
):
    task = manifest.load()[name]
    skeleton.write_tree(tmp_path, solved=set())
    monkeypatch.setenv("BOWDRILL_TREE", str(tmp_path))
    monkeypatch.setenv("BOWDRILL_CACHE", str(tmp_path / "cache"))
    for needed in manifest.with_prerequisites([task])[:-1]:
        assert cli.main(["borrow", needed.name]) == 0
    head, *functions = patched(skeleton.solution(task.file), {"write": {wrong: body}}).split("def ")
    for number, text in enumerate(functions):
        if text.startswith((f"{solved}(", f"{wrong}(")):
            functions[number] = text.replace(skeleton.MARKER, "# mine")
    skeleton.write(tmp_path, task.file, stripping.strip_solutions("def ".join([head, *functions])))
    capsys.readouterr()

    assert cli.main(["check", name]) == 1
    said = capsys.readouterr().out
    assert f"solved    {score}: {solved}\n  wrong     {wrong}\n  to do     " in said
    assert f"test      {wrong}\n" in said and task.file in said
    cli.main(["status"])
    assert f"({score} solved)" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("y = x; return y", "one `return`"),
        ("return x.cumsum(0)", "`.cumsum`"),
        ("return sorted(x)", "`sorted`"),
        ("return [y for y in x]", "comprehension"),
        ("return x @ x", "`@`"),
    ],
)
def test_an_unfair_answer_is_refused(body, fault):
    assert fault in unfair(f"def puzzle(x): {body}")
