"""`submit` reports on the zip and not on the workspace, and `score` keeps to its time."""

import json
import signal
import time
import zipfile

import psutil
import pytest

from bowdrill import cli
from bowdrill.commands import score
from bowdrill.course import manifest, skeleton, workspace
from grading.intake import read_submission
from grading.marking import Plan, mark_submission
from tests.grading import term as terms
from tests.grading.term import ARITHMETIC, GIVEN, SUITE, append, edit, solve

term = terms.term
HIGHER = "module0_operators/higher_order.py"


def with_a_helper_at_the_top(root):
    (root / "mine.py").write_text("def times(a, b):\n    return a * b\n")
    edit(root / ARITHMETIC, "return a * b", "from mine import times\n    return times(a, b)")
    return "Left out mine.py", "No module named 'mine'"


def with_an_edited_test(root):
    edit(root / ARITHMETIC, "return a * b", "return a + b")
    (root / SUITE).write_text("def test_nothing():\n    pass\n")
    return f"Left out {SUITE}", "mul"


def with_edited_given_code(root):
    append(root / GIVEN, "\ndef times(a, b):\n    return a * b\n")
    use = "from module0_operators.given.primitives import times\n    return times(a, b)"
    edit(root / ARITHMETIC, "return a * b", use)
    return f"Left out {GIVEN}", "cannot import name 'times'"


@pytest.mark.parametrize(
    "slip", [with_a_helper_at_the_top, with_an_edited_test, with_edited_given_code]
)
def test_what_passes_only_in_the_workspace_fails_as_it_will_for_the_grader(term, tmp_path, slip):
    root = term.clone(tmp_path / "ada")
    solve(root)
    phrases = slip(root)
    term.drill(root, "check", "arithmetic")  # which passes, and is remembered
    said = term.drill(root, "submit", "arithmetic")
    assert "0 of 1 tasks pass" in said and all(phrase in said for phrase in phrases)
    plan = Plan((manifest.load()["arithmetic"],), unconfined=True)
    assert mark_submission(read_submission(root / "submission.zip"), plan)[0].status == "failed"


@pytest.fixture
def root(tmp_path):
    workspace.write(tmp_path, workspace.with_record(workspace.files(0)))
    return tmp_path


def test_a_borrowed_task_earns_nothing_and_blocks_nothing(root, capsys):
    solve(root, HIGHER)
    assert cli.main(["borrow", "arithmetic", f"--workspace={root}"]) == 0
    assert cli.main(["submit", "0", f"--workspace={root}"]) == 0
    said = capsys.readouterr().out
    assert "1 of 8 tasks pass" in said and "todo     arithmetic" in said
    assert "higher-order" not in said


def test_written_answers_are_packed_and_a_near_miss_is_named(root, capsys):
    kept = {"Answers.md": "## why\nÉtant donné".encode(), "answers/plots/a b.png": b"\x89PNG"}
    litter = ("answers/.DS_Store", "answers/.ipynb_checkpoints/a.md", "answers/~$why.docx")
    workspace.write(root, kept | dict.fromkeys([*litter, "answers.md.txt", "diary.md"], b""))
    for _again in range(2):
        words = ["submit", "arithmetic", f"--out={root}/answers/work.zip", f"--workspace={root}"]
        assert cli.main(words) == 0
    assert "Left out answers.md.txt" in capsys.readouterr().out
    with zipfile.ZipFile(root / "answers/work.zip") as packed:
        names = [name for name in packed.namelist() if not name.endswith((".py", ".json"))]
        assert {name: packed.read(name) for name in names} == {
            name.lower(): content for name, content in kept.items()
        }


def test_classroom50_gets_a_result_when_the_time_runs_out(root, monkeypatch, request):
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # as in a shell's background job
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    solve(root)
    assert cli.main(["check", "arithmetic", f"--workspace={root}"]) == 0
    skeleton.write(root, HIGHER, "import time\ntime.sleep(1000)\n")
    monkeypatch.chdir(root)
    for name in score.FROM_RUNNER.values():
        monkeypatch.setenv(name, "x")
    assert score.CLASSROOM50_MINUTES < 15
    started = psutil.Process().create_time()
    monkeypatch.setattr(score, "CLASSROOM50_MINUTES", (time.time() - started + 2) / 60)
    before = set(psutil.Process().children())
    assert cli.main(["score", "0", "--classroom50", f"--workspace={root}"]) == 0
    result = json.loads((root / "result.json").read_bytes())
    rows = {row["test-name"]: row["score"] for row in result["tests"]}
    assert (rows["arithmetic (provisional)"], rows["higher-order (not checked)"]) == (2, 0)
    assert "not checked and may be right: higher-order." in (root / "release-body.md").read_text()
    assert set(psutil.Process().children()) <= before
