"""The students' repository. Nothing of the settings enters it but the title, tasks and points."""

import dataclasses
import string
from pathlib import Path
from urllib.parse import urlsplit

from bowdrill import paths
from bowdrill.console import quote
from bowdrill.course import manifest, migration, workspace
from bowdrill.course.borrowing import PROVIDED, REVEALED
from bowdrill.course.git import git
from bowdrill.course.manifest import Task
from bowdrill.course.workspace import RECORD, Files, Record, Release
from bowdrill.errors import UsageError
from grading.origin import Origin
from grading.release import choosing, instructor, leaks, preview, pushing, revealing
from grading.release.repository import Repository
from grading.settings import Course


def publish(
    folder: Path,
    file: Path | None,
    through: int | None,
    reveal: int | None,
    url: str | None,
    dry_run: bool = False,
) -> None:
    """Commit a release. Whatever is None stays as it was in the last one."""
    instructor.keep_apart(paths.PROJECT, folder)
    instructor.protect(paths.PROJECT)
    repository, chosen = Repository(folder, "students", "main"), choosing.load(file)
    counted, last = chosen.tasks(), repository.last_generated()
    record = Record.parse(repository.read(last, RECORD), folder) if last else Record()
    record = Record({migration.new_name(n): d for n, d in record.digests.items()}, record.release)
    old = record.release
    final = max(task.module for task in counted)
    new = Release(
        Origin.of(paths.PROJECT).course,
        number=old.number if old else 0,
        through=through if through is not None else old.through if old else final,
        revealed=reveal if reveal is not None else old.revealed if old else -1,
        url=url if url is not None else old.url if old else "",
        has_settings=file is not None,
    )
    _refuse_mistakes(old or new, new, folder)
    files = _files(new, chosen, workspace.began_without(record.digests))
    _refuse_leaks(repository, record, files, chosen, new.revealed)
    if Record.parse(workspace.with_record(files, new)[RECORD], folder) == record:
        print(f"Nothing is new: {folder} has release {new.number}, {_summary(new)}.")
        pushing.guard(repository, file)
        return
    new = dataclasses.replace(new, number=new.number + 1)
    by_hand = [name for name, _ in repository.added_by_hand(["HEAD"])] if last else []
    print(f"Release {new.number} adds, for good once it is pushed:")
    print(preview.describe(files, record, by_hand))
    if shown := [task.name for task in counted if PROVIDED + task.file in files]:
        print(f"These count, though your students were given their code: {', '.join(shown)}")
    if dry_run:
        print(f"Nothing was committed in {folder}. To do it, leave out --dry-run.")
        return
    repository.commit(workspace.with_record(files, new), f"Release {new.number}: {_summary(new)}")
    pushing.guard(repository, file)
    instructor.protect(paths.PROJECT, new.url)
    print(f"Committed release {new.number} in {folder}: {_summary(new)}.")
    if not new.url:
        print("It has no --url, so a copy that is not a clone must tell `update` where to look.")
    # The instructor's repository has no branch of this name, so the same words fail there.
    branch = git(folder, "branch", "--show-current")
    print(f"To publish it: {quote('git', '-C', folder, 'push', new.url or 'URL', branch)}")


def _refuse_leaks(
    repository: Repository, last: Record, files: Files, chosen: Course, revealed: int
) -> None:
    shown = [task for task in chosen.tasks() if task.module <= revealed]
    newly = [task for task in shown if f"{REVEALED}/{task.file}" not in last.digests]
    revealing.refuse_early(chosen, newly, handed_out=last.digests)
    search, earlier = leaks.Search(chosen, revealed), {}
    if commit := repository.last_generated():
        pushing.refuse_own_commits(repository, search, ["HEAD"])
        for name in repository.names(commit):
            if f"solutions/{migration.new_name(name)}" in instructor.own_files():
                earlier[migration.new_name(name)] = repository.read(commit, name)
    search.refuse_generated(files, earlier)


def _refuse_mistakes(old: Release, new: Release, folder: Path) -> None:
    if new.course != old.course:
        raise UsageError(f"{folder} came from another instructor's repository than this one.")
    if new.through < old.through or new.revealed < old.revealed:
        raise UsageError(f"{folder} already has {_summary(old)}. A release cannot be taken back.")
    if new.revealed > new.through:
        raise UsageError(f"Module {new.revealed} is not released, so it cannot be revealed.")
    if old.has_settings and not new.has_settings:
        raise UsageError(f"{folder} was released with --settings. Name that file again.")
    address = urlsplit(new.url)
    if address.password or (address.username and address.scheme in ("http", "https")):
        raise UsageError("Every student can read --url, so it must hold no password or token.")


def _summary(release: Release) -> str:
    def modules(last: int) -> str:
        return f"modules 0 to {last}" if last else "module 0"

    solutions = f", with the solutions of {modules(release.revealed)}"
    return modules(release.through) + solutions * (release.revealed >= 0)


def as_released(course: Course) -> list[Task]:
    """Return every task as the students see it. One that does not count is worth nothing, and is
    optional unless they must write it for another. It keeps its file, which given code may import.
    """
    points = {task.name: task.points for task in course.tasks()}
    needed = {task.name for task in manifest.with_prerequisites(course.tasks())}
    needed -= {task.name for task in course.provided()}
    return [
        dataclasses.replace(task, points=points.get(name, 0), optional=name not in needed)
        for name, task in manifest.load().items()
    ]


def workspace_of(course: Course, through: int) -> Files:
    provided = workspace.provided(task for task in course.provided() if task.module <= through)
    return workspace.files(through, as_released(course)) | provided


def _files(release: Release, course: Course, began_without: list[Task]) -> Files:
    tasks = as_released(course)
    first = next((t for t in tasks if not t.optional and t.module <= release.through), None)
    if first is None:
        raise UsageError(f"The settings leave no task in {_summary(release)}. Raise --through.")
    readme = string.Template((instructor.TEMPLATES / "students.md").read_text(encoding="utf-8"))
    words = {
        "title": course.title,
        "task": first.name,
        "file": first.file,
        "url": release.url or "ADDRESS",
    }
    revealed = [task.file for task in tasks if task.module <= release.revealed]
    return {
        **workspace_of(course, release.through),
        **workspace.provided(began_without),
        **workspace.under(f"{REVEALED}/", workspace.read(paths.REFERENCE, revealed)),
        "README.md": readme.substitute(words).encode(),
        ".github/workflows/check.yml": (instructor.TEMPLATES / "check.yml").read_bytes(),
    }
