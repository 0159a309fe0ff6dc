import csv
import json
import shutil
import sys
import zipfile

import pytest

from bowdrill import skeleton
from grading.gradebook import as_text
from grading.intake import MAX_FILE_BYTES, Unreadable, read_submission

DOUBLE = "module0_operators/double.py"


def grade(toy, *options, status=0):
    done = toy.run("grade", "class", "--out", "marks", *options)
    assert done.returncode == status, done.stderr
    with open(toy.folder / "marks/grades.csv", encoding="utf-8", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def report(toy, student):
    return json.loads((toy.folder / f"marks/reports/{student}.json").read_text())


def test_solved_untouched_half_done_and_never_ending_work(toy):
    solved = toy.workspace("elsewhere/my-course", solved="all")
    shutil.make_archive(toy.folder / "class/solved", "zip", solved.parent)
    toy.workspace("class/=1+1")
    toy.workspace("class/half", solved=["double", "quadruple"])
    toy.workspace("class/endless", solved="all", double="while True: pass")
    (toy.folder / "class/damaged.zip").write_bytes(b"PK")

    rows = grade(toy, "--time-limit", "1.5")

    totals = {student: row["total"] for student, row in rows.items()}
    assert totals == {"solved": "23", "'=1+1": "0", "half": "3", "endless": "22", "damaged": ""}
    assert list(rows["half"].values()) == ["half", "3", "23", "1", "2", "0", "0", "graded"]
    assert rows["damaged"]["status"] == "unreadable"
    endless = report(toy, "endless")
    assert endless["version"] == 1 and "never ends" in endless["tasks"][0]["message"]
    assert endless["tasks"][1]["stand_ins"] == [DOUBLE]


def test_only_the_students_own_files_count(toy):
    root = toy.workspace("class/ada", solved=["octuple"], negate="return (", double="return x")
    skeleton.write(root, "tests/module0/test_double.py", "def test_it(): pass")
    skeleton.write(root, "conftest.py", "raise SystemExit")
    skeleton.write(root, "module1_autodiff/given/hub.py", "raise SystemExit")
    skeleton.write(root, "module0_operators/__init__.py", "raise SystemExit")
    skeleton.write(root, "module0_operators/mine.py", "FOUR = 4")
    toy.edit(root, "quadruple", "from module0_operators.mine import FOUR\nreturn FOUR * x")
    row = grade(toy)["ada"]
    # octuple passes, though the given code that it uses imports the unfinished negate.
    assert [row[name] for name in ("double", "quadruple", "negate", "octuple")] == [
        "0",
        "2",
        "0",
        "16",
    ]


def test_each_submission_has_a_cache_of_its_own(toy):
    poison = (
        "import os, pathlib\ncache = pathlib.Path(os.environ['BOWDRILL_CACHE'])\n"
        "cache.mkdir(exist_ok=True)\n(cache / 'mark-{}').touch()\n"
        "return 2 * x * len(list(cache.glob('mark-*')))"
    )
    for name in ("ada", "bob"):
        toy.workspace(f"class/{name}", double=poison.format(name))
    assert [row["double"] for row in grade(toy, "--jobs", "1").values()] == ["1", "1"]
    assert list(toy.cache.glob("mark-*")) == []


def test_a_fault_of_the_grader_is_never_a_zero_and_old_marks_are_kept(toy):
    toy.workspace("class/ada", solved=["double"])
    first = grade(toy, "--module", "0")["ada"]
    assert (first["total"], first["max"]) == ("1", "7") and "octuple" not in first

    skeleton.write(toy.project, "tests/module0/test_double.py", "def test_it(): assert False")
    second = grade(toy, "--module", "0", status=3)["ada"]
    assert (second["total"], second["double"], second["status"]) == ("", "", "error")
    assert "ada,1,7" in (toy.folder / "marks/earlier/1/grades.csv").read_text()


def test_two_submissions_with_one_name_are_refused(toy):
    shutil.make_archive(toy.folder / "class/ada", "zip", toy.workspace("class/ada"))
    done = toy.run("grade", "class", "--out", "marks")
    assert done.returncode == 2 and "ada.zip" in done.stderr


def zipped(folder, members):
    with zipfile.ZipFile(folder / "work.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return folder / "work.zip"


def test_a_zip_yields_only_the_topmost_tree(tmp_path):
    members = {
        "work\\module0_operators\\double.py": "mine",
        f"work/solutions/{DOUBLE}": "the reference",
        f"__MACOSX/{DOUBLE}": "litter",
        f"../{DOUBLE}": "outside",
        "work/module0_operators/../../outside.py": "outside",
    }
    assert read_submission(zipped(tmp_path, members)) == {DOUBLE: b"mine"}
    assert [path.name for path in tmp_path.iterdir()] == ["work.zip"]


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ({DOUBLE: "#" * (MAX_FILE_BYTES + 1)}, "larger than"),
        ({f"a/{DOUBLE}": "", f"b/{DOUBLE}": ""}, "more than one workspace"),
        ({"essay.pdf": ""}, "no Python file"),
    ],
)
def test_an_unreadable_zip_says_why(tmp_path, members, reason):
    with pytest.raises(Unreadable, match=reason):
        read_submission(zipped(tmp_path, members))


@pytest.mark.skipif(sys.platform == "win32", reason="making links needs a privilege there")
def test_links_are_not_followed(tmp_path):
    skeleton.write(tmp_path, f"theirs/{DOUBLE}", "theirs")
    skeleton.write(tmp_path, "mine/module0_operators/negate.py", "mine")
    (tmp_path / "mine" / DOUBLE).symlink_to(tmp_path / "theirs" / DOUBLE)
    (tmp_path / "mine/module1_autodiff").symlink_to(tmp_path / "theirs/module0_operators")
    assert read_submission(tmp_path / "mine") == {"module0_operators/negate.py": b"mine"}


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1"])
def test_a_name_is_never_a_formula(name):
    assert as_text(name) == "'" + name
