"""Work as it arrives: zips, folders, repositories and the names in a bulk download."""

import os
import shutil
import stat
import subprocess
import sys
import zipfile
from datetime import datetime

import pytest

from bowdrill.course import skeleton
from bowdrill.errors import UsageError
from grading.intake import Unreadable, files, git, read_submission
from grading.intake.finding import find_submissions

TASK = "module0_operators/arithmetic.py"
DATES = ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE")
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def link(name):
    info = zipfile.ZipInfo(name)
    info.external_attr = (stat.S_IFLNK | 0o777) << 16
    return info


def test_a_zip_yields_only_the_students_topmost_modules(tmp_path):
    code = b"\xef\xbb\xbfx = 1\r\n"
    members = {
        "Zoë's work\\module0_operators\\arithmetic.py": code,
        f"Zoë's work/solutions/{TASK}": "the reference",
        "Zoë's work/conftest.py": "planted",
        f"__MACOSX/{TASK}": "litter",
        f"venv/lib/site-packages/{TASK}": "installed",
        link("venv/bin/python"): "/usr/bin/python3",
    }
    assert read_submission(zipped(tmp_path / "work.zip", members)) == {TASK: code}
    assert [path.name for path in tmp_path.iterdir()] == ["work.zip"]


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ({TASK: "", "module0_operators/../../outside.py": ""}, "path that leads out"),
        ({TASK: "", "..\\outside.py": ""}, "path that leads out"),
        ({link(TASK): f"../solutions/{TASK}"}, "arithmetic.py is a symbolic link"),
        ({link("module0_operators"): "../bob/module0_operators"}, "is a symbolic link"),
        ({TASK: "#" * (files.MAX_FILE_BYTES + 1)}, "larger than the limit of 1,000,000"),
        ({f"module0_operators/a{n}.py": "#" * 999_999 for n in range(11)}, "10,000,000 bytes"),
        ({f"module0_operators/a{n}.py": "" for n in range(501)}, "more than 500 files"),
        ({f"a/{TASK}": "", f"b/{TASK}": ""}, "more than one workspace"),
        ({"arithmetic.py": "", "arithmetic (1).py": ""}, "two versions"),
        ({"essay.pdf": ""}, "no Python file"),
    ],
)
def test_an_unreadable_zip_says_why(tmp_path, members, reason):
    with pytest.raises(Unreadable, match=reason):
        read_submission(zipped(tmp_path / "work.zip", members))


def test_a_zip_past_the_size_limit_is_not_even_opened(tmp_path):
    with open(tmp_path / "work.zip", "wb") as file:
        file.truncate(201_000_000)
    with pytest.raises(Unreadable, match="201.0 MB, which is past the limit of 200 MB"):
        read_submission(tmp_path / "work.zip")


def test_a_zip_that_could_fill_the_memory_is_refused(tmp_path, monkeypatch):
    with pytest.raises(Unreadable, match="unusual compression"):
        read_submission(zipped(tmp_path / "work.zip", {TASK: ""}, zipfile.ZIP_BZIP2))
    monkeypatch.setattr(files, "MAX_ENTRIES", 10)
    with pytest.raises(Unreadable, match="lists too many files"):
        read_submission(zipped(tmp_path / "work.zip", {str(n): "" for n in range(50)}))


def test_damage_anywhere_in_a_zip_is_unreadable_or_harmless(tmp_path):
    whole = zipped(tmp_path / "work.zip", {TASK: "x = 1\n" * 9}).read_bytes()
    refused = 0
    for place in range(len(whole)):
        (tmp_path / "work.zip").write_bytes(whole[:place] + b"\xff" + whole[place + 1 :])
        try:
            assert read_submission(tmp_path / "work.zip") == {TASK: b"x = 1\n" * 9}
        except Unreadable:
            refused += 1
    assert refused > len(whole) / 2


@needs_links
def test_a_link_in_a_folder_is_not_followed(tmp_path):
    skeleton.write(tmp_path, f"theirs/{TASK}", "theirs")
    skeleton.write(tmp_path, "mine/module1_autodiff/sgd.py", "mine")
    (tmp_path / "mine/module0_operators").symlink_to(tmp_path / "theirs/module0_operators")
    with pytest.raises(Unreadable, match="module0_operators is a symbolic link"):
        read_submission(tmp_path / "mine")


def test_a_folder_may_hold_a_zip_or_bare_task_files(tmp_path):
    skeleton.write(tmp_path, "bare/arithmetic (2).py", "mine")
    (tmp_path / "packed").mkdir()
    zipped(tmp_path / "packed/Work.ZIP", {TASK: "mine"})
    assert read_submission(tmp_path / "bare") == {TASK: b"mine"}
    assert read_submission(tmp_path / "packed") == {TASK: b"mine"}


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("ada (1).zip", ("ada", "", "", False)),
        ("j.r.r.zip", ("j.r.r", "", "", False)),
        ("müllerzoë_41_9001_work-1.zip", ("müllerzoë", "canvas", "41", False)),
        ("de_la_cruz_LATE_42_9002_2027_1_work.zip", ("de_la_cruz", "canvas", "42", True)),
        ("LATE_anon_x7Gq2_9003_work.zip", ("anon_x7Gq2", "canvas", "", True)),
        ("Zoe\u0308 Li_77_assignsubmission_file/work.zip", ("Zoë Li", "moodle", "77", False)),
        ("Ada King_78_assignsubmission_file_/work.zip", ("Ada King", "moodle", "78", False)),
        ("Ada King_78_assignsubmission_file_1_2_work.zip", ("Ada King", "moodle", "78", False)),
    ],
)
def test_a_files_name_says_whose_it_is(tmp_path, file, expected):
    work = zipped(tmp_path / "work.zip", {TASK: "mine"}).read_bytes()
    download = zipped(tmp_path / "download.zip", {file: work, "__MACOSX/._x": ""})
    (tmp_path / "scratch").mkdir()
    [found] = find_submissions(download, tmp_path / "scratch", [])
    assert (found.name, found.platform, found.number, found.flagged_late) == expected
    assert found.read(1) == {TASK: b"mine"}


