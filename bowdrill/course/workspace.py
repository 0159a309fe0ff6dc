"""The files of a student's workspace. `new` writes them to a folder, and `release` commits them.

Files are chosen by name from the manifest, so whatever else lies in the project stays out.
"""

import dataclasses
import hashlib
import json
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from bowdrill import __version__, paths
from bowdrill.course import lessons, manifest, migration, skeleton
from bowdrill.course.borrowing import PROVIDED
from bowdrill.course.manifest import PACKAGES, Task
from bowdrill.errors import UsageError

Files = dict[str, bytes]  # by their paths from the top, written with `/`

VERSION = 1
RECORD = ".bowdrill/workspace.json"
TOOLS = ".bowdrill/tools/"
STUBS = f"{TOOLS}bowdrill/{paths.SKELETON.name}/"
LAST_MODULE = len(PACKAGES) - 1
IGNORED = (
    *("__pycache__/", ".pytest_cache/", ".ipynb_checkpoints/", ".DS_Store", ".venv/"),
    *("/.bowdrill/python", "/.bowdrill/venv", "/runs/", "/submission.zip"),
)
ATTRIBUTES = b"* text=auto eol=lf\n"
LITTER = (".git", ".venv", "__pycache__", ".pytest_cache", ".DS_Store")
NOT_FOR_STUDENTS = (b"(for instructors)", b"(for maintainers)")  # in a command's first line

README = """\
# My Bowdrill workspace

Each task is one file in the five module folders. Replace each `raise NotImplementedError` with
your own code; the docstring above it says what to write. Leave the `given` folders as they are.

```
python drill.py status              # where you are, and what is next
python drill.py check {first:13} # check one task
python drill.py --help              # the other commands
```

A task's tests are in `tests`, and are worth reading. `.bowdrill` holds a copy of the tools, so
that this folder also works on another computer.
"""


@dataclass(frozen=True)
class Release:
    """Which of an instructor's releases a workspace is."""

    course: str  # tells one instructor's course from another's
    number: int = 0
    through: int = LAST_MODULE
    revealed: int = -1  # the last module whose solutions are shown
    url: str = ""  # where `update` looks
    has_settings: bool = False


@dataclass(frozen=True)
class Record:
    """What a workspace held when it was made, so that `update` can tell who changed a file."""

    digests: dict[str, str] = field(default_factory=dict)
    release: Release | None = None

    def to_bytes(self) -> bytes:
        document = {"version": VERSION, "bowdrill": __version__, **dataclasses.asdict(self)}
        return f"{json.dumps(document, indent=1, sort_keys=True)}\n".encode()

    @staticmethod
    def parse(content: bytes, place: object) -> "Record":
        try:
            document = json.loads(content)
            if document["version"] != VERSION:
                raise ValueError(f"this Bowdrill reads only version {VERSION}")
            release = document.get("release")
            return Record(dict(document.get("digests", {})), release and Release(**release))
        except (ValueError, TypeError, KeyError) as error:
            raise UsageError(f"Cannot read {RECORD} in {place}: {error}") from error


def record_of(root: Path) -> Record:
    """Return a workspace's record, which is empty if it has none."""
    file = root / RECORD
    return Record.parse(file.read_bytes(), root) if file.is_file() else Record()


def digest(content: bytes) -> str:
    """An editor that only changes the line endings has not changed the file."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def with_record(files: Files, release: Release | None = None) -> Files:
    record = Record({name: digest(content) for name, content in files.items()}, release)
    return files | {RECORD: record.to_bytes()}


def files(through: int = LAST_MODULE, tasks: Iterable[Task] | None = None) -> Files:
    """Return a workspace with the modules up to `through`. `tasks` replaces the manifest's."""
    tasks = list(manifest.load().values() if tasks is None else tasks)
    released = [task for task in tasks if task.module <= through]
    stubs = _stubs(released, through)
    return {
        **stubs,
        **read(paths.PROJECT, ["drill.py", "pytest.ini", *(task.suite for task in released)]),
        "README.md": README.format(first=released[0].name).encode(),
        ".gitignore": "".join(f"{line}\n" for line in IGNORED).encode(),
        ".gitattributes": ATTRIBUTES,
        **under(TOOLS, _tools(tasks, through) | _lessons(released, through)),
        **under(TOOLS, read(paths.PROJECT, [task.suite for task in released])),  # for `submit`
        **under(STUBS, stubs),
    }


