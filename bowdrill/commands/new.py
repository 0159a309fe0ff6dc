"""Make a workspace: your own copy of the course, with every task still to do."""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from bowdrill import __version__, course, lessons, paths, skeleton, tree
from bowdrill.console import python, quote
from bowdrill.errors import UsageError

VERSION = 1
IGNORED = ("__pycache__/", ".pytest_cache/", ".venv/", "/.bowdrill/python", "/runs/")
NO_LITTER = shutil.ignore_patterns("__pycache__", "_reference", "_project", "_skeleton")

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


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a new or empty folder")
    parser.add_argument("--solved", action="store_true", help="fill in the reference solution")


def run(arguments: argparse.Namespace) -> int:
    tree.reference()  # without one there is nothing to make a workspace from
    folder = Path(arguments.folder).expanduser()
    try:
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise UsageError(f"{folder} already has something in it. Name a new or empty folder.")
        with tempfile.TemporaryDirectory() as draft:
            _fill(Path(draft, "workspace"), arguments.solved)
            shutil.copytree(Path(draft, "workspace"), folder, dirs_exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot make a workspace in {folder}: {error}") from error
    first = next(iter(course.load().values()))
    start = "Every task is solved" if arguments.solved else f"Start with {first.file}"
    print(f"Made a workspace in {folder}. {start}. Next:\n")
    print(f"  cd {quote(folder.resolve())}")
    print(f"  {quote(python(), 'drill.py', 'check', '0' if arguments.solved else first.name)}")
    return 0


def _fill(root: Path, solved: bool) -> None:
    skeleton.write_tree(root, set(skeleton.sources(paths.REFERENCE)) if solved else set())
    for suites in (paths.PROJECT / "tests").glob("module[0-9]"):
        shutil.copytree(suites, root / "tests" / suites.name, ignore=NO_LITTER)
    for name in ("drill.py", "pytest.ini"):
        shutil.copy(paths.PROJECT / name, root)
    skeleton.write(root, "README.md", README.format(first=next(iter(course.load()))))
    skeleton.write(root, ".gitignore", "\n".join(IGNORED) + "\n")
    about = {"version": VERSION, "bowdrill": __version__}
    skeleton.write(root, ".bowdrill/workspace.json", json.dumps(about) + "\n")
    # drill.py borrows this Python while it lasts, and otherwise installs the copy of the tools.
    skeleton.write(root, ".bowdrill/python", sys.executable)
    tools = root / ".bowdrill" / "tools"
    shutil.copytree(paths.PACKAGE, tools / "bowdrill", ignore=NO_LITTER)
    skeleton.write_tree(tools / "bowdrill" / paths.SKELETON.name, set())
    for name in ("pyproject.toml", "LICENSE", "drill.py", "pytest.ini"):
        shutil.copy(paths.PROJECT / name, tools)
    for page in (*lessons.LESSONS.glob("*.md"), *lessons.CHAPTERS.glob("*.md")):
        skeleton.write(tools, page.relative_to(paths.PROJECT).as_posix(), page.read_text("utf-8"))
