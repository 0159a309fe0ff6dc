"""Reads a student's own files out of a folder or a zip.

Nothing is ever extracted. Only the files that count are read, into memory, so no path in a zip can
lead anywhere, and a bundled virtual environment costs nothing.
"""

import contextlib
import functools
import io
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from bowdrill.course import manifest, migration, skeleton
from bowdrill.course.manifest import PACKAGES
from bowdrill.course.stubs import stubs_stand

MAX_ZIP_MB = 200
MAX_FILE_BYTES = 1_000_000
MAX_TOTAL_BYTES = 10_000_000
MAX_FILES = 500
MAX_ENTRIES = 200_000  # of any kind, read or not
MAX_DEPTH = 4  # folders above the modules

# A module's folder, or a Python file directly in it: a task, or a helper of the student's own.
FOLDERS = "|".join([*PACKAGES, migration.OLD])
OWN = re.compile(rf"(?P<top>(?:[^/]+/)*)(?P<file>(?:{FOLDERS})(?:/\w+\.py)?)")
# What browsers and Canvas add to a name that they have seen before: "a (1).py" and "a-1.py".
REPEATED = re.compile(r"(?: ?\(\d+\)|-\d+)+(?=\.py$)")
BESIDE = "../"  # begins the name of a file that came with a zip, but not in it
LOOSE = "*.py"  # ends the name of a place whose task files lie in no module folder


class Unreadable(Exception):
    """A submission that cannot be graded as it is. That is not the same as a zero."""


@dataclass(frozen=True)
class Member:
    """A file in a folder, a zip or a commit."""

    name: str
    open: Callable[[], IO[bytes]]
    is_link: bool = False  # it could point at the reference, or at a classmate's work


def read_submission(path: Path, max_zip_mb: float = MAX_ZIP_MB) -> dict[str, bytes]:
    """Return a student's files by their paths from the top of a tree."""
    with opened(path, max_zip_mb) as members:
        return own_files(members)


@contextlib.contextmanager
def opened(path: Path, max_zip_mb: float) -> Iterator[list[Member]]:
    """List a zip or a folder. If a folder has no modules but a zip, list what that holds too."""
    with reading(), contextlib.ExitStack() as stack:
        if not path.is_dir():
            yield stack.enter_context(_opened_zip(path, max_zip_mb))
            return
        members = list(counted(_walk(path)))
        zips = [member.name for member in members if member.name.lower().endswith(".zip")]
        if zips and not any(OWN.fullmatch(member.name) for member in members):
            if len(zips) > 1:
                raise Unreadable(f"it holds several zips, such as {min(zips)} and {max(zips)}")
            beside = [replace(member, name=BESIDE + member.name) for member in members]
            members = stack.enter_context(_opened_zip(path / zips[0], max_zip_mb)) + beside
        yield members