def provided(tasks: Iterable[Task]) -> Files:
    """Return the files on which earlier work runs, until a student starts on these tasks."""
    return under(PROVIDED, read(paths.REFERENCE, [task.file for task in tasks]))


def began_without(received: Collection[str]) -> list[Task]:
    """Return the tasks that were given code when a workspace with these files got their module."""
    names = set(map(migration.new_name, received))
    return [
        task
        for task in manifest.load().values()
        if task.once_given and f"{PACKAGES[task.module]}/__init__.py" in names
        if task.file not in names or PROVIDED + task.file in names
    ]


def _stubs(tasks: list[Task], through: int) -> Files:
    given = [
        file
        for file in skeleton.sources(paths.REFERENCE)
        if file.startswith(PACKAGES[: through + 1]) and file.split("/")[1] in skeleton.GIVEN
    ]
    for task in tasks:
        skeleton.require_solution(task)
        if not (paths.PROJECT / task.suite).is_file():
            raise UsageError(f"{task.name} needs its tests, in {paths.PROJECT / task.suite}.")
    return {file: skeleton.pristine(file).encode() for file in (*given, *(t.file for t in tasks))}


def _tools(tasks: list[Task], through: int) -> Files:
    withheld = {f"checking/diagnoses/{t.name}.toml" for t in tasks if t.module > through}
    tools = {
        name: content
        for name, content in package().items()
        if name not in withheld
        if not any(words in content.partition(b"\n")[0] for words in NOT_FOR_STUDENTS)
    }
    tools["course.toml"] = manifest.to_toml(tasks, through).encode()
    return under("bowdrill/", tools) | read(paths.PROJECT, paths.PROJECT_FILES)


def _lessons(tasks: list[Task], through: int) -> Files:
    pages = [lessons.path(task) for task in tasks] + [
        lessons.CHAPTERS / f"{chapter.name}.md"
        for chapter in lessons.chapters()
        if (chapter.tasks[0].module if chapter.tasks else LAST_MODULE) <= through
    ]
    pages += [paths.PROJECT / "docs" / f"{name}.md" for name in lessons.MANUAL]
    names = [page.relative_to(paths.PROJECT).as_posix() for page in pages if page.is_file()]
    return read(paths.PROJECT, names)


def under(folder: str, files: Files) -> Files:
    return {folder + name: content for name, content in files.items()}


def read(root: Path, names: Iterable[str]) -> Files:
    return {name: (root / name).read_bytes() for name in names}


def read_all(root: Path, leave_out: Iterable[str] = ()) -> Files:
    """Return every file under `root`, but for litter and whatever has one of the names given."""
    unwanted, found = {*LITTER, *leave_out}, []
    for folder, folders, names in os.walk(root):
        folders[:] = set(folders) - unwanted
        found += [Path(folder, name).relative_to(root).as_posix() for name in set(names) - unwanted]
    return read(root, sorted(found))


def package() -> Files:
    """Return the tools, without the course's files that travel inside them in a wheel."""
    return read_all(paths.PACKAGE, leave_out=("_reference", "_project", paths.SKELETON.name))


def write(root: Path, files: Files) -> None:
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def write_new(folder: Path, files: Files) -> None:
    """Write into a folder only if nothing there could be overwritten."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UsageError(f"{folder} already has something in it. Name a new or empty folder.")
    write(folder, files)
