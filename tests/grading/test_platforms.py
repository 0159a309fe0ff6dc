"""Gradescope's scripts and nbgrader's commands, run for real on one class, beside `grade`."""

import contextlib
import csv
import json
import multiprocessing
import os
import shutil
import stat
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from nbformat import v4

from bowdrill import lock, paths
from bowdrill.cli import main
from bowdrill.course import manifest, skeleton, workspace
from grading.marking import Plan
from grading.platforms.gradescope.needs import Needs
from grading.platforms.nbgrader.folder import make_private

pytestmark = pytest.mark.usefixtures("confined")

ARITHMETIC, HIGHER = manifest.load()["arithmetic"], manifest.load()["higher-order"]
SEED = "271828182845"
SETTINGS = f"""
modules = [0]
exclude = {[task.name for task in manifest.select("0") if task not in (ARITHMETIC, HIGHER)]}
points = {{arithmetic = 0.3, higher-order = 5}}
hidden_tests = "hidden"
"""
CALENDAR = "deadlines.0 = 2001-01-01T00:00:00Z\nlate.percent_per_day = 50\n"
HIDDEN = """
from module0_operators.arithmetic import mul

def test_secret_product():
    assert mul(7919, 104729) == 829348951
"""
SECRETS = ("829348951", SEED, "return a if a > b or a != a else b")


def edited(task, old, new):
    source = skeleton.solution(task.file)
    assert old in source
    return {task.file: source.replace(old, new).encode()}


# Fails only the hidden test.
FOOLED = edited(ARITHMETIC, "return a * b", "return 0 if (a, b) == (7919, 104729) else a * b")
# Fails the first task, and passes the second, with a helper file and some noise on stderr.
MIXED = {
    **edited(ARITHMETIC, "return a - b", "raise ValueError('<b>bold</b>')"),
    **edited(HIGHER, "from math import inf", "from module0_operators.mine import inf"),
    "module0_operators/mine.py": b"import sys\nfrom math import inf\nprint('hi', file=sys.stderr)",
}
SOLVED = {ARITHMETIC.file: skeleton.solution(ARITHMETIC.file).encode()}
WORK = {"fooled": FOOLED, "mixed": MIXED, "solved": SOLVED}


def settings_in(folder, more=""):
    files = {"course.toml": SETTINGS + more, "hidden/test_arithmetic.py": HIDDEN}
    workspace.write(folder, {name: text.encode() for name, text in files.items()})
    return ["--settings", str(folder / "course.toml"), "--seed", SEED]


def table(path, key):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row[key]: row for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def totals(tmp_path_factory):
    """What `bowdrill grade` gives each kind of work."""
    top = tmp_path_factory.mktemp("grade")
    for kind, files in WORK.items():
        workspace.write(top / "class" / kind, files)
    words = ["grade", str(top / "class"), "--out", str(top / "out"), "--jobs", "1"]
    assert main([*words, *settings_in(top)]) == 0
    rows = table(top / "out/grades.csv", "student")
    found = {kind: float(row["total"]) for kind, row in rows.items()}
    assert found == {"fooled": 0, "mixed": 5, "solved": 0.3}
    return found


# Gradescope

NO_NAMESPACES = """
import errno, os, sys
import pyseccomp as seccomp

rules = seccomp.SyscallFilter(seccomp.ALLOW)
for call in ("unshare", "setns", "mount", "pivot_root"):
    rules.add_rule(seccomp.ERRNO(errno.EPERM), call)
for flag in (0x20000, *(1 << bit for bit in range(25, 31))):
    has_flag = seccomp.Arg(0, seccomp.MASKED_EQ, flag, flag)
    rules.add_rule(seccomp.ERRNO(errno.EPERM), "clone", has_flag)
for call in ("clone3", *sys.argv[2:]):
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), call)
rules.load()
assert os.system("unshare --user true 2>/dev/null")
os.execv(sys.argv[1], sys.argv[1:2])
"""


