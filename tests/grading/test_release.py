"""What a release holds and withholds, releasing again, the lock, and the students' CI."""

import csv
import json
import re
import runpy
import shutil
import subprocess
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bowdrill import lock, paths
from bowdrill.course import manifest, skeleton, workspace
from bowdrill.course.git import git
from tests.grading import term as terms
from tests.grading.term import ARITHMETIC, PRIVATE_SOLUTION, SUITE, append, commit, edit, solve

term = terms.term
IDIOM = "returnaifconditionelseb"  # All of `where`, and the only way to say it in Python.
SHORTEST = 20  # Less than this, as in `return a - b`, is found in any program.


def squeeze(code):
    return re.sub(r"#.*|\s+", "", code)


def every_object(repository):
    """Every commit, tree and blob, whether or not a branch still reaches it."""
    return git(repository, "cat-file", "--batch-all-objects", "--batch")


def tasks_given_away(text):
    """Look for each function's solution, and for each three lines that follow one another in it."""
    text, found = squeeze(text), set()
    for task in manifest.load().values():
        stub = squeeze(skeleton.pristine(task.file))
        for indent, rest in re.findall(
            r"^( *)# SOLUTION\n((?:\1.*\n|\n)+)", skeleton.solution(task.file), re.MULTILINE
        ):
            lines = list(filter(None, map(squeeze, rest.splitlines())))
            run = 3 if indent else 8  # A whole page has imports and signatures, as any file does.
            pieces = ("".join(lines[at : at + run]) for at in range(max(len(lines) - run + 1, 1)))
            telling = (piece for piece in pieces if len(piece) >= SHORTEST)
            if any(piece in text and piece not in stub + IDIOM for piece in telling):
                found.add(task.name)
    return found


def test_no_git_object_of_a_whole_release_holds_a_solution_or_a_secret(term, tmp_path):
    students, instructor = term.copy(tmp_path)
    term.run(instructor, "release", students, "--through=4", term.settings)
    objects = every_object(students)
    assert "module4_nn" in git(students, "ls-tree", "HEAD")
    assert tasks_given_away(objects) == set()
    secrets = (PRIVATE_SOLUTION, *terms.SECRETS)
    assert [secret for secret in secrets if secret in objects] == []
    assert not re.search(
        r"(?m)^(audit|grading|solutions)/|/(audit|grading|solutions)/", git(students, "ls-files")
    )
    # The same search finds them all where they are.
    private = every_object(instructor)
    assert tasks_given_away(private) == set(manifest.load())
    assert all(secret in private for secret in secrets)
    assert git(instructor, "branch", "--show-current") == "solutions"


def test_a_module_that_is_not_released_has_no_file_and_commands_say_so(term, tmp_path):
    root = term.clone(tmp_path / "ada", term.students)
    names = git(root, "ls-files")
    assert "module1_autodiff/backprop.py" in names and "mnist_sample/train-images" in names
    assert not re.search(r"module[234]|(lessons|diagnoses)/layout|chapters/tensors", names)
    (root / "script.py").write_text("import torch\ntorch.zeros(1)\n")
    for words in (
        "check 2",
        "hint layout",
        "test layout",
        "bench",
        "show storage",
        "run script.py",
    ):
        assert "not released yet" in term.drill(root, *words.split(), status=2)
    assert "Not released yet: modules 2, 3, 4" in term.drill(root, "status")
    demo = term.drill(root, "demo", status=2)
    assert re.search(r"still to do .*arithmetic.*\n.*\n.*not released yet: layout.*cnn", demo)


