"""Writes the files that Canvas and Moodle import. A student with no total has an empty cell."""

from pathlib import Path

from grading.matching import Matching
from grading.output.gradebook import CANVAS, MOODLE
from grading.scoring import Grade
from grading.tables import write_table


def write_imports(folder: Path, grades: list[Grade], matching: Matching) -> list[str]:
    """Write those that the input calls for, and return what the instructor should know of them."""
    notices = []
    if any(matching.canvas_ids.values()):
        notices += _canvas(folder / CANVAS, grades, matching)
    if matching.enrolment.worksheet:
        notices += _moodle(folder / MOODLE, grades, matching)
    return notices


def _canvas(path: Path, grades: list[Grade], matching: Matching) -> list[str]:
    assignment, ids = matching.assignment, matching.canvas_ids
    rows = (
        (
            g.student.name or g.student.id,
            ids[g.student],
            "",
            "EX" if g.override.excused else g.total,
        )
        for g in grades
        if ids.get(g.student)
    )
    header = ["Student", "ID", "Section", assignment.title]
    write_table(path, [header, ("Points Possible", "", "", assignment.maximum), *rows])
    return [
        f"{grade.student.id} is not in {CANVAS}: the roster needs their canvas id."
        for grade in grades
        if grade.status in ("graded", "excused") and not ids.get(grade.student)
    ]


def _moodle(path: Path, grades: list[Grade], matching: Matching) -> list[str]:
    worksheet, participants = matching.enrolment.worksheet, matching.enrolment.participants
    assert worksheet
    ours, theirs = matching.assignment.maximum, worksheet.maximum
    totals = {grade.student: grade.total for grade in grades if grade.total is not None}
    shares = {
        participant: totals[student] / (ours or 1)
        for participant, student in participants.items()
        if student in totals
    }
    worksheet.write(path, shares)
    present = set(participants.values())
    notices = [f"{each.id} is not in the worksheet." for each in totals if each not in present]
    if ours != theirs:
        notices.append(f"{MOODLE} is scaled from {ours:g} points to Moodle's {theirs:g}.")
    return notices