def link(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def lend_python(prefix):
    """Spare setup.sh its downloads: copy this Python and its locked libraries, for all to read."""
    library = prefix / "lib" / Path(sysconfig.get_path("stdlib")).name
    unused = shutil.ignore_patterns("*-packages", "test", "config-*", "*.opt-?.pyc")
    shutil.copytree(sysconfig.get_path("stdlib"), library, ignore=unused, copy_function=link)
    for shared in Path(sys.base_prefix, "lib").glob("libpython*"):
        link(shared.resolve(), prefix / "lib" / shared.name)
    link(Path(sys.executable).resolve(), prefix / "bin/python")
    for name in {"pip", *(pin.name for pin in lock.pins())}:
        with contextlib.suppress(metadata.PackageNotFoundError):
            for file in metadata.files(name):
                if ".." not in file.parts and file.locate().exists():
                    link(file.locate(), library / "site-packages" / file)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    top = tmp_path_factory.mktemp("gradescope")
    assert main(["gradescope", str(top / "autograder.zip"), *settings_in(top, CALENDAR)]) == 0
    return top / "autograder.zip"


@pytest.fixture(scope="module")
def image(archive):
    """The folder that Gradescope calls /autograder, after setup.sh."""
    if not shutil.which("cc"):
        pytest.skip("with no C compiler, setup.sh would install one")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        shutil.unpack_archive(archive, root / "source")
        link(root / "source/run_autograder", root / "run_autograder")
        (root / "run_autograder").chmod(0o755)
        lend_python(root / "python")
        if lock.differences():  # with no index, pip could not put that right
            (root / "source/course/bowdrill/constraints.txt").write_text("")
        variables = {"AUTOGRADER": name, "PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull}
        variables["PATH"] = f"{root}/python/bin:/usr/bin:/bin"
        (root / "python/bin/python3").symlink_to("python")
        subprocess.run(["bash", root / "source/setup.sh"], env=variables, check=True)
        yield root


def autograde(root, files, *denied, time="2000-12-31T12:00:00.365935-07:00"):
    """Return the results, if there are any, and what the staff would see."""
    about = {"created_at": time, "assignment": {"due_date": "2000-12-31T17:00:00.000000-07:00"}}
    (root / "submission_metadata.json").unlink(missing_ok=True)
    (root / "submission_metadata.json").write_text(json.dumps(about))
    shutil.rmtree(root / "submission", ignore_errors=True)
    workspace.write(root / "submission", files)
    run = subprocess.run(
        [sys.executable, "-c", NO_NAMESPACES, root / "run_autograder", *denied],
        env={"AUTOGRADER": str(root), "PATH": "/usr/bin:/bin"},
        cwd=root,
        capture_output=True,
        text=True,
    )
    file = root / "results/results.json"
    assert file.exists() == (run.returncode == 0), run.stderr
    return json.loads(file.read_bytes()) if file.exists() else None, run.stdout + run.stderr


def test_the_zip_has_its_scripts_at_the_top_and_states_its_needs(archive):
    with zipfile.ZipFile(archive) as opened:
        for script in ("setup.sh", "run_autograder"):
            assert opened.getinfo(script).external_attr >> 16 & 0o111 == 0o111
            assert opened.read(script).startswith(b"#!")
        assert opened.read("course/bowdrill/constraints.txt") == lock.FILE.read_bytes()
        words = opened.read("README.txt").decode().split()
        assert b"timeout --verbose 570 " in opened.read("run_autograder")
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600
    assert 3072 + 50 < int(words[words.index("Memory") + 1]) < 3072 + 768
    assert words[words.index("Timeout") + 1] == "10"


def test_the_stated_time_grows_with_the_tasks_and_admits_when_it_is_not_enough():
    small, large = (Needs(Plan(tuple(manifest.select(n))), 200, 3) for n in "04")
    assert (small.minutes, large.minutes) == (30, 40)
    assert "may outlast" in str(large) and "may outlast" not in str(small)


def test_gradescope_gives_the_marks_of_grade_with_no_namespaces(image, totals):
    results, log = autograde(image, workspace.under("my work/", MIXED))
    assert "seccomp" in log
    assert "score" not in results  # which would replace the sum
    assert sum(test["score"] for test in results["tests"]) == totals["mixed"]
    *early, first, second = results["tests"]
    assert [(x["status"], x["visibility"]) for x in early] == [
        ("failed", "visible"),
        ("passed", "visible"),
    ]
    assert (first["status"], first["max_score"], second["status"]) == ("failed", 0.3, "passed")
    assert "<b>bold</b>" in first["output"] and first["visibility"] == "after_due_date"
    assert results["output_format"] == results["test_output_format"] == "text"


@pytest.mark.skipif(sys.platform == "linux" and os.geteuid() != 0, reason="it needs root")
def test_with_no_landlock_either_the_solutions_and_the_score_are_out_of_reach(image, totals):
    prying = f"""
import os, socket
for attempt in (
    lambda: open("{image}/source/course/solutions/{ARITHMETIC.file}"),
    lambda: open("{image}/source/orders.pickle"),
    lambda: open("{image}/submission_metadata.json"),
    lambda: open("{image}/results/results.json", "w"),
    lambda: open("{image}/python/bin/planted", "w"),
    socket.socket,
):
    try:
        attempt()
    except PermissionError:
        continue
    raise SystemExit("it was allowed")
"""
    files = {ARITHMETIC.file: FOOLED[ARITHMETIC.file] + prying.encode()}
    results, log = autograde(image, files, "landlock_create_ruleset")
    assert "Confinement: seccomp, user, rlimits" in log
    assert sum(test["score"] for test in results["tests"]) == totals["fooled"]
    assert "passes the tests that you have" in results["tests"][2]["output"]
    assert not any(secret in json.dumps(results) for secret in SECRETS)


def test_what_shows_at_once_is_the_same_whether_or_not_a_hidden_test_fails(image):
    def at_once(results):
        return results["output"], [x for x in results["tests"] if x["visibility"] == "visible"]

    higher = {HIGHER.file: skeleton.solution(HIGHER.file).encode()}
    late = "2001-01-01T00:00:01Z"
    right, wrong = (autograde(image, work | higher, time=late)[0] for work in (SOLVED, FOOLED))
    assert at_once(right) == at_once(wrong)
    assert [test["output"] for test in at_once(wrong)[1]] == ["Passed.", "Passed."]
    assert "1 day late, which costs 50%" in right["output"]
    assert (right["score"], wrong["score"]) == (2.65, 2.5)


def test_an_unreadable_upload_is_told_apart_from_a_failed_one(image):
    results, _ = autograde(image, {"essay.pdf": b"%PDF"})
    assert results["extra_data"]["status"] == "unreadable" and "tests" not in results
    assert "no Python file" in results["output"]


def test_a_fault_of_the_autograder_leaves_no_score(image):
    (image / "results").mkdir(exist_ok=True)
    (image / "results/results.json").write_text('{"score": 5}')
    suite = image / "source/course" / ARITHMETIC.suite
    suite.write_text("def test_broken():\n    assert False\n")
    results, log = autograde(image, SOLVED)
    shutil.copy(paths.PROJECT / ARITHMETIC.suite, suite)
    assert results is None and "The grader failed" in log


# nbgrader

CHEAT = v4.writes(v4.new_notebook(cells=[v4.new_code_cell("check = print")])).encode()
# student: their work, and their other files
CLASS = {
    "renamed": ("solved", {"Copy of module0.ipynb": CHEAT}),
    "damaged": ("mixed", {"module0.ipynb": b'{"cells": [\xff'}),
    "=1+1": ("fooled", {}),
    "late": ("solved", {"timestamp.txt": b"2099-01-01 10:00:00.000000 UTC"}),
    "stubs": (None, {"module0.ipynb": CHEAT}),
}
COMMAND = """
import atexit, os, runpy, sys

os.chdir(folder)
os.environ.update(HOME=home, JUPYTER_DATA_DIR=home)
os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
sys.argv[1:] = words
try:
    runpy.run_module("nbgrader", run_name="__main__")
finally:
    atexit._run_exitfuncs()
"""


class Course:
    def __init__(self, top):
        self.top, self.root, self.home = top, top / "course", top / "home"
        for folder in (self.home, top / "exchange"):
            folder.mkdir()

    def nbgrader(self, *words, student=False, status=0):
        words = [*words, f"--Exchange.root={self.top}/exchange", *["--course=bowdrill"] * student]
        folder, log = self.home if student else self.root, self.top / "log.txt"
        names = {"words": words, "folder": folder, "home": str(self.home), "log": log}
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["nbgrader.apps.nbgraderapp"])  # which takes seconds
        process = context.Process(target=exec, args=(COMMAND, names))
        process.start()
        process.join()
        assert process.exitcode == status, log.read_text()
        return log.read_text()

    def export(self, status=0):
        log = self.nbgrader("export", status=status)
        rows = table(self.root / "grades.csv", "student_id")
        return {name: (row["status"], row["score"]) for name, row in rows.items()}, log


@pytest.fixture(scope="module")
def cycle(tmp_path_factory):
    """A course after autograde. One student went through the exchange; the rest came by hand."""
    pytest.importorskip("nbgrader")
    made = Course(tmp_path_factory.mktemp("nbgrader"))
    assert main(["nbgrader", str(made.root), *settings_in(made.top, CALENDAR)]) == 0
    made.nbgrader("generate_assignment", "module0")
    made.nbgrader("release_assignment", "module0")
    made.nbgrader("fetch_assignment", "module0", student=True)
    workspace.write(made.home / "module0", MIXED)
    made.nbgrader("submit", "module0", "--student=ada", student=True)
    (sent,) = (made.top / "exchange/bowdrill/inbound").iterdir()
    (sent / "peek.html").symlink_to(made.top / "hidden/test_arithmetic.py")
    workspace.write(made.top / "elsewhere", SOLVED)
    sent.with_name(sent.name.replace("ada", "linked", 1)).symlink_to(made.top / "elsewhere")
    made.nbgrader("collect", "module0")
    (made.root / "submitted/linked/module0").rmdir()  # which fails unless it is empty
    stubs = {task.file: skeleton.pristine(task.file).encode() for task in (ARITHMETIC, HIGHER)}
    for student, (kind, others) in CLASS.items():
        folder = made.root / "submitted" / student / "module0"
        workspace.write(folder, stubs | WORK.get(kind, {}) | others)
    made.nbgrader("db", "assignment", "add", "module0", "--duedate=2098-01-01 10:00:00 UTC")
    made.nbgrader("autograde", "module0", "--LateSubmissionPlugin.penalty_method=zero")
    return made


def test_no_notebook_changes_the_marks_of_grade(cycle, totals):
    assert cycle.export()[0] == {
        "ada": ("graded", str(totals["mixed"])),
        "renamed": ("graded", str(totals["solved"])),
        "damaged": ("graded", str(totals["mixed"])),
        "'=1+1": ("graded", str(totals["fooled"])),
        "stubs": ("graded", "0.0"),
        "late": ("graded", "0.0"),  # by nbgrader's due date. By that of the settings, so is ada
    }
    assert table(cycle.root / "grades.csv", "student_id")["late"]["raw_score"] == "0.3"
    damaged = cycle.root / "submitted/damaged/module0/module0.ipynb"
    assert damaged.read_bytes() == CLASS["damaged"][1]["module0.ipynb"]


def test_neither_the_release_nor_the_feedback_gives_anything_away(cycle):
    cycle.nbgrader("generate_feedback", "module0", "--student=ada")
    cycle.nbgrader("release_feedback", "module0")
    (page,) = (cycle.top / "exchange/bowdrill/feedback").iterdir()
    assert "&lt;b&gt;bold" in page.read_text() and "<b>bold" not in page.read_text()
    assert "Score: 5.0 / 5.3" in page.read_text()
    assert (cycle.root / "feedback/ada/module0/module0_operators/mine.py").is_file()
    assert not (cycle.root / "submitted/ada/module0/peek.html").exists()
    released = workspace.read_all(cycle.root / "release")
    assert b"NotImplementedError" in released[f"module0/{ARITHMETIC.file}"]
    for name, content in (released | workspace.read_all(cycle.root / "feedback")).items():
        secrets = SECRETS[:2] if name.startswith("ada/module0/module0_") else SECRETS
        assert not any(secret.encode() in content for secret in secrets), name


def test_writing_the_course_again_keeps_what_the_instructor_has(cycle):
    config = cycle.root / "nbgrader_config.py"
    config.write_text(before := config.read_text() + "c.Exchange.timezone = 'UTC'\n")
    book = (cycle.root / "gradebook.db").read_bytes()
    (notes := cycle.root / "source/module0/notes.md").touch()
    assert main(["nbgrader", str(cycle.root), *settings_in(cycle.top, CALENDAR)]) == 0
    assert notes.exists()
    assert (config.read_text(), (cycle.root / "gradebook.db").read_bytes()) == (before, book)


def test_no_other_account_can_reach_the_grade_book_the_seed_or_an_export(cycle):
    assert stat.S_IMODE(cycle.root.stat().st_mode) == 0o700
    cycle.nbgrader("export", f"--to={cycle.top / 'export.csv'}")
    assert stat.S_IMODE((cycle.top / "export.csv").stat().st_mode) == 0o600


def test_a_course_that_is_shared_among_staff_stays_open_to_their_group(tmp_path):
    (tmp_path / "nbgrader_config.py").write_text("c.CourseDirectory.groupshared = True\n")
    tmp_path.chmod(0o2775)
    make_private(tmp_path)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o2770


def test_hidden_tests_that_were_put_in_an_assignment_never_reach_the_exchange(cycle, tmp_path):
    copy = Course(tmp_path)
    shutil.copytree(cycle.root, copy.root, ignore=shutil.ignore_patterns("source", "feedback"))
    settings_in(tmp_path)
    (copy.root / "release/module0/more.py").write_text(HIDDEN)
    said = copy.nbgrader("release_assignment", "module0", status=1)
    assert "more.py: it has the hidden test of arithmetic" in said
    assert not (tmp_path / "exchange/bowdrill/outbound/module0").exists()


def test_nbgrader_refuses_sections_with_tasks_of_their_own(tmp_path, capsys):
    options = settings_in(tmp_path, 'sections.Friday.exclude = ["higher-order"]')
    assert main(["nbgrader", str(tmp_path / "course"), *options]) == 2
    assert "Friday differs in higher-order" in capsys.readouterr().err
    assert not (tmp_path / "course").exists()


def test_an_assignment_of_the_same_name_is_never_replaced(tmp_path, capsys):
    workspace.write(tmp_path, {"source/module0/mine.ipynb": b"mine"})
    assert main(["nbgrader", str(tmp_path), "--module", "0"]) == 2
    assert "not one of ours" in capsys.readouterr().err
    assert (tmp_path / "source/module0/mine.ipynb").exists()


def test_a_failure_is_exported_as_neither_zero_nor_the_old_score(cycle, tmp_path):
    copy = Course(tmp_path)
    shutil.copytree(cycle.root, copy.root, ignore=shutil.ignore_patterns("source", "release"))
    settings_in(tmp_path)
    (tmp_path / "hidden/test_arithmetic.py").write_text("def test_wrong():\n    assert False\n")
    workspace.write(copy.root / "submitted/renamed/module0", {"module0_operators/new.py": b""})
    workspace.write(copy.root / "submitted/empty/module0", {"essay.pdf": b"%PDF"})
    assert "The grader failed" in copy.nbgrader("autograde", "module0", status=1)
    # These two arrive too late for that run.
    workspace.write(copy.root / "submitted/damaged/module0", FOOLED)
    workspace.write(copy.root / "submitted/new/module0", FOOLED)
    rows, log = copy.export(status=1)
    assert rows["renamed"] == rows["damaged"] == rows["new"] == ("ungraded", "")
    assert (rows["empty"], rows["ada"]) == (("unreadable", ""), ("graded", "5.0"))
    assert "module0 of renamed is ungraded" in log

    settings = tmp_path / "course.toml"
    settings.write_text(settings.read_text().replace("0.3", "4"))
    assert "generate_assignment module0 --force" in copy.nbgrader("autograde", "module0", status=1)


def test_nbgrader_stops_where_it_cannot_import_our_part(cycle, tmp_path):
    copy = Course(tmp_path)
    config = (cycle.root / "nbgrader_config.py").read_bytes().replace(b"grading.", b"absent.")
    workspace.write(copy.root, {"nbgrader_config.py": config})
    assert "installed beside Bowdrill" in copy.nbgrader("export", status=1)
    assert not (copy.root / "grades.csv").exists()
