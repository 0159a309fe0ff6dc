"""Check a task, a module or everything, and explain the first failure."""

import argparse
import contextlib
import json
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator

from bowdrill.checking.result import Result
from bowdrill.console import command, paint, positive
from bowdrill.course import borrowing, choosing, manifest, tree
from bowdrill.course.manifest import Task


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "what",
        nargs="?",
        default="all",
        metavar="TASK|MODULE",
        help="a task's name, a module from 0 to 4, or all (the default)",
    )
    tree.add_tree_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument("--seed", type=int, default=0, help="draw other examples (default: 0)")
    parser.add_argument(
        "--time-limit", type=positive, metavar="SECONDS", help="how long one test may run"
    )


def run(arguments: argparse.Namespace) -> int:
    from bowdrill.checking.checker import check
    from bowdrill.checking.supervisor import Settings

    tasks = manifest.select(arguments.what)
    chosen = tree.from_arguments(arguments, fallback=False)
    print(f"Checking {chosen}", file=sys.stderr if arguments.json else sys.stdout, flush=True)
    settings = Settings(arguments.seed, time_limit=arguments.time_limit)
    with _spinner() as on_start:
        results = check(tasks, chosen, settings, on_start)
    if arguments.json:
        rows = [
            {
                "name": task.name,
                "module": task.module,
                "status": results[task].status.replace("borrowed", "skipped"),
                "message": results[task].message,
            }
            for task in tasks
        ]
        print(json.dumps({"version": 1, "tree": str(chosen.root), "tasks": rows}, indent=2))
    else:
        report(tasks, results)
        _advise(results, chosen, arguments)
    return 0 if all(results[task].status == "passed" for task in tasks) else 1


@contextlib.contextmanager
def _spinner() -> Iterator[Callable[[Task], None]]:
    if not sys.stderr.isatty():
        yield lambda task: None
        return
    from rich.console import Console

    with Console(stderr=True).status("", spinner="line") as status:
        yield lambda task: status.update(task.name)


def report(tasks: list[Task], results: dict[Task, Result]) -> None:
    """Show the first failure in full. With no failure, there is room to list the tasks."""
    failed = [task for task, result in results.items() if result.status == "failed"]
    if len(tasks) > 1:
        counts = Counter(results[task].status for task in tasks)
        print(", ".join(f"{count} {status}" for status, count in counts.items()))
    if len(tasks) == 1 or not failed:
        for task in _worth_listing(tasks, results):
            result = results[task]
            remark = task.title if result.status in ("passed", "failed") else result.message
            print(f"{paint(result.status, 7)} {task.name}: {remark}")
    if failed:
        if tasks != failed[:1]:
            print(f"{paint('failed', 7)} {failed[0].name}: {failed[0].title}")
        print(textwrap.indent(results[failed[0]].message, "  "))


def _worth_listing(tasks: list[Task], results: dict[Task, Result], room: int = 21) -> list[Task]:
    if len(tasks) <= room:
        return tasks
    return [task for task in tasks if results[task].status != "passed"][:room]


def offer_loan(
    tasks: list[Task], results: dict[Task, Result], chosen: tree.Tree, options: list[str]
) -> None:
    """If one task was asked for and is blocked, say how to go on without what it lacks."""
    if len(tasks) != 1 or results[tasks[0]].status != "blocked":
        return
    lacking = [task for task, result in results.items() if result.status in ("todo", "failed")]
    lacking = [task for task in lacking if not borrowing.is_provided(chosen.root, task)]
    if lacking and all(borrowing.solution(chosen.root, task.name) for task in lacking):
        print(f"Or go on without that: {command('borrow', '--for', tasks[0].name, *options)}")


def _advise(results: dict[Task, Result], chosen: tree.Tree, arguments: argparse.Namespace) -> None:
    from bowdrill.checking.checker import recall
    from bowdrill.commands.status import next_step

    if chosen.is_reference:
        return
    where = choosing.options(arguments)
    options = where + (["--seed", str(arguments.seed)] if arguments.seed else [])
    asked = manifest.select(arguments.what)
    due = [t for t in manifest.load().values() if t in results]
    due = [t for t in due if t in asked or not borrowing.is_provided(chosen.root, t)]
    for status in ("failed", "todo"):
        for task in due:
            if results[task].status == status:
                file = results[task].unimportable or task.file
                print(f"Edit {file}, then: {command('check', task.name, *options)}")
                offer_loan(asked, results, chosen, where)
                return
    print(next_step(recall(chosen) | results, options))
