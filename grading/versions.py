"""Finds the versions of the work inside one submission: its commits, and its other folders."""

import contextlib
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from bowdrill.course import skeleton
from bowdrill.course.borrowing import REVEALED
from bowdrill.course.stubs import stubs_stand
from grading.assignment import Assignment
from grading.intake import Unreadable, files, git
from grading.intake.finding import Submission

Files = dict[str, bytes]
NEVER = datetime.max.replace(tzinfo=UTC)
# Folders in which a file with a task's name is ours, and not the student's.
NOT_THEIRS = {REVEALED, "solutions", "given", "bowdrill", "audit", "grading", "tests"}
MOST_RIVALS = 5  # each is marked, which takes time


@dataclass(frozen=True)
class Rival:
    """Another version that the student may have meant. It matters if it earns more."""

    submission: Submission
    about: str  # what it is, for the instructor
    claimed: datetime | None = None  # when it says that it was written, if nothing else does


def task_files(submission: Submission, assignment: Assignment) -> Files:
    """Return the files that this assignment grades, or none if they cannot be read."""
    try:
        return graded_part(submission.read(assignment.course.limits.submission_mb), assignment)
    except Unreadable:
        return {}


def graded_part(work: Files, assignment: Assignment) -> Files:
    wanted = (task.file for task in assignment.tasks if task.file in work)
    return {file: work[file].replace(b"\r\n", b"\n") for file in wanted}


def is_attempted(tasks: Files) -> bool:
    """Tell whether any stub in these task files has been touched."""
    return any(not stubs_stand(skeleton.pristine(f), code) for f, code in tasks.items())


def at(submission: Submission, commit: git.Commit) -> Submission:
    """Return a repository as of one commit. A time that the instructor has given stands."""
    time = submission.time or commit.no_sooner
    return dataclasses.replace(submission, commit=commit.id, time=time)


def at_its_top(submission: Submission, max_zip_mb: float) -> Submission:
    """Return the same work, with its topmost workspace named."""
    with submission.opened(max_zip_mb) as members:
        return dataclasses.replace(submission, place=files.topmost(files.workspaces(members))[0])


def addressed(address: str, submissions: list[Submission]) -> Submission | None:
    """Return the version that a cell of the overrides names. See `Submission.address`."""
    by_label = {" ".join(each.label.split()): each for each in submissions}  # as cells are read
    label, slash, place = address.partition("/")
    name, _, start = label.rpartition("@")
    if found := by_label.get(label):
        return dataclasses.replace(found, place=place if slash else None)
    if not ((found := by_label.get(name)) and len(start) >= 7 and git.is_repository(found.path)):
        return None
    with contextlib.suppress(Unreadable, ValueError):
        [commit] = (id for id in git.History(found.path).commits if id.startswith(start))
        return dataclasses.replace(found, commit=commit, place=place if slash else None)
    return None


def other_commits(
    repository: Submission, history: git.History, until: datetime | None
) -> Iterator[Rival]:
    """Yield what else was committed in time: on other branches, or behind a late pull."""
    until = until or NEVER
    for tip in history.tips(until):
        names = [name for name, id in history.branches.items() if id == tip.id]
        where = f" on the branch {names[0]}" if names else ""
        yield Rival(at(repository, tip), f"committed{where} at {tip.committed}")
    for tip_id in dict.fromkeys([history.head, *history.branches.values()]):
        written = next((each for each in history.line(tip_id) if each.authored <= until), None)
        if written and written.no_sooner > until:
            about = f"dated {written.authored}, but rebased or amended at {written.no_sooner}"
            yield Rival(at(repository, written), about, claimed=written.authored)


def other_folders(submission: Submission, max_zip_mb: float) -> list[Rival]:
    """Return every workspace in a submission, if it has more than one."""
    places: list[str] = []
    with contextlib.suppress(Unreadable), submission.opened(max_zip_mb) as members:
        places = list(files.workspaces(members))
    top = next(iter(files.topmost(places)), "").removesuffix(files.LOOSE)
    return [
        Rival(dataclasses.replace(submission, place=place), "another folder")
        for place in sorted(places)
        if len(places) > 1 and not NOT_THEIRS.intersection(place.removeprefix(top).split("/"))
    ]


def distinct(rivals: list[Rival], counted: Files, assignment: Assignment) -> list[Rival]:
    """Keep those with an attempt at some task that the version which counts does not have."""
    kept, seen = [], [counted]
    for rival in rivals:
        tasks = task_files(rival.submission, assignment)
        new = {file: code for file, code in tasks.items() if counted.get(file) != code}
        if tasks not in seen and is_attempted(new):
            kept.append(rival)
            seen.append(tasks)
        if len(kept) == MOST_RIVALS:
            break
    return kept
