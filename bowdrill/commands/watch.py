"""Check the current task each time that you save, and move on when it passes."""

import argparse
import sys
from typing import TYPE_CHECKING

from bowdrill.checking.result import Result
from bowdrill.commands.status import named_or_next
from bowdrill.console import command
from bowdrill.course import choosing
from bowdrill.course.borrowing import is_provided
from bowdrill.course.manifest import Task

if TYPE_CHECKING:
    from bowdrill.checking.watching import Standby


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choosing.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from bowdrill.checking import watching
    from bowdrill.checking.supervisor import Settings

    chosen = choosing.workspace(arguments)
    task = named_or_next(arguments, chosen)
    standby = watching.Standby(chosen, Settings())
    print(f"Watching {chosen}", flush=True)
    try:
        seen = watching.stamps(chosen.root)
        first, options = task, choosing.options(arguments)
        # A task that was named is watched to the end, since a later edit may break it again.
        while (waiting := _advance(task, standby, options)) or arguments.task:
            standby.prepare()
            print("Waiting for you to save. Ctrl-C stops.", flush=True)
            seen = watching.wait_for_save(chosen.root, seen)
            _clear()
            task = waiting if waiting and _still_passes(first, standby) else first
    except KeyboardInterrupt:
        print()
    finally:
        standby.dismiss()
    return 0


def _still_passes(task: Task, standby: "Standby") -> bool:
    from bowdrill.checking.checker import recall

    result = recall(standby.tree)[task]
    return result is not None and result.status == "passed"


def _advance(task: Task, standby: "Standby", options: list[str]) -> Task | None:
    """Check tasks from this one on, and return the first that needs work, if any does."""
    from bowdrill.checking.checker import check, recall
    from bowdrill.commands.check import offer_loan, report
    from bowdrill.commands.status import lesson_line, next_step, next_task

    checked: dict[Task, Result] = {}  # in case the cache cannot be written
    while True:
        print(f"Checking {task.name}", flush=True)
        results = check([task], standby.tree, standby.settings, lambda _: None, standby)
        report([task], results)
        sys.stdout.flush()
        if results[task].status in ("todo", "failed", "blocked"):
            due = (t for t in results if results[t].status in ("todo", "failed"))
            at_fault = next((t for t in due if not is_provided(standby.tree.root, t)), task)
            print(lesson_line(at_fault, options))
            print(f"Stuck? {command('hint', at_fault.name, *options)}")
            offer_loan([task], results, standby.tree, options)
            return task
        checked |= results
        known = recall(standby.tree) | checked
        order = list(known)
        onwards = {other: known[other] for other in order[order.index(task) :]}
        if not (upcoming := next_task(onwards) or next_task(known)):
            print(next_step(known, options))
            return None
        task = upcoming
        print(f"\nOn to {task.name}: {task.title}")


def _clear() -> None:
    if not sys.stdout.isatty():
        print()
        return
    from rich.console import Console

    Console().clear()
