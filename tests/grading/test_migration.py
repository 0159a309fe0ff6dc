"""What the first release made opens with nothing lost, and its courses keep their maximum."""

import importlib.util
import json
import re
import shutil
import zipfile

import pytest

from bowdrill import paths
from bowdrill.course import manifest, migration, workspace
from bowdrill.course.borrowing import PROVIDED
from bowdrill.course.git import GitError, git
from bowdrill.course.migration import NEW, OLD
from grading.intake.files import Unreadable, read_submission
from tests.grading.term import Runner, append, commit, edit

RELEASED = "0a0244c"
QUICK = ["merge-axes", "fold-views", "simplify"]
HELPER = f"# Zo\xeb's own\r\nfrom {OLD}.merge_axes import merge_axes\r\nmy_{OLD} = 1\r\n".encode()
PRIVATE = {
    f"solutions/{OLD}/count_axes.py": f'''\
from {OLD}.merge_axes import merge_axes


def count_axes(layout):
    """Return how many axes are left after merging."""
    # SOLUTION
    return len(merge_axes([layout])[0].shape)
''',
    "tests/module3/test_count_axes.py": f"""\
from module2_tensors.layout import contiguous
from {OLD}.count_axes import count_axes

def test_one():
    assert count_axes(contiguous((2, 3))) == 1
""",
}
ASKS = """
import torch
from module3_fast.given.devices import has_compiler
from module3_fast.given.written import is_written

print(has_compiler(), is_written("split_sums", "window_sums"))
"""
ENTRY = """
[[task]]
name = "count-axes"
title = "Count axes"
module = 3
track = "core"
needs = ["merge-axes"]
points = 1
hours = 0.25
"""


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    return Runner(tmp_path_factory.mktemp("migration").resolve())


@pytest.fixture(scope="module")
def old(shell):
    """The first release of Bowdrill."""
    try:
        git(paths.PROJECT, "archive", "-0", f"--output={shell.folder / 'old.zip'}", RELEASED)
    except GitError:
        pytest.skip("this copy of Bowdrill has no history")
    shutil.unpack_archive(shell.folder / "old.zip", shell.folder / "old")
    return shell.folder / "old"


def solve(old, root, *names):
    """Solve some tasks and all below them as a student would have, with a remark in each."""
    for task in manifest.with_prerequisites([manifest.load()[name] for name in names]):
        if task.edition == 1:
            file = migration.old_name(task.file)
            source = (old / "solutions" / file).read_text("utf-8")
            (root / file).write_text(source.replace("# SOLUTION", "# my way"), "utf-8")


def verdicts(shell, project, root, what):
    words = "check", what, "--json", f"--workspace={root}"
    printed = shell.run(project, *words, status=None).partition("\n{")
    document = json.JSONDecoder().raw_decode("".join(printed[1:]).strip() or printed[0])[0]
    return {task["name"]: task["status"] for task in document["tasks"]}


def expect_nothing_lost(before, root, as_it_came):
    """Each line that the student wrote is in its file, and each file that changed has a backup."""
    after = workspace.read_all(root)
    assert not (root / OLD).exists()
    for name, content in before.items():
        if name.startswith(".bowdrill/") or content == as_it_came.get(name):
            continue
        own = set(content.splitlines()) - set(as_it_came.get(name, b"").splitlines())
        kept = after[migration.new_name(name)].splitlines()
        assert "/given/" in name or {migration.new_content(name, x) for x in own} <= set(kept), name
        copies = [after[other] for other in after if other.endswith(name)]
        assert content in copies, name


def test_only_the_whole_name_changes():
    mended = migration.new_content("a.py", HELPER)
    assert mended == HELPER.replace(f"from {OLD}".encode(), f"from {NEW}".encode())
    assert migration.new_content("a.ipynb", rb'"x\nmodule3_kernels.a"') == rb'"x\nmodule3_fast.a"'
    assert migration.new_content("a.png", HELPER) == HELPER


