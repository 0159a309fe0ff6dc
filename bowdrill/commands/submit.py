"""Pack your work in a zip to hand in, and say what is missing from it."""

import argparse
import json
import zipfile
from pathlib import Path

from bowdrill import __version__, course, skeleton, workspace
from bowdrill.checking.result import Result
from bowdrill.console import command, paint
from bowdrill.course import Task
from bowdrill.errors import UsageError
from bowdrill.studying import choosing
from bowdrill.updating.changes import received

VERSION = 1
LABEL = "bowdrill-submission.json"
REMARKS = {
    "failed": "its tests fail",
    "borrowed": "your own file is what is graded, and it was not checked",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "what",
        nargs="?",
        default="all",
        metavar="TASK|MODULE",
        help="what to report on (default: all). The zip always holds all of your work",
    )
    parser.add_argument("--out", metavar="ZIP", type=Path, help="default: submission.zip")
    parser.add_argument("--workspace", metavar="DIR", help="use this workspace")


def run(arguments: argparse.Namespace) -> int:
    from bowdrill.checking.standing import standing

    tasks, chosen = course.select(arguments.what), choosing.workspace(arguments)
    out = arguments.out or chosen.root / "submission.zip"
    own = [
        file
        for file in skeleton.sources(chosen.root)
        if file.count("/") == 1 and Path(file).stem.isidentifier()
        if Path(file).name not in skeleton.GIVEN
    ]
    _pack(chosen.root, own, out)  # first, so that a slow check cannot cost the deadline
    print(f"Packed {len(own)} files in {out}. Now checking them.", flush=True)
    _warn_of_left_out(chosen.root, own, tasks)
    results = standing(tasks, chosen)
    _report(results)
    if failed := [task for task, result in results.items() if result.status == "failed"]:
        print(f"To see why: {command('check', failed[0].name, *choosing.options(arguments))}")
    print(f"Nothing has been sent. Hand in {out} where your instructor asks.")
    return 0


def _pack(root: Path, files: list[str], out: Path) -> None:
    if out.suffix.lower() != ".zip":
        raise UsageError(f"--out must end in .zip, and {out} does not.")
    draft = out.with_name(f"{out.name}.tmp")
    try:
        if out.exists() and not (zipfile.is_zipfile(out) and zipfile.Path(out, LABEL).exists()):
            raise UsageError(f"{out} is not an earlier submission. Name another with --out.")
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.writestr(LABEL, json.dumps({"version": VERSION, "bowdrill": __version__}))
            for file in files:
                archive.write(root / file, file)
        draft.replace(out)
    except OSError as error:
        raise UsageError(f"Cannot write {out}: {error}") from error


def _warn_of_left_out(root: Path, packed: list[str], tasks: list[Task]) -> None:
    originals = received(root)
    suites = [task.suite for task in tasks if (root / task.suite).is_file()]
    for file in [*skeleton.sources(root), *suites] if originals else ():
        if file not in packed and workspace.digest((root / file).read_bytes()) != originals.get(
            file
        ):
            reason = (
                "it has been changed, but grading uses the instructor's"
                if file in originals
                else "a helper must lie beside the tasks, with a name that Python can import"
            )
            print(f"Left out {file}: {reason}.")


def _report(results: dict[Task, Result]) -> None:
    passed = sum(result.status == "passed" for result in results.values())
    print(f"{passed} of {len(results)} tasks pass.")
    for task, result in results.items():
        if result.status != "passed":
            remark = REMARKS.get(result.status, result.message)
            print(f"{paint(result.status, 8)} {task.name}: {remark}")
