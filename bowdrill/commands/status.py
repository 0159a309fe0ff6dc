"""Show how far you have come, and what is next."""

import argparse
import itertools
import json

from bowdrill import tree
from bowdrill.checking.result import Result
from bowdrill.console import command, paint
from bowdrill.course import Task

Results = dict[Task, Result | None]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    tree.add_tree_arguments(parser)
    parser.add_argument("--all", action="store_true", help="list the tasks of every chapter")
    parser.add_argument("--json", action="store_true", help="print every task as JSON")


def run(arguments: argparse.Namespace) -> int:
    from bowdrill.checking.checker import recall

    chosen = tree.from_arguments(arguments, fallback=False)
    results = recall(chosen)
    upcoming = next_task(results)
    if arguments.json:
        rows = [
            {"name": task.name, "module": task.module, "track": task.track, "status": _word(result)}
            for task, result in results.items()
        ]
        report = {"tree": str(chosen.root), "next": upcoming and upcoming.name, "tasks": rows}
        print(json.dumps({"version": 1, **report}, indent=2))
        return 0
    print(f"Status of {chosen}")
    for (track, module), group in itertools.groupby(results, lambda t: (t.track, t.module)):
        chapter = list(group)
        counted = [task for task in chapter if not task.optional]
        left = [task for task in counted if _word(results[task]) != "passed"]
        hours = f", about {sum(task.hours for task in left):g} h to go" if left else ""
        print(
            f"Module {module}, {track}: {len(counted) - len(left)} of {len(counted)} passed{hours}"
        )
        for task in chapter if arguments.all or upcoming in chapter else []:
            kind = " (optional)" if task.optional else " (milestone)" if task.milestone else ""
            print(f"  {paint(_word(results[task]), 9)} {task.name:24} {task.title}{kind}")
    options = ["--workspace", arguments.workspace] if arguments.workspace else []
    print(next_step(results, ["--reference"] if arguments.reference else options))
    return 0


def _word(result: Result | None) -> str:
    return result.status if result else "unchecked"


def next_task(results: Results) -> Task | None:
    """Return the first task in learning order that can be worked on here."""
    waiting = (task for task, result in results.items() if not task.optional)
    return next((t for t in waiting if _word(results[t]) in ("todo", "failed", "unchecked")), None)


def next_step(results: Results, options: list[str]) -> str:
    task = next_task(results)
    if task is None:
        done = all(_word(result) == "passed" for t, result in results.items() if not t.optional)
        return "Every task has passed." if done else "Nothing more can be checked on this machine."
    check = command("check", task.name, *options)
    return f"Next: edit {task.file}, then: {check}" if results[task] else f"Next: {check}"