def test_a_student_follows_the_readme_and_the_zip_is_graded_with_a_private_task(term, tmp_path):
    root = term.clone(tmp_path / "ada")
    readme = (root / "README.md").read_text(encoding="utf-8")

    def follow(words, **options):
        assert f"\npython drill.py {words}\n" in readme
        return term.drill(root, *words.split(), **options)

    assert f"Next: edit {ARITHMETIC}" in follow("status")
    assert "todo" in follow("check arithmetic", status=1)
    solve(root)
    assert "passed" in follow("check arithmetic")
    assert "Module 1 is new" in follow("update")
    assert "# Deep learning, $spring" in (root / "README.md").read_text(encoding="utf-8")
    statuses = json.loads(term.drill(root, "status", "--json"))["tasks"]
    assert [task["name"] for task in statuses if task["status"] != "todo"] == ["arithmetic"]

    stub = 'raise NotImplementedError("hard_step")'
    edit(root / "module0_operators/hard_step.py", stub, "return min(max(x, 0.0), 1.0)")
    (root / "module1_autodiff/sgd.py").unlink()
    (root / "module0_operators/module_tree.py").write_text("def broken(:\n")
    append(root / terms.GIVEN, "# mine\n")
    append(root / SUITE, "# mine\n")
    said = follow("submit")
    for line in (
        "2 of 16 tasks pass",
        "failed   module-tree",
        "sgd.py is missing",
        "todo     rules",
    ):
        assert line in said
    assert f"Left out {terms.GIVEN}" in said and f"Left out {SUITE}" in said

    (tmp_path / "class").mkdir()
    shutil.copy(root / "submission.zip", tmp_path / "class/ada.zip")
    options = (f"--out={tmp_path / 'marks'}", "--module=0", term.settings, "--unconfined")
    term.run(term.instructor, "grade", tmp_path / "class", *options)
    with open(tmp_path / "marks/grades.csv", encoding="utf-8-sig") as table:
        ada = next(row for row in csv.DictReader(table) if row["student"] == "ada")
    assert [float(ada[name]) for name in ("arithmetic", "hard-step", "total")] == [2, 2.5, 4.5]


def test_a_revealed_module_carries_a_student_who_fell_behind(term, tmp_path):
    students, instructor = term.copy(tmp_path)
    root = term.clone(tmp_path / "ada", students)
    (root / ARITHMETIC).write_text("my_attempt = (\n")
    solve(root, "module1_autodiff/rules.py")
    assert "has not revealed arithmetic" in term.drill(root, "borrow", "0", status=2)

    before = git(students, "rev-parse", "HEAD")
    edit(instructor / "course.toml", "2027-03-01", "2001-03-01")
    term.run(instructor, "release", students, "--reveal=0", f"--settings={instructor}/course.toml")
    assert git(students, "rev-parse", "HEAD~") == before
    assert tasks_given_away(every_object(students)) == {t.name for t in manifest.select("0")}
    assert "borrow 0" in term.drill(root, "update")
    term.drill(root, "borrow", "0")
    assert "Provisional marks: 4 of 4" in term.drill(root, "score", "rules")
    assert "Provisional marks: 0 of" in term.drill(root, "score", "0")
    assert "not revealed" in term.drill(root, "borrow", "backprop", status=2)
    assert (root / ARITHMETIC).read_text() == "my_attempt = (\n"


def test_releasing_again_keeps_the_instructors_commits_and_stops_at_a_clash(term, tmp_path):
    students, instructor = term.copy(tmp_path)

    def release(*options, **expected):
        return term.run(instructor, "release", students, term.settings, *options, **expected)

    assert "Nothing is new" in release()
    edit(students / "README.md", "## Start", "Office hours are on Monday.\n\n## Start")
    assert "uncommitted" in release("--through=2", status=2)
    append(students / SUITE, "# Mended here.\n")
    commit(students)
    own = git(students, "rev-parse", "HEAD")
    release("--through=2", "--url=git@example.invalid:course.git")
    git(students, "merge-base", "--is-ancestor", own, "HEAD")
    readme = (students / "README.md").read_text(encoding="utf-8")
    assert "Monday" in readme and "update git@example.invalid:course.git" in readme

    append(instructor / SUITE, "# Mended there.\n")
    head = git(students, "rev-parse", "HEAD")
    assert f"clash with this release, in {SUITE}" in release(status=2)
    assert (git(students, "rev-parse", "HEAD"), git(students, "status", "--short")) == (head, "")


def test_a_mistaken_release_changes_nothing(term, tmp_path):
    students, instructor = term.copy(tmp_path)
    head, settings = git(students, "rev-parse", "HEAD"), term.settings
    skeleton.write(tmp_path, "thesis/chapter.tex", "mine")
    skeleton.write(tmp_path, "other/notes.txt", "mine")
    git(tmp_path / "other", "init")
    commit(tmp_path / "other")
    for project, words, cause in [
        (paths.PROJECT, [tmp_path / "thesis"], "something else in it"),
        (paths.PROJECT, [tmp_path / "other"], "something else in it"),
        (paths.PROJECT, [instructor], "something else in it"),
        (paths.PROJECT, [tmp_path / "new", f"--instructor={tmp_path / 'new/in'}"], "inside"),
        (paths.PROJECT, [students, f"--instructor={tmp_path / 'new'}"], "there is none in"),
        (instructor, [students, "--no-settings"], "Name that file again"),
        (instructor, [students, settings, "--through=0"], "cannot be taken back"),
        (instructor, [students, settings, "--reveal=2"], "not released"),
        (instructor, [students, settings, "--url=https://token@example.invalid/c"], "no password"),
    ]:
        assert cause in term.run(project, "release", *words, status=2)
    edit(instructor / "solutions/module0_operators/hard_step.py", "# SOLUTION", "# solution")
    assert "with a # SOLUTION line" in term.run(instructor, "release", students, settings, status=2)
    assert git(students, "rev-parse", "HEAD") == head
    assert PRIVATE_SOLUTION not in every_object(students)
    assert {path.name for path in tmp_path.iterdir()} == {
        students.name,
        instructor.name,
        "thesis",
        "other",
    }


