"""Runs in Gradescope's container: marks the submission, and writes results.json."""

import json
import pickle
import sys
from pathlib import Path
from typing import Any

from bowdrill.errors import ToolFault, UsageError
from grading.intake import Unreadable
from grading.marking import Mark, defences
from grading.platforms.examining import Examiner, feedback, points

VERSION = 1
ORDERS = "orders.pickle"  # read only by the copy of this code that travels in the same zip
# Unless it is told otherwise, Gradescope reads some output as HTML.
AS_TEXT = {"output_format": "text", "test_output_format": "text", "test_name_format": "text"}


def results(submission: Path, examiner: Examiner, visibility: str) -> dict[str, Any]:
    try:
        files = examiner.read(submission)
    except Unreadable as error:
        advice = "Upload the zip that `python drill.py submit` makes."
        return {
            "score": 0,  # Gradescope shows the student nothing without one
            "output": f"Nothing was marked, because {error}.\n{advice}",
            "extra_data": {"version": VERSION, "status": "unreadable"},
        }
    marks = examiner.mark(files)
    for mark in marks:
        if mark.cause == "tampering":
            print(f"{mark.task.name}: the submission interfered with the test runner.")
    return {
        "tests": [_test(mark, visibility) for mark in marks],
        "extra_data": {"version": VERSION, "status": "graded"},
    }


def _test(mark: Mark, visibility: str) -> dict[str, Any]:
    return {
        "name": f"{mark.task.name}: {mark.task.title}",
        "score": points(mark),
        "max_score": mark.task.points,
        "status": "passed" if mark.passed else "failed",
        "output": feedback(mark),
        "visibility": visibility,
    }


def main(root: Path) -> None:
    """Whatever this prints, only the staff see."""
    examiner, visibility = pickle.loads((root / "source" / ORDERS).read_bytes())
    examiner = examiner.hiding(root / "source", root / "submission", root / "results")
    print(f"Confinement: {', '.join(defences(examiner.plan)) or 'none'}", flush=True)
    document = results(root / "submission", examiner, visibility)
    document |= {**AS_TEXT, "stdout_visibility": "hidden"}
    (root / "results" / "results.json").write_text(json.dumps(document, indent=2), "utf-8")


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except (ToolFault, UsageError) as error:
        sys.exit(str(error))