def test_a_solved_workspace_passes_its_compiler_tasks_and_keeps_every_line(shell, old, tmp_path):
    shell.run(old, "new", root := tmp_path / "ada")
    as_it_came = workspace.read_all(root)
    solve(old, root, *manifest.load())
    before = workspace.read_all(root)
    assert "update" in shell.run(paths.PROJECT, "status", f"--workspace={root}", status=2)
    said = shell.run(paths.PROJECT, "update", f"--workspace={root}")
    assert "kept " not in said
    assert all(task.name in said for task in manifest.load().values() if task.edition > 1)
    expect_nothing_lost(before, root, as_it_came)
    assert verdicts(shell, paths.PROJECT, root, "jit") == {"jit": "passed"}

    # With only the tools that travel with it, it still compiles, and as well as it did.
    (root / "asks.py").write_text(ASKS, "utf-8")
    assert "True True" in shell.drill(root, "run", "asks.py")
    assert "can fuse and replay" in shell.drill(root, "status")
    assert verdicts(shell, paths.PROJECT, root, "inlining") == {"inlining": "todo"}
    assert "Nothing is new" in shell.run(paths.PROJECT, "update", f"--workspace={root}")

    edit(root / NEW / "inlining.py", 'raise NotImplementedError("inline")', "return None")
    assert verdicts(shell, paths.PROJECT, root, "schedule") == {"schedule": "blocked"}
    shell.drill(root, "borrow", "inlining")
    assert "passed  schedule" in shell.drill(root, "check", "schedule")


def test_no_old_task_has_come_to_need_more_than_what_is_provided(old):
    then, below = manifest.load(old / "bowdrill/course.toml"), {}
    for name, task in then.items():
        below[name] = {name}.union(*(below[other] for other in task.needs))
    assert list(then) == [name for name, task in manifest.load().items() if task.edition == 1]
    for name in then:
        now = manifest.with_prerequisites([manifest.load()[name]])
        assert {task.name for task in now if not task.once_given} == below[name], name


def test_a_half_done_workspace_keeps_its_verdicts_loans_and_notes(shell, old, tmp_path):
    shell.run(old, "new", root := tmp_path / "ada")
    as_it_came = workspace.read_all(root)
    solve(old, root, "merge-axes")
    edit(root / OLD / "fold_views.py", 'raise NotImplementedError("index_at")', "return ()")
    append(root / OLD / "given/graph.py", "# an experiment\n")
    notebook = json.dumps({"cells": [{"source": f"# my notes\nimport {OLD}.jit"}]}).encode()
    own = {f"{OLD}/helper.py": HELPER, f"{OLD}/notes.txt": b"hm", "module4_nn/mine.py": HELPER}
    workspace.write(root, own | {"lessons/jit.ipynb": notebook})
    shell.run(old, "borrow", "lazy-graph", f"--workspace={root}")
    names = [*QUICK, "lazy-graph"]
    then, before = [verdicts(shell, old, root, name) for name in names], workspace.read_all(root)
    assert len({status for each in then for status in each.values()}) == 4

    shell.run(paths.PROJECT, "update", f"--workspace={root}")
    expect_nothing_lost(before, root, as_it_came)
    assert [verdicts(shell, paths.PROJECT, root, name) for name in names] == then
    assert f"import {NEW}.jit" in (root / "lessons/jit.ipynb").read_text("utf-8")
    assert "Nothing is new" in shell.run(paths.PROJECT, "update", f"--workspace={root}")


def test_a_course_with_a_private_task_and_its_students_move_on(shell, old, tmp_path, confined):
    students, instructor = tmp_path / "course", tmp_path / "course-instructor"
    shell.run(old, "release", students, "--through=3")
    workspace.write(instructor, {name: text.encode() for name, text in PRIVATE.items()})
    append(instructor / "bowdrill/course.toml", ENTRY)
    append(instructor / "tests/module3/test_merge_axes.py", f"\nimport {OLD}.merge_axes\n")
    commit(instructor)
    shell.run(instructor, "release", students)
    git(tmp_path, "clone", "--quiet", students, root := tmp_path / "class/ada")
    as_it_came = workspace.read_all(root)
    solve(old, root, "merge-axes")
    (root / OLD / "count_axes.py").write_text(PRIVATE[f"solutions/{OLD}/count_axes.py"], "utf-8")
    shell.drill(root, "submit", "count-axes", f"--out={tmp_path / 'class/bob.zip'}")
    before = workspace.read_all(root)

    def marks(name):
        shell.run(instructor, "grade", tmp_path / "class", f"--out={tmp_path / name}", "--module=3")
        rows = (tmp_path / name / "grades.csv").read_text("utf-8-sig").splitlines()[1:]
        return [row.split(",")[:3] for row in rows]

    then = marks("marks")
    assert float(then[0][1]) == float(then[1][1]) == manifest.load()["merge-axes"].points + 1

    shell.run(paths.PROJECT, "release", students)
    assert not git(instructor, "ls-files", f"*/{OLD}/*") + git(students, "ls-files", f"{OLD}/*")
    assert f"import {NEW}.merge" in (students / "tests/module3/test_merge_axes.py").read_text()
    assert "len(merge_axes" not in (students / NEW / "count_axes.py").read_text()

    shell.drill(root, "update")  # with the old tools, which know nothing of the new name
    assert marks("marks") == then, "ada now has both folders, and bob's zip has only the old"
    assert "update" in shell.drill(root, "check", "count-axes", status=2)
    assert "inlining" in shell.drill(root, "update")
    expect_nothing_lost(before, root, as_it_came)
    assert "passed  count-axes" in shell.drill(root, "check", "count-axes")

    later = [task for task in manifest.select("all") if task.edition > 1 and task.module <= 3]
    theirs = manifest.load(root / workspace.TOOLS / "bowdrill/course.toml")
    assert {(theirs[task.name].points, theirs[task.name].optional) for task in later} == {(0, True)}
    (instructor / "course.toml").write_text("edition = 2\n", "utf-8")
    assert "your students were given their code" in shell.run(instructor, "release", students)
    assert (students / PROVIDED / NEW / "inlining.py").is_file()
    more = sum(task.points for task in later if task.module == 3)
    assert [[n, total, float(most) - more] for n, total, most in marks("marks")] == [
        [n, total, float(most)] for n, total, most in then
    ]


