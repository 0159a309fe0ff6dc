"""Writes the marks: a JSON report for each student, and grades.csv."""

import csv
import itertools
import json
from dataclasses import dataclass, field
from pathlib import Path

from bowdrill.course import Task
from grading.marking.first import Mark

VERSION = 1
TABLE = "grades.csv"
REPORTS = "reports"


@dataclass(frozen=True)
class Report:
    student: str
    status: str  # graded, unreadable or error
    message: str = ""
    marks: list[Mark] = field(default_factory=list)

    @property
    def total(self) -> float | None:
        """Only a fully graded submission has a total, so nothing else can pass for a zero."""
        return sum(mark.points or 0 for mark in self.marks) if self.status == "graded" else None


class Gradebook:
    def __init__(self, folder: Path, tasks: list[Task]) -> None:
        self.folder, self.tasks = folder, tasks
        self.maximum = sum(task.points for task in tasks)

    def begin(self) -> Path | None:
        """Move an earlier run aside, so that it is neither lost nor mistaken for this one."""
        old = [path for path in (self.folder / TABLE, self.folder / REPORTS) if path.exists()]
        numbered = (self.folder / "earlier" / str(number) for number in itertools.count(1))
        archive = next(path for path in numbered if not path.exists())
        for path in old:
            archive.mkdir(parents=True, exist_ok=True)
            path.rename(archive / path.name)
        (self.folder / REPORTS).mkdir(parents=True)
        return archive if old else None

    def write_report(self, report: Report) -> None:
        document = {
            "version": VERSION,
            "student": report.student,
            "status": report.status,
            "message": report.message,
            "total": report.total,
            "max": self.maximum,
            "tasks": [
                {
                    "name": mark.task.name,
                    "module": mark.task.module,
                    "status": mark.status,
                    "message": mark.message,
                    "points": mark.points,
                    "max": mark.task.points,
                    "stand_ins": mark.stand_ins,
                }
                for mark in report.marks
            ],
        }
        path = self.folder / REPORTS / f"{report.student}.json"
        path.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")

    def write_table(self, reports: list[Report]) -> None:
        draft = self.folder / f"{TABLE}.part"
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            names = [task.name for task in self.tasks]
            table = csv.DictWriter(file, ["student", "total", "max", *names, "status"])
            table.writeheader()
            for report in sorted(reports, key=lambda report: report.student):
                row = {"student": as_text(report.student), "status": report.status}
                points = {mark.task.name: mark.points for mark in report.marks}
                table.writerow({**row, **points, "total": report.total, "max": self.maximum})
        draft.replace(self.folder / TABLE)


def as_text(cell: str) -> str:
    """Keep a spreadsheet from reading a cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
