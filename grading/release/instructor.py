"""The instructor's repository: a private copy of Bowdrill, from which a course is released and
graded. Its tasks, tests and locked libraries are therefore exactly those that the students have.
"""

import contextlib
import functools
import os
import subprocess
import sys
from pathlib import Path

from bowdrill import __version__, paths
from bowdrill.course import manifest, workspace
from bowdrill.course.git import GitError, git
from bowdrill.course.workspace import Files
from bowdrill.errors import UsageError
from grading import origin, privacy
from grading.origin import Origin
from grading.release.repository import Repository

TEMPLATES = Path(__file__).parent / "templates"
IGNORED = ("__pycache__/", ".pytest_cache/", ".DS_Store", ".venv/", "/runs/")


def is_running() -> bool:
    """Tell whether this copy of Bowdrill is an instructor's repository."""
    return origin.is_noted(paths.PROJECT)


def keep_apart(home: Path, students: Path) -> None:
    if home.is_relative_to(students) or students.is_relative_to(home):
        raise UsageError(f"Neither of {students} and {home} may lie inside the other.")


def protect(home: Path, url: str = "") -> None:
    """Keep other accounts out of the repository, and it away from the students' address."""
    privacy.close(home)
    if (home / ".git").exists():
        script = (TEMPLATES / "instructor-push.sh").read_text(encoding="utf-8")
        Repository(home, "instructor", "solutions").set_hook(script)
        if url and f"bowdrill.students={url}" not in git(home, "config", "--list").splitlines():
            git(home, "config", "--add", "bowdrill.students", url)


@functools.cache
def own_files() -> frozenset[str]:
    """Return the files that the instructor has added or changed here, committed or not."""
    if not (taken_in := _taken_in()):
        return frozenset()
    changed = git(paths.PROJECT, "diff", "--name-only", "--no-renames", "-z", taken_in)
    added = git(paths.PROJECT, "ls-files", "--others", "-z", "--exclude=.venv/")
    return frozenset(filter(None, f"{changed}\0{added}".split("\0")))


def as_it_came(name: str) -> str:
    """Return a file as Bowdrill has it, or nothing if it is the instructor's alone."""
    with contextlib.suppress(GitError):
        return git(paths.PROJECT, "show", f"{_taken_in()}:{name}") + "\n"
    return ""


@functools.cache
def _taken_in() -> str | None:
    with contextlib.suppress(UsageError):  # its history may have been left behind
        if is_running():
            return Repository(paths.PROJECT, "instructor", "solutions").last_generated()
    return None


def publish(home: Path, students: Path) -> None:
    """Make the repository, or merge this version of Bowdrill into it."""
    keep_apart(home, students)
    repository = Repository(home, "instructor", "solutions")
    released = Repository(students, "students", "main").last_generated()
    exists = repository.last_generated()
    if released and not exists:
        raise UsageError(
            f"{students} came from an instructor's repository, but there is none in {home}. "
            "Name it with --instructor, or run its own drill.py."
        )
    files = _files() | {origin.FILE: (Origin.of(home) if exists else Origin()).to_bytes()}
    privacy.make_folder(home)
    is_new = repository.commit(files, f"Take in Bowdrill {__version__}")
    protect(home)
    if is_new:
        verb = "Updated" if exists else "Made"
        print(f"{verb} your repository, {home}. Keep it private, and grade from it.", flush=True)


def run(home: Path, *words: str) -> int:
    """Run a command of the copy of Bowdrill in `home`."""
    variables = {**os.environ, "PYTHONPATH": str(home), "BOWDRILL_DRILL": str(home / "drill.py")}
    return subprocess.call([sys.executable, "-P", "-m", "bowdrill", *words], env=variables)


def _files() -> Files:
    folders = {
        "grading/": Path(__file__).parents[1],
        "solutions/": paths.REFERENCE,
        "docs/": paths.PROJECT / "docs",
        "audit/": paths.PROJECT / "audit",
    }
    suites = [task.suite for task in manifest.load().values()]
    files = workspace.read(paths.PROJECT, [*paths.PROJECT_FILES, *suites])
    files |= workspace.under("bowdrill/", workspace.package())
    for name, folder in folders.items():
        files |= workspace.under(name, workspace.read_all(folder))
    return files | {
        "README.md": (TEMPLATES / "instructor.md").read_bytes(),
        ".gitignore": "".join(f"{line}\n" for line in IGNORED).encode(),
        ".gitattributes": workspace.ATTRIBUTES,
    }
