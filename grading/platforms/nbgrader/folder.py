"""Writes our assignments into an nbgrader course folder, beside whatever it already holds."""

import contextlib
import re
import stat
from pathlib import Path

import nbformat

from bowdrill.course import workspace
from bowdrill.errors import UsageError
from grading import privacy
from grading.platforms.nbgrader import assignments, notebook
from grading.release.leaks import Search
from grading.release.students import workspace_of
from grading.settings import Course

CONFIG = "nbgrader_config.py"
HOOK = """\
# Bowdrill's assignments. nbgrader would carry on past an error here, and give wrong marks.
try:
    from grading.platforms.nbgrader.config import configure

    configure(get_config())
except Exception as error:
    raise SystemExit(f"Use the nbgrader that is installed beside Bowdrill: {error!r}") from error

"""


def make_private(root: Path) -> None:
    """Close the folder, which has the grade book, the seed and everyone's work. A course that has
    nbgrader share it among a group of staff is closed to all but that group.
    """
    config = (root / CONFIG).read_bytes() if (root / CONFIG).exists() else b""
    if not re.search(rb"(?m)^[^#\n]*\bgroupshared *= *True", config):
        privacy.make_folder(root)
    elif (mode := root.stat().st_mode) & stat.S_IRWXO:
        with contextlib.suppress(PermissionError):  # it is another of the staff's
            root.chmod(stat.S_IMODE(mode) & ~stat.S_IRWXO)


def sources(course: Course, modules: list[int]) -> dict[str, workspace.Files]:
    """Return each assignment's files, or refuse if one would leak or be marked wrongly."""
    for section in course.sections:
        for task in course.tasks():
            differs = course.of_section(section).counts(task) != course.of_section("").counts(task)
            if differs and task.module in modules:
                raise UsageError(
                    f"nbgrader gives everyone the same tasks, and the section {section} differs "
                    f"in {task.name}. Make a course folder for each section, each from settings "
                    "with no [sections], or mark with `grade`."
                )
    Search(course).refuse_generated(workspace_of(course, max(modules)), {})
    return {f"module{module}": _source(f"module{module}", course, module) for module in modules}


def write(
    root: Path, wanted: dict[str, assignments.Assignment], sources: dict[str, workspace.Files]
) -> None:
    known = assignments.load(root) if (root / assignments.FILE).exists() else {}
    for name in wanted.keys() - known.keys():
        if (root / "source" / name).exists():
            raise UsageError(f"{root / 'source' / name} is not one of ours. Move it away first.")
    assignments.save(root, known | wanted)
    for name, files in sources.items():
        for old in workspace.record_of(root / "source" / name).digests:
            (root / "source" / name / old).unlink(missing_ok=True)
        workspace.write(root / "source" / name, files)
    config = (root / CONFIG).read_bytes() if (root / CONFIG).exists() else b""
    if b"grading.platforms.nbgrader" not in config:  # first, so that the instructor's lines win
        (root / CONFIG).write_bytes(HOOK.encode() + (config or b"c = get_config()\n"))


def _source(name: str, course: Course, module: int) -> workspace.Files:
    """Return a workspace of stubs. nbgrader releases all that is not a notebook as it is."""
    return workspace.with_record(workspace_of(course, module)) | {
        f"{name}.ipynb": nbformat.writes(notebook.blank(course.tasks(module), module)).encode(),
        # `nbgrader submit` refuses a folder that is large enough to hold the libraries.
        ".bowdrill/venv": f"~/.cache/bowdrill-venvs/{name}\n".encode(),
    }
