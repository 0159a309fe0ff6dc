"""Grade a folder of submissions, one folder or zip a student (for instructors)."""

import argparse
import os
from pathlib import Path

from bowdrill import course, paths
from bowdrill.console import positive
from bowdrill.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("submissions", metavar="SUBMISSIONS", type=Path, help="the folder to read")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="where marks go")
    parser.add_argument("--module", metavar="N", type=int, choices=range(5), help="only module N")
    parser.add_argument(
        "--seed", type=int, help="draw the examples from this (default: a secret one, kept in DIR)"
    )
    parser.add_argument(
        "--time-limit", type=positive, metavar="SECONDS", help="how long one test may run"
    )
    parser.add_argument(
        "--jobs", type=int, metavar="N", help="submissions graded at once (default: one a core)"
    )


def run(arguments: argparse.Namespace) -> int:
    if not paths.REFERENCE.is_dir():
        raise UsageError("This is a student's copy of Bowdrill. Grade from a full installation.")
    from bowdrill.checking.supervisor import Settings
    from grading.classroom import grade_class

    if arguments.jobs is not None and arguments.jobs < 1:
        raise UsageError(f"--jobs must be at least 1, not {arguments.jobs}.")
    tasks = course.select("all" if arguments.module is None else str(arguments.module))
    settings = Settings(time_limit=arguments.time_limit)
    jobs = arguments.jobs or os.cpu_count() or 1
    grade_class(arguments.submissions, arguments.out, tasks, settings, jobs, arguments.seed)
    return 0
