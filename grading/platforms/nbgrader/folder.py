"""Writes our assignments into an nbgrader course folder, beside whatever it already holds."""

from pathlib import Path

import nbformat

from bowdrill import workspace
from bowdrill.errors import UsageError
from grading.platforms.nbgrader import assignments, notebook
from grading.release.students import manifest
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


def write(root: Path, course: Course, wanted: dict[str, assignments.Assignment]) -> None:
    known = assignments.load(root) if (root / assignments.FILE).exists() else {}
    for name in wanted.keys() - known.keys():
        if (root / "source" / name).exists():
            raise UsageError(f"{root / 'source' / name} is not one of ours. Move it away first.")
    sources = {name: _source(name, course, each.module) for name, each in wanted.items()}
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
    return workspace.with_record(workspace.files(module, manifest(course.tasks()))) | {
        f"{name}.ipynb": nbformat.writes(notebook.blank(course.tasks(module), module)).encode(),
        # `nbgrader submit` refuses a folder that is large enough to hold the libraries.
        ".bowdrill/venv": f"~/.cache/bowdrill-venvs/{name}\n".encode(),
    }
