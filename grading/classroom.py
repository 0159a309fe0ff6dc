"""Grades a whole class, several submissions at a time."""

import dataclasses
import tempfile
from multiprocessing.pool import ThreadPool
from pathlib import Path

from bowdrill.checking.supervisor import Settings
from bowdrill.course import Task
from bowdrill.errors import ToolFault, UsageError
from grading.gradebook import REPORTS, TABLE, Gradebook, Report
from grading.intake import Unreadable, find_submissions, read_submission
from grading.marking.first import Control, Desk, mark
from grading.seed import kept_in


def grade_class(
    folder: Path, out: Path, tasks: list[Task], settings: Settings, jobs: int, seed: int | None
) -> None:
    if out.resolve() == folder.resolve():
        raise UsageError("--out must not be the folder of submissions itself. Name another.")
    gradebook = Gradebook(out, tasks)
    try:
        submissions, others = find_submissions(folder, out)
        out.mkdir(parents=True, exist_ok=True)
        settings = dataclasses.replace(settings, seed=kept_in(out) if seed is None else seed)
        archive = gradebook.begin()
    except OSError as error:
        raise UsageError(f"Cannot start grading: {error}") from error
    for other in others:
        print(f"Left out, being neither a folder nor a zip: {other.name}")
    if archive:
        print(f"The earlier marks are now in {archive}")
    print(f"Grading {len(submissions)} submissions on {len(tasks)} tasks", flush=True)
    reports = []
    # The threads only wait: each submission's code runs in a process of its own.
    with _scratch() as scratch, ThreadPool(jobs) as pool:
        control = Control(dataclasses.replace(settings, cache=Path(scratch)))

        def grade(student: str) -> Report:
            return grade_one(student, submissions[student], tasks, settings, control)

        try:
            for report in pool.imap_unordered(grade, submissions):
                reports.append(report)
                gradebook.write_report(report)
                outcome = f"{report.total} of {gradebook.maximum}"
                outcome = f"{report.status}: {report.message}" if report.total is None else outcome
                print(
                    f"[{len(reports)}/{len(submissions)}] {report.student}: {outcome}", flush=True
                )
            gradebook.write_table(reports)
        except OSError as error:
            raise ToolFault(f"Cannot write the marks to {out}: {error}") from error
    print(f"Marks: {out / TABLE}\nFeedback: {out / REPORTS}")
    if faults := sum(report.status == "error" for report in reports):
        raise ToolFault(
            f"The grader failed on {faults} submissions, which have no total. See their reports."
        )


def grade_one(
    student: str, path: Path, tasks: list[Task], settings: Settings, control: Control
) -> Report:
    try:
        with _scratch() as scratch:
            marks = mark(Desk(read_submission(path), Path(scratch), settings), tasks, control)
    except Unreadable as error:
        return Report(student, "unreadable", str(error))
    except Exception as error:  # whatever went wrong, the rest of the class is still graded
        return Report(student, "error", repr(error))
    if faults := [mark.task.name for mark in marks if mark.status == "error"]:
        return Report(student, "error", f"could not mark {', '.join(faults)}", marks)
    return Report(student, "graded", marks=marks)


def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="bowdrill-", ignore_cleanup_errors=True)
