"""Make a Gradescope autograder, and measure the memory and time it needs (for instructors)."""

import argparse
from pathlib import Path

from bowdrill.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("zip", metavar="ZIP", type=Path, help="the file to write, such as autograder.zip")
    add("--module", metavar="N", type=int, choices=range(5), help="only module N")
    add("--settings", metavar="FILE", type=Path, help="the course's settings")
    add("--seed", type=int, help="draw the examples from this (default: a secret one, beside ZIP)")
    add(
        "--visibility",
        choices=("visible", "after_due_date", "after_published"),
        default="visible",
        help="when students see their results (default: at once)",
    )
    add("--unconfined", action="store_true", help="go on where submissions cannot be confined")


def run(arguments: argparse.Namespace) -> int:
    from grading import seed, settings
    from grading.platforms.examining import Examiner, warn_of_unused
    from grading.platforms.gradescope.packing import pack

    if arguments.zip.suffix.lower() != ".zip" or arguments.zip.is_dir():
        raise UsageError(f"{arguments.zip} is not the name of a zip. Try autograder.zip.")
    course = settings.load(arguments.settings)
    total = sum(task.points for task in course.tasks(arguments.module))
    try:
        arguments.zip.parent.mkdir(parents=True, exist_ok=True)
        secret = seed.kept_in(arguments.zip.parent) if arguments.seed is None else arguments.seed
        examiner = Examiner.of(course, arguments.module, secret, arguments.unconfined)
        print(f"Marking the reference on {len(examiner.tasks)} tasks, to measure it.", flush=True)
        needs = pack(arguments.zip, examiner, arguments.visibility)
    except OSError as error:
        raise UsageError(f"Cannot write {arguments.zip}: {error}") from error
    print(f"Made {arguments.zip}, worth {total:g} points. It holds the solutions: keep it private.")
    warn_of_unused(course, "Gradescope")
    print(f"\n{needs}", end="")
    return 0
