"""Finds the newest release of a workspace's course, and reads it into memory."""

import contextlib
import tempfile
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from bowdrill.console import command
from bowdrill.course import workspace
from bowdrill.course.git import GitError, git
from bowdrill.course.stubs import stubs, stubs_stand
from bowdrill.course.workspace import RECORD, STUBS, TOOLS, Files, Record, Release
from bowdrill.errors import UsageError

# What belongs to whoever worked in the source, and never travels.
PERSONAL = (".bowdrill/", "backups/", "lessons/", "runs/", "submission.zip")


def advice() -> str:
    return f"Name the course's git address, or a zip or folder of it: {command('update', 'SOURCE')}"


def remote(root: Path) -> str:
    """Return the address of the remote that is likeliest to be the course's."""
    for name in ("upstream", "origin") if (root / ".git").exists() else ():
        with contextlib.suppress(GitError):
            return git(root, "remote", "get-url", name)
    raise UsageError(f"This copy does not know where its course is.\n{advice()}")


def read(source: str, own: Release) -> Files:
    """Return the files at `source`, if they are this course and no older than `own`."""
    files = {name: content for name, content in _fetch(source).items() if _travels(name)}
    found = Record.parse(files[RECORD], source).release if RECORD in files else None
    if not found or found.course != own.course:
        raise UsageError(f"{source} is not a release of your course.\n{advice()}")
    if found.number < own.number:
        raise UsageError(
            f"{source} has release {found.number}, and you already have {own.number}.\n{advice()}"
        )
    return files


def holds_work(files: Files) -> bool:
    """Tell whether someone has begun a task in these files, which are then a student's."""
    return any(
        not stubs_stand(stub, files[file])
        for name, stub in files.items()
        if name.startswith(STUBS) and stubs(stub)
        if (file := name.removeprefix(STUBS)) in files and files[file] != stub
    )


def _fetch(source: str) -> Files:
    path = Path(source)
    try:
        if path.is_file():
            return _unzip(path)
        if (path / RECORD).is_file() and not (path / ".git").exists():
            return workspace.read_all(path)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as clone:
            git(Path.cwd(), "clone", "--quiet", "--depth=1", "--", source, clone)
            return workspace.read_all(Path(clone))
    except (GitError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise UsageError(
            f"Cannot read the course at {source}, so nothing was changed.\n{error}\n"
            f"Check the network and try again. {advice()}"
        ) from error


def _unzip(path: Path) -> Files:
    with zipfile.ZipFile(path) as archive:
        names = [member.filename for member in archive.infolist() if not member.is_dir()]
        tops = (name.removesuffix(RECORD) for name in names if name.endswith(RECORD))
        top = min(tops, key=len, default="")
        return {name[len(top) :]: archive.read(name) for name in names if name.startswith(top)}


def _travels(name: str) -> bool:
    path = PureWindowsPath(name)  # which takes either slash for a separator
    if path.anchor or ".." in path.parts or not set(path.parts).isdisjoint(workspace.LITTER):
        return False
    return name == RECORD or name.startswith(TOOLS) or not name.startswith(PERSONAL)
