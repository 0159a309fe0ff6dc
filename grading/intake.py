"""Reads the students' own files out of folders and zips.

Nothing is ever extracted. Only names that match OWN_FILE are read, into memory, so no path in a
zip can lead anywhere.
"""

import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

from bowdrill.errors import UsageError
from bowdrill.tree import PACKAGES

MAX_FILE_BYTES = 1_000_000
MAX_FILES = 500
MAX_DEPTH = 4  # folders above the modules

# A Python file directly in a module's folder: a task, or a helper of the student's own.
OWN_FILE = re.compile(rf"(?P<top>(?:[^/]+/)*)(?P<file>(?:{'|'.join(PACKAGES)})/\w+\.py)")


class Unreadable(Exception):
    """A submission that cannot be graded as it is. That is not the same as a zero."""


def find_submissions(folder: Path, out: Path) -> tuple[dict[str, Path], list[Path]]:
    """Return each student's folder or zip by name, and the other files that lie among them."""
    if not folder.is_dir():
        raise UsageError(
            f"{folder} is not a folder. Name one with a folder or zip for each student."
        )
    if (folder / PACKAGES[0]).is_dir():
        raise UsageError(f"{folder} is a single workspace. Name the folder that holds the class.")
    found: dict[str, Path] = {}
    others = []
    for entry in sorted(folder.iterdir()):
        if _is_litter(entry.name) or entry.resolve() == out.resolve():
            continue
        if not entry.is_dir() and entry.suffix.lower() != ".zip":
            others.append(entry)
            continue
        name = entry.name if entry.is_dir() else entry.stem
        if name in found:
            raise UsageError(f"Both {found[name]} and {entry} are {name}'s. Move one of them away.")
        found[name] = entry
    if not found:
        raise UsageError(f"{folder} has no submissions: no folder and no zip.")
    return found, others


def read_submission(path: Path) -> dict[str, bytes]:
    """Return a student's files by their paths from the top of a tree."""
    try:
        if path.is_dir():
            return _read(_walk(path), lambda name: (path / name).open("rb"))
        with zipfile.ZipFile(path) as archive:
            members = {
                member.filename.replace("\\", "/"): member
                for member in archive.infolist()
                if not stat.S_ISLNK(member.external_attr >> 16)
            }
            return _read(members, lambda name: archive.open(members[name]))
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise Unreadable(f"{path.name} cannot be read: {error}") from error


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__", "site-packages")


def _walk(folder: Path, prefix: str = "") -> Iterator[str]:
    """Yield plain files only. A link could point at the reference, or at a classmate's work."""
    descend = prefix.count("/") <= MAX_DEPTH
    with os.scandir(folder / prefix) as entries:
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                yield prefix + entry.name
            elif descend and entry.is_dir(follow_symlinks=False) and not _is_litter(entry.name):
                yield from _walk(folder, f"{prefix}{entry.name}/")


def _read(names: Iterable[str], open_file: Callable[[str], IO[bytes]]) -> dict[str, bytes]:
    trees: dict[str, dict[str, str]] = {}
    for name in names:
        match = OWN_FILE.fullmatch(name.removeprefix("./"))
        if match and not any(map(_is_litter, match["top"].split("/"))):
            trees.setdefault(match["top"], {})[match["file"]] = name
    if not trees:
        raise Unreadable(f"it has no Python file in a module folder such as {PACKAGES[0]}")
    depth = min(top.count("/") for top in trees)
    top, *rivals = sorted(top for top in trees if top.count("/") == depth)
    if rivals:
        raise Unreadable(f"it holds more than one workspace: {top} and {rivals[0]}")
    if len(trees[top]) > MAX_FILES:
        raise Unreadable(f"its modules have more than {MAX_FILES} files")
    files = {}
    for file, name in trees[top].items():
        with open_file(name) as stream:
            files[file] = stream.read(MAX_FILE_BYTES + 1)
        if len(files[file]) > MAX_FILE_BYTES:
            raise Unreadable(f"{file} is larger than {MAX_FILE_BYTES:,} bytes")
    return files
