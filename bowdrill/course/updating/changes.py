"""Decides what an update does to each file, and does it. Whatever a student wrote is kept."""

import ast
import enum
import itertools
import json
import os
from dataclasses import dataclass, field
from pathlib import Path

from bowdrill.course import migration, workspace
from bowdrill.course.borrowing import PROVIDED
from bowdrill.course.updating.merging import merge
from bowdrill.course.workspace import RECORD, STUBS, TOOLS, Files, Record, digest
from bowdrill.errors import UsageError

VERSION = 1
RECEIPT = ".bowdrill/update.json"
# The course's own files. An edit to one counts for nothing in grading, so a correction wins.
COURSES = (TOOLS, PROVIDED, "tests/", "revealed/", "drill.py", "pytest.ini")


class Outcome(enum.Enum):
    ADDED = "added"
    UPDATED = "updated"
    REMOVED = "removed"
    MERGED = "merged"  # both had changed it, and now it has both changes
    REPLACED = "replaced"  # both had changed it, and the course's version won
    KEPT = "kept"  # both had changed it, and the student's version won
    MOVED = "moved"  # the student's file went to its package's new folder
    SET_ASIDE = "set aside"  # there was no place for it there
    MENDED = "mended"  # it named that package


@dataclass(frozen=True)
class Change:
    name: str
    outcome: Outcome
    content: bytes | None  # what the file becomes
    aside: bytes | None = None  # the version that goes to the backups


@dataclass(frozen=True)
class Receipt:
    """The last update's source, and the files that the instructor had edited there by hand."""

    source: str = ""
    digests: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def of(root: Path) -> "Receipt":
        if not (root / RECEIPT).is_file():
            return Receipt()
        try:
            document = json.loads((root / RECEIPT).read_bytes())
            if document["version"] != VERSION:
                raise ValueError(f"this Bowdrill reads only version {VERSION}")
            return Receipt(document["source"], dict(document["digests"]))
        except (ValueError, TypeError, KeyError) as error:
            raise UsageError(
                f"Cannot read {root / RECEIPT}: {error}. It holds none of your code: delete it."
            ) from error


def received(root: Path) -> dict[str, str]:
    """Return the digest of each of the course's files, as it last came to this workspace."""
    return workspace.record_of(root).digests | Receipt.of(root).digests


def plan(root: Path, incoming: Files) -> list[Change]:
    """Return the changes, the tools' last, because the old stubs there are what merges start at."""
    digests = received(root)
    names = sorted({*incoming, *digests} - {RECORD}, key=lambda n: (n.startswith(TOOLS), n))
    changes = (_change(root, name, incoming.get(name), digests.get(name)) for name in names)
    return [change for change in changes if change]


def _change(root: Path, name: str, theirs: bytes | None, last: str | None) -> Change | None:
    mine = _content(root / name)
    if mine is None:
        return None if theirs is None else Change(name, Outcome.ADDED, theirs)
    if theirs is None:
        return Change(name, Outcome.REMOVED, None) if digest(mine) == last else None
    if digest(theirs) in (digest(mine), last):
        return None
    if digest(mine) == last:
        return Change(name, Outcome.UPDATED, theirs)
    if name.startswith(COURSES) or "/given/" in name:
        return Change(name, Outcome.REPLACED, theirs, aside=mine)
    if name == ".gitignore":
        lines = dict.fromkeys([*theirs.splitlines(), *mine.splitlines()])
        return Change(name, Outcome.MERGED, b"\n".join([*lines, b""]), aside=mine)
    stub = _content(root / (STUBS + migration.old_name(name))) or _content(root / (STUBS + name))
    if stub and migration.NEW.encode() in theirs:
        stub = migration.new_content(name, stub)
    merged = merge(stub, mine, theirs) if stub else None
    if merged == mine:
        return None
    if merged and (_parses(merged) or not _parses(mine)):
        return Change(name, Outcome.MERGED, merged, aside=mine)
    return Change(name, Outcome.KEPT, mine, aside=theirs)


def new_backups(root: Path) -> Path:
    folders = (root / "backups" / f"update-{number}" for number in itertools.count(1))
    return next(folder for folder in folders if not os.path.lexists(folder))


def make(root: Path, changes: list[Change], backups: Path) -> None:
    """Make the changes, the backups first. If this is cut short, plan and run it again."""
    for change in changes:
        if change.aside is not None:
            _write(backups / change.name, change.aside)
    for change in changes:
        if change.content is None:
            (root / change.name).unlink()
        elif change.outcome != Outcome.KEPT:
            _write(root / change.name, change.content)


def apply(root: Path, changes: list[Change], incoming: Files, source: str) -> Path:
    """Make the changes, note what has been received, and return the folder of backups."""
    backups = new_backups(root)
    make(root, changes, backups)
    made = Record.parse(incoming[RECORD], source).digests
    by_hand = {
        n: digest(c) for n, c in incoming.items() if n != RECORD and digest(c) != made.get(n)
    }
    receipt = {"version": VERSION, "source": source, "digests": by_hand}
    if Receipt(source, by_hand) != Receipt.of(root):
        _write(root / RECEIPT, f"{json.dumps(receipt, indent=1)}\n".encode())
    _write(root / RECORD, incoming[RECORD])
    return backups


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None


def _parses(source: bytes) -> bool:
    try:
        ast.parse(source)
    except (SyntaxError, ValueError):
        return False
    return True


def _write(file: Path, content: bytes) -> None:
    """Replace a file in one step, so that it is never half written."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.{os.getpid()}.tmp")
    with draft.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(file)