def test_the_classroom50_autograder_writes_whole_provisional_scores(term, tmp_path):
    root = term.clone(tmp_path / "ada", term.students)
    skeleton.write(root, "module0_operators/hard_step.py", f"def hard_step(x): {PRIVATE_SOLUTION}")
    script = (term.instructor / "grading/release/autograder.py",)
    assert "SUBMISSION_TAG" in term.drill(root, start=script, status=2)
    runner = dict.fromkeys(("COMMIT_URL", "RELEASE_URL", "REVIEW_URL"), "https://example.invalid")
    runner |= {"CLASSROOM": "dl", "ASSIGNMENT": "drill", "ASSIGNMENT_TYPE": "individual"}
    term.drill(root, start=script, USERNAME="ada", SUBMISSION_TAG="submit/1", **runner)
    result = json.loads((root / "result.json").read_bytes())
    assert set(result) == {
        *("schema", "classroom", "assignment", "assignment_type", "owner", "submission", "commit"),
        *("release", "review", "datetime", "score", "max-score", "tests"),
    }
    points = {
        t.name: t.points for t in manifest.load().values() if t.module <= 1 and not t.optional
    }
    most = sum(points.values()) - points["stable-functions"] - points["xor-by-hand"] + 2.5
    assert (result["owner"], result["score"], result["max-score"]) == ("ada", 250, most * 100)
    assert all(
        type(row[key]) is int
        for row in (result, *result["tests"])
        for key in ("score", "max-score")
    )
    assert "Provisional marks: 2.5 of" in (root / "release-body.md").read_text()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_workflow(term):
    subprocess.run(["actionlint", ".github/workflows/check.yml"], cwd=term.students, check=True)


def test_the_lock_pins_every_dependency_names_no_host_and_is_in_both_repositories(term):
    pins = {canonicalize_name(pin.name): str(pin.specifier) for pin in lock.pins()}
    assert all(re.fullmatch(r"==[\w.]+", pin) for pin in pins.values())
    recipe = tomllib.loads((paths.PROJECT / "pyproject.toml").read_text(encoding="utf-8"))
    for need in map(Requirement, recipe["project"]["dependencies"]):
        if not need.marker or need.marker.evaluate():
            pin = pins.get(canonicalize_name(need.name))
            assert pin and pin[2:] in need.specifier, f"{need}: run `python -m bowdrill.lock`"
    assert not re.search(r"(?m)://|^-", lock.FILE.read_text())
    for project in (term.students / workspace.TOOLS, term.instructor):
        assert (project / "bowdrill" / lock.FILE.name).read_bytes() == lock.FILE.read_bytes()


def test_drill_installs_the_locked_versions_and_again_when_they_change(term, tmp_path, monkeypatch):
    root, calls = term.clone(tmp_path / "ada"), []
    drill = runpy.run_path(str(root / "drill.py"))
    workspace.write(root, {drill["PYTHON"]: b""})
    monkeypatch.setattr(subprocess, "call", lambda words, **_: calls.append(words) or 0)

    def installs():
        drill["find_python"]()
        return [words for words in calls if "pip" in words]

    (pip,) = installs()
    constraints = root / workspace.TOOLS / "bowdrill" / lock.FILE.name
    assert constraints.samefile(pip[pip.index("--constraint") + 1]) and len(installs()) == 1
    append(constraints, "six==1.17.0\n")
    assert len(installs()) == 2


def test_other_versions_than_the_locked_ones_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "FILE", tmp_path / "constraints.txt")
    lock.FILE.write_text(f"pytest=={pytest.__version__}\nnumpy==1.0 ; python_version < '3'\n")
    assert lock.warning() is None
    lock.FILE.write_text("pytest==1.0\n")
    assert f"pytest {pytest.__version__} (locked: 1.0)" in lock.warning()
