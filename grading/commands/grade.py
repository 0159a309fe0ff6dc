"""Grade a class's submissions: folders, zips, repositories or a bulk download (for instructors)."""

import argparse
import dataclasses
import functools
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from bowdrill import paths
from bowdrill.console import positive
from bowdrill.errors import ToolFault, UsageError

if TYPE_CHECKING:
    from grading.marking import Plan
    from grading.matching import Matching
    from grading.regrade import Regrade


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("submissions", metavar="SUBMISSIONS", type=Path, help="the class's folder or zip")
    add("--out", metavar="DIR", type=Path, required=True, help="where marks go")
    add("--module", metavar="N", type=int, choices=range(5), help="only module N")
    settings = parser.add_mutually_exclusive_group().add_argument
    settings("--settings", metavar="FILE", type=Path, help="the course's (default: course.toml)")
    settings("--no-settings", action="store_true", help="do not use course.toml")
    add("--roster", metavar="FILE", type=Path, help="CSV or xlsx, or a Canvas grade book")
    add("--worksheet", metavar="FILE", type=Path, help="Moodle's grading worksheet")
    add("--overrides", metavar="FILE", type=Path, help="your own marks (default: a file in DIR)")
    add("--title", help="the assignment's title, as Canvas has it")
    add("--dry-run", action="store_true", help="list who is matched to what, and grade nothing")
    add("--seed", type=int, help="draw the examples from this (default: a secret one, kept in DIR)")
    add("--new-tests", action="store_true", help="regrade though this copy's tests are others")
    add("--oral", nargs="*", metavar="STUDENT", help="make oral-check sheets (default: for all)")
    add("--time-limit", type=positive, metavar="SECONDS", help="how long one test may run")
    add("--jobs", type=int, metavar="N", help="submissions graded at once (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="grade on the workers of this Dask scheduler")
    add("--unconfined", action="store_true", help="go on where submissions cannot be confined")


def run(arguments: argparse.Namespace) -> int:
    if not paths.REFERENCE.is_dir():
        raise UsageError("This is a student's copy of Bowdrill. Grade from a full installation.")
    from grading import classroom, yardstick
    from grading.output import folder
    from grading.regrade import Regrade

    if arguments.jobs is not None and arguments.jobs < 1:
        raise UsageError(f"--jobs must be at least 1, not {arguments.jobs}.")
    if arguments.submissions.resolve() == arguments.out.resolve():
        raise UsageError("--out must not be the folder of submissions itself. Name another.")
    with tempfile.TemporaryDirectory(prefix="bowdrill-class-") as scratch:
        try:
            matching = _match(arguments, Path(scratch))
            plan = _plan(arguments, matching, Path(scratch))
            regrade = Regrade(arguments.out, arguments.module, matching)
            if not arguments.new_tests:
                yardstick.refuse_another_copy(plan, regrade.last, arguments.settings)
        except OSError as error:
            raise UsageError(f"Cannot start grading: {error}") from error
        if arguments.dry_run:
            classroom.rehearse(matching)
        else:
            with folder.claimed(arguments.out):
                _grade(arguments, matching, plan, regrade)
    return 0


def _files(arguments: argparse.Namespace) -> dict[str, Path | None]:
    return {
        name: vars(arguments)[name] for name in ("settings", "roster", "worksheet", "overrides")
    }


def _inputs(arguments: argparse.Namespace) -> list[Path]:
    return [arguments.out, *filter(None, _files(arguments).values())]


def _match(arguments: argparse.Namespace, scratch: Path) -> "Matching":
    from grading import overrides, settings
    from grading.assignment import Assignment
    from grading.enrolment import Enrolment
    from grading.intake.finding import find_submissions
    from grading.matching import Matching
    from grading.moodle import Worksheet
    from grading.output.folder import check_inputs, usual_settings

    if not (arguments.settings or arguments.no_settings) and (
        usual := usual_settings(arguments.out)
    ):
        print(f"Using the settings in {usual}")
        arguments.settings = usual
    course = settings.load(arguments.settings)
    if notice := course.notice_of_edition(arguments.module):
        print(notice)
    course.limits.seconds = arguments.time_limit or course.limits.seconds
    arguments.roster = arguments.roster or course.roster
    check_inputs(arguments.out, arguments.module, _files(arguments))
    chosen = overrides.file_for(arguments.out, arguments.module, arguments.overrides)
    assignment = dataclasses.replace(
        Assignment.of(course, arguments.module, arguments.title),
        settings_file=str(arguments.settings or "course.toml"),
        overrides_file=str(chosen or overrides.usual_file(arguments.out, arguments.module)),
    )
    submissions = find_submissions(arguments.submissions, scratch, ignored=_inputs(arguments))
    worksheet = arguments.worksheet and Worksheet(arguments.worksheet)
    enrolment = Enrolment(assignment, submissions, arguments.roster, worksheet)
    matching = Matching(enrolment, submissions, chosen)
    for other in overrides.passed_over(arguments.out, arguments.module, chosen):
        matching.notices.append(f"{other} was not read. If it is for this run, give --overrides.")
    return matching


def _plan(arguments: argparse.Namespace, matching: "Matching", scratch: Path) -> "Plan":
    from grading.planning import make_plan

    course = matching.assignment.course
    work = [each.submission.path for each in matching.entries if each.submission]
    places = [arguments.submissions, scratch, *_inputs(arguments), course.hidden_tests]
    private = [path.resolve() for path in places if path]
    private += [path for path in map(Path.resolve, work) if path.parent not in private]
    return make_plan(course, arguments.module, 0, arguments.unconfined, tuple(private))


def _grade(
    arguments: argparse.Namespace, matching: "Matching", plan: "Plan", regrade: "Regrade"
) -> None:
    from bowdrill import lock
    from grading import classroom, jobs, overrides, seed, yardstick
    from grading.intake import Unreadable
    from grading.marking import defences
    from grading.oral import sheets
    from grading.output.folder import record_inputs
    from grading.output.gradebook import CLASS_PAGE, REPORTS, TABLE

    out = arguments.out
    examined = sheets.chosen(arguments.oral or [], matching.enrolment.roster)
    if warning := lock.warning():
        print(warning, file=sys.stderr)
    if not arguments.scheduler:
        print(f"Confinement: {', '.join(defences(plan)) or 'none'}")
    own_marks = arguments.overrides or overrides.usual_file(out, arguments.module)
    try:
        record_inputs(out, arguments.module, _files(arguments))
        overrides.start(own_marks, matching.assignment, matching.enrolment.roster)
        secret = seed.kept_in(out) if arguments.seed is None else arguments.seed
    except OSError as error:
        raise UsageError(f"Cannot write to {out}: {error}") from error
    plan = dataclasses.replace(plan, seed=secret)
    regrade.yardstick = yardstick.of(plan)
    mark_all = functools.partial(
        jobs.mark_all,
        plan=plan,
        store=out / ".store",
        jobs=arguments.jobs,
        scheduler=arguments.scheduler,
    )
    try:
        grades = classroom.grade_class(matching, mark_all, out, regrade)
        if arguments.oral is not None:
            folder = sheets.folder_in(out, arguments.module)
            sheets.write_sheets(folder, grades, examined, plan, arguments.jobs)
    except BrokenPipeError:
        raise
    except (OSError, Unreadable) as error:  # a full disk, or a submission removed meanwhile
        raise ToolFault(f"Grading stopped: {error}. Run it again, and it resumes.") from error
    print(f"Marks: {out / TABLE}\nThe class: {out / CLASS_PAGE}\nFeedback: {out / REPORTS}")
    print(f"Your own marks go in: {own_marks}")
    if faults := sum(grade.status == "error" for grade in grades):
        raise ToolFault(f"The grader failed on {faults} students' work. See {out / CLASS_PAGE}.")
