"""The instructor's repository: a private copy of Bowdrill, from which a course is released and
graded. Its tasks, tests and locked libraries are therefore exactly those that the students have.
"""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

from bowdrill import __version__, course, paths, workspace
from bowdrill.errors import UsageError
from bowdrill.workspace import Files
from grading.release.repository import Repository

VERSION = 1
MARKER = ".bowdrill/instructor.json"
TEMPLATES = Path(__file__).parent / "templates"
IGNORED = ("__pycache__/", ".pytest_cache/", ".DS_Store", ".venv/", "/runs/")


def is_running() -> bool:
    """Tell whether this copy of Bowdrill is an instructor's repository."""
    return (paths.PROJECT / MARKER).is_file()


def course_id(home: Path) -> str:
    try:
        document = json.loads((home / MARKER).read_bytes())
        if document["version"] != VERSION:
            raise ValueError(f"this Bowdrill reads only version {VERSION}")
        return str(document["course"])
    except (ValueError, TypeError, KeyError) as error:
        raise UsageError(f"Cannot read {home / MARKER}: {error}") from error


def keep_apart(home: Path, students: Path) -> None:
    if home.is_relative_to(students) or students.is_relative_to(home):
        raise UsageError(f"Neither of {students} and {home} may lie inside the other.")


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
    marker = {"version": VERSION, "course": course_id(home) if exists else uuid.uuid4().hex}
    files = _files() | {MARKER: f"{json.dumps(marker)}\n".encode()}
    if repository.commit(files, f"Take in Bowdrill {__version__}"):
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
    suites = [task.suite for task in course.load().values()]
    files = workspace.read(paths.PROJECT, [*paths.PROJECT_FILES, *suites])
    files |= workspace.under("bowdrill/", workspace.package())
    for name, folder in folders.items():
        files |= workspace.under(name, workspace.read_all(folder))
    return files | {
        "README.md": (TEMPLATES / "instructor.md").read_bytes(),
        ".gitignore": "".join(f"{line}\n" for line in IGNORED).encode(),
        ".gitattributes": workspace.ATTRIBUTES,
    }