@contextlib.contextmanager
def reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:  # its text would show the instructor's folders
        raise Unreadable(f"it cannot be read: {error.strerror}") from error
    except (EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise Unreadable(f"it is damaged or locked: {error}") from error


def is_litter(name: str) -> bool:
    litter = ("__MACOSX", "__pycache__", "site-packages", "node_modules", "Thumbs.db")
    return (name.startswith(".") and name != "..") or name in litter


def on_disk(name: str, path: Path) -> Member:
    return Member(name, lambda: path.open("rb"), path.is_symlink())


def counted(members: Iterable[Member]) -> Iterator[Member]:
    for count, member in enumerate(members):
        if count == MAX_ENTRIES:
            raise Unreadable(f"it holds more than {MAX_ENTRIES:,} files")
        yield member


def workspaces(members: Iterable[Member]) -> dict[str, dict[str, Member]]:
    """Return each set of module folders, and each folder's loose task files, by where they lie."""
    tasks = {Path(task.file).name: task.file for task in manifest.load().values()}
    found: dict[str, dict[str, Member]] = {}
    for member in counted(members):
        *folders, name = member.name.split("/")
        if any(map(is_litter, folders)):
            continue
        if match := OWN.fullmatch(member.name):
            if member.is_link or name.endswith(".py"):
                found.setdefault(match["top"], {})[match["file"]] = member
        elif file := tasks.get(REPEATED.sub("", name)):
            beside = found.setdefault(member.name.removesuffix(name) + LOOSE, {})
            if beside.setdefault(file, member) is not member:
                beside[f"{file} again"] = member
    return found


def topmost(places: Iterable[str]) -> list[str]:
    """Return the highest sets of module folders or, failing those, of loose task files."""

    def rank(place: str) -> tuple[bool, bool, int]:
        return place.startswith(BESIDE), place.endswith(LOOSE), place.count("/")

    best = min(map(rank, places := sorted(places)), default=None)
    return [place for place in places if rank(place) == best]


def own_files(members: Iterable[Member], place: str | None = None) -> dict[str, bytes]:
    """Read the workspace that lies at `place`, or else the topmost."""
    if not (found := workspaces(members)):
        raise Unreadable(f"it has no Python file in a module folder such as {PACKAGES[0]}")
    if place is None:
        place, *rivals = topmost(found)
        if rivals:
            raise Unreadable(f"it holds more than one workspace: {place} and {rivals[0]}")
    elif place not in found:
        raise Unreadable(f"it has no workspace in the folder {place or 'at its top'}")
    return _migrated(_contents(found[place]))


def _migrated(files: dict[str, bytes]) -> dict[str, bytes]:
    """Give module 3 its present name. Half way through an update, there is a file under each."""
    migrated: dict[str, bytes] = {}
    for file in sorted(files, key=migration.is_old):
        name, content = migration.new_name(file), migration.new_content(file, files[file])
        if name not in migrated or _has_no_work(name, migrated[name]):
            migrated[name] = content
        elif content != migrated[name] and not _has_no_work(name, content):
            raise Unreadable(f"it holds two versions of {name}: the other is {file}")
    return migrated


def _has_no_work(file: str, content: bytes) -> bool:
    is_a_task = any(file == task.file for task in manifest.load().values())
    return not content or (is_a_task and stubs_stand(skeleton.pristine(file), content))


def _contents(members: dict[str, Member]) -> dict[str, bytes]:
    if len(members) > MAX_FILES:
        raise Unreadable(f"its modules have more than {MAX_FILES} files")
    files: dict[str, bytes] = {}
    for file, member in sorted(members.items()):
        if member.is_link:
            raise Unreadable(f"{file} is a symbolic link, and links are never followed")
        if file.endswith(" again"):
            raise Unreadable(f"it holds two versions of {file.removesuffix(' again')}")
        with member.open() as stream:
            files[file] = stream.read(MAX_FILE_BYTES + 1)
        if len(files[file]) > MAX_FILE_BYTES:
            raise Unreadable(f"{file} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
        if sum(map(len, files.values())) > MAX_TOTAL_BYTES:
            raise Unreadable(f"its modules are larger than the limit of {MAX_TOTAL_BYTES:,} bytes")
    return files


def _walk(folder: Path, prefix: str = "") -> Iterator[Member]:
    descend = prefix.count("/") <= MAX_DEPTH
    with os.scandir(folder / prefix) as entries:
        for entry in entries:
            if is_litter(entry.name):
                continue
            if entry.is_symlink() or entry.is_file():
                yield on_disk(prefix + entry.name, Path(entry))
            elif descend and entry.is_dir():
                yield from _walk(folder, f"{prefix}{entry.name}/")


class _ZipOnDisk(io.FileIO):
    """zipfile reads the whole list of members at once, and spends much memory on a long one."""

    def read(self, size: int | None = -1) -> bytes:
        if (size or 0) > 100 * MAX_ENTRIES:
            raise Unreadable("the zip lists too many files")
        return super().read(size)


@contextlib.contextmanager
def _opened_zip(path: Path, max_mb: float) -> Iterator[list[Member]]:
    if path.is_symlink():
        raise Unreadable("the zip is a symbolic link, and links are never followed")
    if (size := path.stat().st_size / 1e6) > max_mb:
        raise Unreadable(f"the zip has {size:,.1f} MB, which is past the limit of {max_mb:g} MB")
    with _ZipOnDisk(path) as file, zipfile.ZipFile(file) as archive:
        yield list(counted(_zipped(archive, info) for info in archive.infolist()))


def _zipped(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Member:
    name = info.filename.replace("\\", "/").removeprefix("./")
    if ".." in name.split("/"):
        raise Unreadable(f"the zip has a path that leads out of it: {name[:100]!r}")
    # zipfile puts no bound on what a few bytes of any other method expand to.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable("the zip uses an unusual compression. `bowdrill submit` makes a plain one")
    is_link = stat.S_ISLNK(info.external_attr >> 16)
    return Member(name.lstrip("/"), functools.partial(archive.open, info), is_link)
