"""Bring in your course's new modules and corrections, and keep your work."""

import argparse
import textwrap
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

from bowdrill import paths
from bowdrill.console import command
from bowdrill.course import choosing, migration, workspace
from bowdrill.course.borrowing import PROVIDED
from bowdrill.course.manifest import PACKAGES
from bowdrill.course.updating import changes, moving, sources
from bowdrill.course.updating.changes import Change, Outcome, Receipt
from bowdrill.course.workspace import RECORD, TOOLS, Files, Record, Release
from bowdrill.errors import UsageError

SAID = {
    Outcome.MERGED: "it has the correction and your work. As it was before: {}",
    Outcome.REPLACED: "you had edited the course's file. Your version is now {}",
    Outcome.KEPT: "the correction clashes with your work, and is NOT in it. Compare it with {}",
    Outcome.MOVED: f"it is now in {migration.NEW}. As it was before: {{}}",
    Outcome.SET_ASIDE: f"{migration.NEW} has another version of it. This one is now {{}}",
    Outcome.MENDED: f"it now names {migration.NEW}. As it was before: {{}}",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="the course's git address, or a zip or folder of it (default: where it came from)",
    )
    parser.add_argument("--workspace", metavar="DIR", help="use this workspace")


def run(arguments: argparse.Namespace) -> int:
    root = choosing.workspace(arguments, may_be_old=True).root
    if not (root / RECORD).is_file():
        raise UsageError(f"{root} has no {RECORD}, so it is not from `new` or from an instructor.")
    own, remembered = workspace.record_of(root).release, Receipt.of(root).source
    named = arguments.source
    named = str(Path(named).resolve()) if named and Path(named).exists() else named
    if migration.is_due(root) and not any(map(migration.is_old, changes.received(root))):
        # The tools that fetched this release were older, and left the student's work behind.
        _move_work(root)
        received = changes.received(root)
        _announce_tasks([name for name in received if PROVIDED + name not in received], received)
        print(f"Reload any file that is open in your editor. Next: {command('status')}")
        return 0
    source, incoming = _newest(root, own, named or remembered)
    if migration.is_due(root) and not any(map(migration.is_old, incoming)):
        _move_work(root)
    try:
        planned, before = changes.plan(root, incoming), changes.received(root)
        # A zip is one release for ever, so it is no place to look next time.
        to_remember = named if named and not Path(named).is_file() else remembered
        backups = changes.apply(root, planned, incoming, to_remember)
    except OSError as error:
        raise UsageError(f"The update stopped: {error}\nMend that, and run it again.") from error
    moving.tidy(root)
    if not planned:
        print(f"Nothing is new in {source}.")
        if own and not (named or remembered or own.url):
            print(f"Is that your own copy? {sources.advice()}")
        return 0
    print(f"Updated from {source}.")
    _describe(planned, backups.relative_to(root))
    counts = Counter(change.outcome.value for change in planned)
    print("Files:", ", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    _announce_tasks(before, incoming)
    if own and (new := Record.parse(incoming[RECORD], source).release):
        _announce(own, new)
    print(f"Reload any file that is open in your editor. Next: {command('status')}")
    return 0


def _move_work(root: Path) -> None:
    try:
        planned, backups = moving.plan(root), changes.new_backups(root)
        changes.make(root, planned, backups)
    except OSError as error:
        raise UsageError(f"The update stopped: {error}\nMend that, and run it again.") from error
    moving.tidy(root)
    print(f"Module 3's folder is now {migration.NEW}.")
    _describe(planned, backups.relative_to(root))


def _newest(root: Path, own: Release | None, named: str) -> tuple[str, Files]:
    if own is None:
        if named or not paths.REFERENCE.is_dir():
            raise UsageError(
                "This workspace is not from an instructor, so it follows Bowdrill itself. In an "
                f"up-to-date clone of Bowdrill, run `update --workspace {root}`."
            )
        provided = workspace.provided(workspace.began_without(changes.received(root)))
        files = workspace.with_record(workspace.files() | provided)
        return f"the Bowdrill in {paths.PROJECT}", files
    if source := named or own.url:
        return source, sources.read(source, own)
    source = sources.remote(root)
    files = sources.read(source, own)
    if sources.holds_work(files):
        raise UsageError(f"{source} is a student's copy, and not the course.\n{sources.advice()}")
    return source, files


def _describe(planned: list[Change], backups: Path) -> None:
    for change in planned:
        is_quiet = change.name.startswith(TOOLS) or migration.is_old(change.name)
        if change.outcome in SAID:
            said = SAID[change.outcome].format(backups / change.name)
            print(f"{change.outcome.value:8} {change.name}: {said}")
        elif change.outcome != Outcome.ADDED and not is_quiet:
            print(f"{change.outcome.value:8} {change.name}")


def _announce_tasks(before: Iterable[str], incoming: Collection[str]) -> None:
    """Name the tasks that have been added to modules which the student already had."""
    had = set(map(migration.new_name, before))
    new = [
        file
        for file in incoming
        if (package := file.partition("/")[0]) in PACKAGES and file.count("/") == 1
        if file not in had and f"{package}/__init__.py" in had
    ]
    provided = [file for file in new if PROVIDED + file in incoming]
    for files, heading in (
        (provided, "New tasks that were given code, and still run on it until you start them"),
        ([file for file in new if file not in provided], "New tasks"),
    ):
        if names := [Path(file).stem.replace("_", "-") for file in files]:
            print(textwrap.fill(f"{heading}: {', '.join(names)}", 100, break_on_hyphens=False))


def _announce(old: Release, new: Release) -> None:
    for module in range(old.through + 1, new.through + 1):
        print(f"Module {module} is new.")
    for module in range(old.revealed + 1, new.revealed + 1):
        print(f"Module {module} is revealed. To go on with it: {command('borrow', str(module))}")
