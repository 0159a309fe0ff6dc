"""Reads a git repository as it stood at a time.

Dulwich only reads the objects. `git` itself would obey the repository's own configuration, which
can name programs to run.
"""

import contextlib
import functools
import io
import stat
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from grading import extras
from grading.intake.files import MAX_DEPTH, Member, Unreadable, is_litter, own_files


def is_bare(path: Path) -> bool:
    return (path / "HEAD").is_file() and (path / "objects").is_dir()


def is_repository(path: Path) -> bool:
    return is_bare(path) or is_bare(path / ".git")


def last_commit(path: Path, until: datetime | None) -> tuple[str, datetime] | None:
    """Return the last commit of the checked-out branch that is not after `until`, and its time."""
    with _opened(path) as repository:
        try:
            names = [repository.head()]
        except KeyError:
            return None
        while names:
            commit = repository[names[0]]
            if until is None or commit.commit_time <= until.timestamp():
                return commit.id.decode(), datetime.fromtimestamp(commit.commit_time, UTC)
            # Only first parents: the others may be the instructor's commits, merged in later.
            names = commit.parents
    return None


def read_commit(path: Path, commit: str) -> dict[str, bytes]:
    with _opened(path) as repository:
        return own_files(_walk(repository, repository[commit.encode()].tree))


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    repo = extras.load("dulwich.repo", "Reading a git repository")
    store = path if is_bare(path) else path / ".git"
    pointers = (store / "objects/info/alternates", store / "commondir")
    if store.is_symlink() or (store / "objects").is_symlink() or any(map(Path.exists, pointers)):
        raise Unreadable("the repository borrows its history from another. Clone it afresh")
    try:
        with repo.Repo(str(path)) as repository:
            yield repository
    except Unreadable:
        raise
    except Exception as error:  # dulwich's errors have no common base
        raise Unreadable(
            f"the repository is damaged, or only part of it was cloned ({type(error).__name__})"
        ) from error


def _walk(repository: Any, tree: bytes, prefix: str = "") -> Iterator[Member]:
    def open_blob(blob: bytes) -> io.BytesIO:
        return io.BytesIO(repository[blob].data)

    for entry in repository[tree].items():
        name = entry.path.decode(errors="replace")
        yield Member(
            prefix + name, functools.partial(open_blob, entry.sha), stat.S_ISLNK(entry.mode)
        )
        if stat.S_ISDIR(entry.mode) and prefix.count("/") <= MAX_DEPTH and not is_litter(name):
            yield from _walk(repository, entry.sha, f"{prefix}{name}/")