def test_files_uploaded_to_canvas_one_by_one_are_joined_and_the_latest_counts(tmp_path):
    uploads = {"99_arithmetic.py": "old", "100_arithmetic-1.py": "new", "98_derivatives.py": "d"}
    for name, code in uploads.items():
        (tmp_path / f"ada_7_{name}").write_text(code)
    [found] = find_submissions(tmp_path, tmp_path, [])
    assert found.read(1) == {TASK: b"new", "module0_operators/derivatives.py": b"d"}


def test_one_workspace_is_not_a_class(tmp_path):
    skeleton.write(tmp_path, TASK, "")
    with pytest.raises(UsageError, match="single workspace"):
        find_submissions(tmp_path, tmp_path, [])


def commit_all(root, day):
    for words in (["init"], ["add", "."], ["commit", "-m", "Work"]):
        subprocess.run(
            ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *words],
            cwd=root,
            env=os.environ | dict.fromkeys(DATES, f"2027-03-0{day}T12:00:00Z"),
            capture_output=True,
            check=True,
        )


@pytest.fixture
def repository(tmp_path):
    """Ada's, with a commit at noon on each of the first three days of March."""
    pytest.importorskip("dulwich")
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    root = tmp_path / "class/ada"
    for day in (1, 2, 3):
        skeleton.write(root, TASK, f"day = {day}")
        commit_all(root, day)
    return root


def test_a_repository_is_read_as_it_stood_and_runs_nothing(repository, tmp_path):
    touch = f"touch {tmp_path / 'ran'}"
    with open(repository / ".git/config", "a") as config:
        config.write(f'[core]\nfsmonitor = {touch}\n[filter "x"]\nsmudge = {touch}\n')
    skeleton.write(repository, ".git/info/attributes", "* filter=x")
    history = git.History(repository)
    [commit] = history.tips(datetime.fromisoformat("2027-03-02T13:00+01:00"))
    with git.opened(repository, commit.id) as members:
        assert (files.own_files(members), commit.committed.day) == ({TASK: b"day = 2"}, 2)
    assert history.tips(datetime.fromisoformat("2027-03-01T11:59Z")) == []
    assert not (tmp_path / "ran").exists()


def test_each_repository_is_cut_at_its_owners_deadline(repository, tmp_path, capsys):
    from bowdrill.cli import main

    for name in ("bob", "cyd", "dee"):
        shutil.copytree(repository, repository.with_name(name))
    shutil.copytree(repository / ".git", repository.with_name("eve.git"))
    shutil.rmtree(repository.with_name("dee") / ".git/objects")
    (repository.with_name("dee") / ".git/objects").mkdir()
    (tmp_path / "course.toml").write_text(
        'extensions = [{student = "bob", days = 1}]\ndeadlines.0 = 2027-03-01 21:00:00Z'
    )
    skeleton.write(
        tmp_path, "marks/overrides-module0.csv", "student,submitted\ncyd,2027-03-03 13:00Z"
    )
    options = ["--out", tmp_path / "marks", "--settings", tmp_path / "course.toml", "--dry-run"]
    assert main(["grade", str(tmp_path / "class"), "--module", "0", *map(str, options)]) == 0
    ada, bob, cyd, dee, eve = capsys.readouterr().out.splitlines()[-5:]
    assert "handed in 2027-03-01" in ada and "has later work" in ada
    assert "handed in 2027-03-02" in bob and "days late" not in bob
    assert "days late 2" in cyd and "has later work" not in cyd
    assert dee.startswith("dee: unreadable") and "damaged" in dee
    assert eve.startswith("eve: ready") and "handed in 2027-03-01" in eve


def test_a_release_s_own_commit_is_not_marked_in_place_of_late_work(repository, tmp_path, capsys):
    from bowdrill.cli import main

    for day, code in (4, skeleton.pristine(TASK)), (6, skeleton.solution(TASK)):
        skeleton.write(repository, TASK, code)
        commit_all(repository, day)
    (tmp_path / "course.toml").write_text("deadlines.0 = 2027-03-05 21:00:00Z")
    options = ["--out", tmp_path / "marks", "--settings", tmp_path / "course.toml", "--dry-run"]
    assert main(["grade", str(tmp_path / "class"), "--module", "0", *map(str, options)]) == 0
    said = capsys.readouterr().out
    assert "ada: pending, no work was committed by the deadline" in said
    assert "2027-03-06 12:00:00+00:00, in their `submitted` cell" in said


def test_a_repository_cannot_borrow_a_classmates_history(repository):
    skeleton.write(repository, ".git/objects/info/alternates", "../../../bob/.git/objects")
    with pytest.raises(Unreadable, match="borrows its history"):
        git.History(repository)
