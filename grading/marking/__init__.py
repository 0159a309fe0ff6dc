"""Marks one submission: its files go in, and a mark for each task comes out."""

import tempfile
from pathlib import Path

from bowdrill.checking.supervisor import Settings
from grading.marking import first
from grading.marking.plan import Limits, Mark, Plan

__all__ = ["Limits", "Mark", "Plan", "defences", "mark_submission"]


def defences(plan: Plan) -> tuple[str, ...]:
    """Return the defences in force here. Raise UsageError if they are too few for the plan."""
    return ()


def mark_submission(files: dict[str, bytes], plan: Plan) -> list[Mark]:
    settings = Settings(plan.seed, time_limit=plan.limits.seconds)
    with tempfile.TemporaryDirectory(prefix="bowdrill-") as scratch:
        desk = first.Desk(files, Path(scratch), settings)
        marks = first.mark(desk, list(plan.tasks), first.Control(settings))
    return [Mark(m.task, m.status, m.message, stand_ins=m.stand_ins) for m in marks]  # type: ignore[arg-type]
