"""Show the map of the course: how far you have come, and what is next."""

import argparse
import itertools
import json
import time
from collections import Counter

from bowdrill.checking.result import Result
from bowdrill.console import command, paint
from bowdrill.course import abilities, borrowing, choosing, lessons, manifest, skeleton, tree
from bowdrill.course.manifest import Task
from bowdrill.errors import UsageError
from bowdrill.lessons import pages

Results = dict[Task, Result | None]
SECONDS_IN_A_DAY = 24 * 60 * 60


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
    titles = {task: chapter.title for chapter in lessons.chapters() for task in chapter.tasks}

    def heading(task: Task) -> str:
        return titles.get(task, f"Module {task.module}, {task.track}")

    few_loans = len(borrowing.borrowed(chosen.root)) <= borrowing.MOST_NAMED
    loose_ends = ("failed", "borrowed") if few_loans else ("failed",)
    for title, group in itertools.groupby(results, heading):
        tasks = list(group)
        print(f"{title}: {_summary(tasks, results)}")
        for task in tasks:
            # Away from the current chapter, list only what has been left half done.
            if arguments.all or upcoming in tasks or _word(results[task]) in loose_ends:
                print(_row(task, results[task], task == upcoming))
    if later := modules_to_come():
        print(f"Not released yet: module{'s' * (len(later) > 1)} {', '.join(map(str, later))}")
    options = choosing.options(arguments)
    if not chosen.is_reference:
        for line in filter(
            None, [_last_saved(chosen, results), _latest_ability(chosen, results, options)]
        ):
            print(line)
        if upcoming:
            print(lesson_line(upcoming, options))
            if chapter := pages.chapter_of(upcoming):
                print(f"Its chapter: {command('read', f'chapter-{chapter.name}')}")
            if upcoming.module in (2, 4):
                print(f"What a tensor can do: {command('read', 'pytorch')}")
    print(next_step(results, ["--reference"] if arguments.reference else options))
    return 0


def _last_saved(chosen: tree.Tree, results: Results) -> str:
    """Of files saved at one time, as by a clone, name the latest in the course."""
    saved = {
        task: int(file.stat().st_mtime)
        for task in reversed(results)
        if (file := chosen.root / task.file).is_file()
        if file.read_text("utf-8", "replace") != skeleton.pristine(task.file)
    }
    if not saved:
        return ""
    task = max(saved, key=saved.__getitem__)
    days = max(0, int(time.time() - saved[task])) // SECONDS_IN_A_DAY
    when = f"{days} day{'s' * (days > 1)} ago" if days else "within the last day"
    return f"You last worked on {task.name}, {when}: {task.file} ({_word(results[task])})"


def _latest_ability(chosen: tree.Tree, results: Results, options: list[str]) -> str:
    working = [task.name for task in results if _word(results[task]) in ("passed", "borrowed")]
    for ability in abilities.within_reach(working + borrowing.provided(chosen.root))[-1:]:
        return f"Your framework can {ability.does}: {command(*ability.words.split(), *options)}"
    return ""


def modules_to_come() -> list[int]:
    return sorted({task.module for task in manifest.unreleased().values() if not task.optional})


def _summary(chapter: list[Task], results: Results) -> str:
    required = [task for task in chapter if not task.optional]
    words = {task: _word(results[task]) for task in required or chapter}
    counts = Counter(words.values())
    hours = sum(task.hours for task, word in words.items() if word != "passed")
    parts = [
        f"{counts['passed']} of {len(words)} passed",
        f"{counts['borrowed']} borrowed" if counts["borrowed"] else "",
        f"about {hours:g} h to go" if hours else "",
        "" if required else "all optional",
    ]
    return ", ".join(filter(None, parts))


def _row(task: Task, result: Result | None, is_next: bool) -> str:
    kind = " (optional)" if task.optional else " (milestone)" if task.milestone else ""
    kind = f" ({result.score} solved)" if result and result.score else kind
    return f"{'>' if is_next else ' '} {paint(_word(result), 9)} {task.name:24} {task.title}{kind}"


def lesson_line(task: Task, options: list[str]) -> str:
    return f"Lesson: {command('lab', task.name, *options)} (or `read`, for this terminal)"


def _word(result: Result | None) -> str:
    return result.status if result else "unchecked"


def next_task(results: Results) -> Task | None:
    """Return the first task in learning order that can be worked on here."""
    waiting = (task for task, result in results.items() if not task.optional)
    return next((t for t in waiting if _word(results[t]) in ("todo", "failed", "unchecked")), None)


def named_or_next(arguments: argparse.Namespace, chosen: tree.Tree) -> Task:
    """Return the task that was named, or else the one that `status` says is next."""
    from bowdrill.checking.checker import recall

    if arguments.task is not None:
        return choosing.named(arguments.task)
    if upcoming := next_task(recall(chosen)):
        return upcoming
    listing = command("status", "--all", *choosing.options(arguments))
    raise UsageError(f"No task is waiting, so name one. To list them: {listing}")


def next_step(results: Results, options: list[str]) -> str:
    task = next_task(results)
    if task is None:
        if loans := [t.name for t, result in results.items() if _word(result) == "borrowed"]:
            where = options[:2] if options[:1] == ["--workspace"] else []
            undo = command("borrow", loans[0], "--undo", *where)
            return f"Still borrowed: {borrowing.describe(loans)}. To try your own again: {undo}"
        done = all(_word(result) == "passed" for t, result in results.items() if not t.optional)
        if done and modules_to_come():
            return f"Every task released so far has passed. To look for more: {command('update')}"
        return "Every task has passed." if done else "Nothing more can be checked on this machine."
    check = command("check", task.name, *options)
    return f"Next: edit {task.file}, then: {check}" if results[task] else f"Next: {check}"