def test_a_course_that_asks_before_a_module_is_out_gives_none_of_its_code(shell, old, tmp_path):
    students, instructor = tmp_path / "course", tmp_path / "course-instructor"
    shell.run(old, "release", students, "--through=0")
    assert "edition = 2" in shell.run(paths.PROJECT, "release", students, "--through=2")
    (instructor / "course.toml").write_text("edition = 2\n", "utf-8")
    shell.run(instructor, "release", students, "--through=3")
    assert [file.stem for file in sorted((students / PROVIDED).rglob("*.py"))] == [
        "branches",
        "in_place",
    ]


def test_a_new_course_has_the_latest_edition_and_provides_nothing(shell, tmp_path):
    assert "edition" not in shell.run(paths.PROJECT, "release", students := tmp_path / "course")
    assert not (students / PROVIDED).exists()
    theirs = manifest.load(students / workspace.TOOLS / "bowdrill/course.toml")
    assert theirs["inlining"].points == manifest.load()["inlining"].points


def test_a_failure_in_an_old_course_is_not_blamed_on_a_task_that_it_lacks(
    shell, old, tmp_path, confined
):
    shell.run(old, "new", root := tmp_path / "class/ada")
    solve(old, root, "pointwise-gradients")
    edit(
        root / "module2_tensors/pointwise_gradients.py", "grad_out, *inputs)", "-grad_out, *inputs)"
    )
    words = "grade", root.parent, f"--out={tmp_path / 'marks'}", "--module=2"
    assert "edition = 2" in shell.run(paths.PROJECT, *words)
    page = (tmp_path / "marks/reports/ada.html").read_text("utf-8")
    assert "opposite sign" in page and "branch" not in page


def test_work_under_both_names_is_not_guessed_at(tmp_path):
    with zipfile.ZipFile(tmp_path / "ada.zip", "w") as archive:
        archive.writestr(f"{OLD}/merge_axes.py", "def merge_axes(layouts): return 1")
        archive.writestr(f"{NEW}/merge_axes.py", "def merge_axes(layouts): return 2")
    with pytest.raises(Unreadable, match="two versions"):
        read_submission(tmp_path / "ada.zip")


def test_every_name_that_the_first_release_showed_still_imports(old):
    shown = "README.md", "docs/**/*.md", "solutions/*/*.py", "tests/module*/*.py"
    lines = set()
    for file in (file for pattern in shown for file in old.glob(pattern)):
        text = migration.new_content(file.name, file.read_bytes()).decode()
        statement = r"from (?:bowdrill|module\d_\w+)[\w.]* import (?:\([\w\s,]*\)|[\w, ]+)"
        lines.update(re.findall(statement, text))
    lines = {line for line in lines if "hard_step" not in line}  # The manual's made-up task.
    assert len(lines) > 300
    for line in sorted(lines):
        exec(line, {})
    for module in "bowdrill.lock", "bowdrill.supported", "bowdrill.lessons.live":
        assert importlib.util.find_spec(module)
