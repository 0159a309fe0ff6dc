"""Turns the settings into what marking needs to know. Points and deadlines are not among it."""

from pathlib import Path

from bowdrill.course import manifest, migration
from bowdrill.errors import UsageError
from grading.marking import Limits, Plan
from grading.settings import Course, nearest


def make_plan(
    course: Course,
    module: int | None,
    seed: int,
    unconfined: bool = False,
    private: tuple[Path, ...] = (),
) -> Plan:
    """The plan's tasks are the manifest's own. `course.tasks` has the points that count."""
    names = [task.name for task in course.tasks(module)]
    hidden = _hidden_tests(course.hidden_tests) if course.hidden_tests else {}
    return Plan(
        tasks=tuple(manifest.load()[name] for name in names),
        seed=seed,
        limits=Limits(**course.limits.model_dump(exclude={"submission_mb"}, exclude_none=True)),
        hidden_tests={name: hidden[name] for name in names if name in hidden},
        unconfined=unconfined,
        private=private,
        provided=tuple(course.provided()),
    )


def _hidden_tests(folder: Path) -> dict[str, bytes]:
    """Each file is named like its task's visible suite. One that is not would never run."""
    tasks = {Path(task.suite).name: task.name for task in manifest.load().values()}
    suites: dict[str, bytes] = {}
    for file in sorted(folder.rglob("[!.]*.py")):
        if file.name not in tasks:
            raise UsageError(f"{file} is named after no task's suite. {nearest(file.name, tasks)}")
        if tasks[file.name] in suites:
            raise UsageError(f"{folder} has two files named {file.name}. Join them.")
        suites[tasks[file.name]] = migration.new_content(file.name, file.read_bytes())
    if not suites:
        raise UsageError(f"{folder} has no hidden tests, in files such as {next(iter(tasks))}.")
    return suites
