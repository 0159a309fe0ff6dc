"""Decides which suites to run. An untouched task is todo, and one on a failed task is blocked."""

from collections.abc import Callable

from bowdrill.checking.progress import Progress, suite_of
from bowdrill.checking.result import Result
from bowdrill.checking.supervisor import Settings, Supervisor
from bowdrill.console import command
from bowdrill.course import manifest, skeleton
from bowdrill.course.borrowing import borrowed, is_provided
from bowdrill.course.manifest import Task
from bowdrill.course.tree import Tree


def without_running(
    task: Task, tree: Tree, verdict: Callable[[Task], Result | None]
) -> Result | None:
    """Return borrowed, todo or blocked, if it is so. `verdict` tells how a prerequisite stands."""
    if task.name in borrowed(tree.root):
        undo = command("borrow", task.name, "--undo", "--workspace", tree.root)
        return Result("borrowed", f"It runs on the reference. To check your own, first: {undo}")
    if skeleton.is_untouched(task, tree):
        exists = (tree.root / task.file).is_file()
        return Result("todo", f"Fill in {task.file}." if exists else f"{task.file} is missing.")
    if missing := _missing(task, tree, verdict):
        listed = ", ".join(f"{other.name} ({status})" for other, status in missing.items())
        return Result("blocked", f"It stands on {listed}.")
    return None


def _missing(task: Task, tree: Tree, verdict: Callable[[Task], Result | None]) -> dict[Task, str]:
    """Return, in learning order, the status of each prerequisite that holds a task up."""
    tasks, needs, statuses = manifest.load(), list(task.needs), {}
    for name in needs:
        result = verdict(tasks[name])
        if result and result.status != "passed":  # even a borrowed one calls the earlier code
            needs += [further for further in tasks[name].needs if further not in needs]
            is_there = result.status == "borrowed" or is_provided(tree.root, tasks[name])
            if not is_there and result.status != "blocked":
                statuses[name] = result.status
    return {other: statuses[name] for name, other in tasks.items() if name in statuses}


def check(
    tasks: list[Task],
    tree: Tree,
    settings: Settings,
    on_start: Callable[[Task], None],
    supervisor: Supervisor | None = None,
) -> dict[Task, Result]:
    """Return the results of `tasks`, and of the prerequisites that had to be looked at.

    The tasks themselves always run. A prerequisite runs only if it changed since its last result.
    """
    progress, supervisor = Progress(tree, settings.seed), supervisor or Supervisor(tree, settings)
    results: dict[Task, Result] = {}

    def run(task: Task) -> Result:
        known = None if task in tasks else progress.recall(task)
        if known and known.status != "skipped":  # a skip depends on the machine
            return known
        on_start(task)
        result = supervisor.run(task, suite_of(task, tree))
        if result.unimportable in (None, task.file):  # or else another file is at fault
            progress.remember(task, result)
        return result

    def verdict(task: Task) -> Result:
        if task not in results:
            results[task] = without_running(task, tree, verdict) or run(task)
        return results[task]

    try:
        for task in tasks:
            verdict(task)
    finally:
        supervisor.close()
    return results


def recall(tree: Tree) -> dict[Task, Result | None]:
    """Return what is known of every task without running anything; None if it needs a check."""
    progress = Progress(tree)
    results: dict[Task, Result | None] = {}
    for task in manifest.load().values():
        results[task] = without_running(task, tree, results.get) or progress.recall(task)
    return results
