"""Searches whatever is about to be published for solutions, hidden tests, students and seeds."""

import ast
import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import TypeGuard

from bowdrill import paths
from bowdrill.course import lessons, manifest, skeleton, stripping
from bowdrill.course.borrowing import PROVIDED, REVEALED
from bowdrill.course.manifest import PACKAGES
from bowdrill.course.workspace import STUBS, TOOLS, Files, digest
from bowdrill.errors import UsageError
from bowdrill.lessons.rules import secrets
from grading import roster
from grading.planning import make_plan
from grading.release import instructor, markers
from grading.release.drafting import PLACEHOLDER
from grading.release.passages import Passages
from grading.settings import Course
from grading.tables import fold

PUBLIC = "public.txt"  # the instructor's list of files that are published whatever they look like
MOST_SHOWN = 20

SOLUTION = re.compile(rf"^( *){skeleton.MARKER} *\n((?:\1.*\n|\n)+)", re.MULTILINE)
TOOL = re.compile(
    r".*\.(py|pyi|c|h)|py\.typed|course\.toml|constraints\.txt|checking/diagnoses/[\w-]+\.toml"
    r"|exporting/templates/[\w.]+\.jinja"
    r"|datasets/\w+_samples?/[\w.-]+\.(gz|md|tsv|txt)"
)
PRIVATE_WORDS = {"hidden", "private", "secret", "secrets", "roster", "grades", "gradebook"}
ANSWER_WORDS = {"answer", "answers", "solution", "solutions"}
STUDENT_COLUMNS = {"student", "studentid", "sisuserid", "email", "emailaddress", "netid", "github"}
SETTING = re.compile(r"^(\[\[extensions\]\]|(extensions|hidden_tests|pairs|roster) *=)", re.M)
SEED = re.compile(r'"seed": *\d{9}|orders\.pickle')  # the second is in a Gradescope zip
EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")


class Search:
    def __init__(self, settings: Course, revealed: int = -1) -> None:
        self.tasks, self.revealed = manifest.load().values(), revealed
        self.task_files = {name for task in self.tasks for name in _files_of(task)}
        self.lessons = {_lesson(task): task for task in self.tasks if task.module > revealed}
        self.passages, self.emails, self.roster = Passages(), set(), ""
        self.exposed: dict[str, str] = {}  # visible suites that hold all of the hidden tests
        for task in self.tasks:
            if task.module > revealed and (paths.REFERENCE / task.file).is_file():
                self._add_solution(task)
        for name, suite in make_plan(settings, None, 0).hidden_tests.items():
            self._add_hidden_tests(manifest.load()[name], _text(suite))
        if settings.roster:
            self.roster = digest(settings.roster.read_bytes())
            students = roster.load(settings.roster).students
            self.emails = {x.casefold() for each in students for x in (each.id, *each.aliases)}
        listed = paths.PROJECT / PUBLIC
        lines = _text(listed.read_bytes()).splitlines() if listed.is_file() else []
        self.public = {PurePosixPath(line.strip().replace("\\", "/")).as_posix() for line in lines}

    def refuse_generated(self, files: Files, earlier: Files) -> None:
        """Search a release. `earlier` has the last one's stubs of the instructor's own files."""
        faults = []
        for name, content in files.items():
            # The first two are second copies, and the last is what the course began with.
            if not name.startswith((STUBS, f"{TOOLS}tests/", PROVIDED)):
                source = source_of(name)
                reasons = [*self._in_any_file(source, content), *self._in_generated(name, content)]
                faults += [(source, reason) for reason in reasons[:1]]
        for task in self.tasks:
            if task.file in files and task.module > self.revealed:
                reasons = [*_lost_markers(task, files, earlier)]
                faults += [(source_of(task.file), reason) for reason in reasons]
        self._refuse(faults, "Mend each, or move it out of what is released.")

    def refuse_added(self, files: Iterable[tuple[str, bytes]], remedy: str) -> None:
        """Search the files that the instructor has put among the generated ones."""
        faults = []
        for name, content in files:
            reasons = [*self._in_any_file(name, content), *self._in_added(name, content)]
            faults += [(name, reason) for reason in reasons[:1]]
        self._refuse(faults, remedy)

    def _refuse(self, faults: list[tuple[str, str]], remedy: str) -> None:
        lines = sorted({f"  {name}: {why}" for name, why in faults if name not in self.public})
        if lines:
            more = [f"  and {len(lines) - MOST_SHOWN} more"] * (len(lines) > MOST_SHOWN)
            heading = "This is refused, because students would be able to read these files:"
            exception = f"To publish one as it is, put its path in {paths.PROJECT / PUBLIC}."
            raise UsageError("\n".join([heading, *lines[:MOST_SHOWN], *more, remedy, exception]))

    def _in_any_file(self, name: str, content: bytes) -> Iterator[str]:
        text, suffix = _text(content), PurePosixPath(name).suffix.lower()
        if digest(content) == self.roster:
            yield "it is the roster"
        if "@" in text and len(self.emails.intersection(EMAIL.findall(text.casefold()))) > 1:
            yield "it has addresses from the roster"
        if suffix in (".csv", ".tsv", ".txt") and _is_a_class_list(text):
            yield "it is a list of students"
        if suffix == ".toml" and SETTING.search(text):
            yield "it has the course's settings"
        if SEED.search(text):
            yield "it has a seed"
        yield from (f"it has {label}" for label in self.passages.held_by(text))
        if name not in self.task_files and (words := _words(name) & PRIVATE_WORDS):
            yield f"its path has the word `{min(words)}`"

    def _in_generated(self, name: str, content: bytes) -> Iterator[str]:
        source, text = source_of(name), _text(content)
        if name.startswith(PACKAGES):
            yield from markers.misspelt(text)
        if source in self.exposed:
            yield self.exposed[source]
        if source in self.task_files:
            if PLACEHOLDER in text:
                yield f"it still says {PLACEHOLDER}"
            yield from self._in_a_lesson(source, text)
        elif source.startswith("bowdrill/") and not TOOL.fullmatch(source.partition("/")[2]):
            yield "it is no part of the tools, and all of bowdrill/ is released"
        elif re.search(r"/test_\w*\.py$|_test\.py$", source):
            yield "it is a file of tests, and no task's suite"
        elif source.startswith("docs/") and (words := _words(source) & ANSWER_WORDS):
            yield f"its path has the word `{min(words)}`"

    def _in_a_lesson(self, source: str, text: str) -> Iterator[str]:
        if task := self.lessons.get(source):
            squeezed = "".join(text.split())
            shown = (line for line in secrets(task) if "".join(line.split()) in squeezed)
            yield from (f"it has a line of the solution: {line}" for line in shown)

    def _in_added(self, name: str, content: bytes) -> Iterator[str]:
        for task in self.tasks:
            if name == task.file and task.module > self.revealed:
                stubs = markers.functions(skeleton.pristine(task.file))
                with contextlib.suppress(SyntaxError, ValueError):
                    filled = markers.unmarked(_text(content), stubs, suite="")
                    yield from ("one of its stubs has been filled in" for _ in filled)
        if name.endswith(".py") and SOLUTION.search(_text(content)):
            yield f"it has a `{skeleton.MARKER}` line, with the answer still below it"

    def _add_solution(self, task: manifest.Task) -> None:
        source, stubs = skeleton.solution(task.file), skeleton.pristine(task.file)
        for found in SOLUTION.finditer(source):
            line = source.count("\n", 0, found.start()) + 1
            label = f"the solution at solutions/{task.file}:{line}"
            self.passages.add(label, found[2], public=stubs)

    def _add_hidden_tests(self, task: manifest.Task, suite: str) -> None:
        """A hidden suite may begin as a copy of the visible one, so only the rest is a secret."""
        try:
            tests = [node for node in ast.walk(ast.parse(suite)) if _is_a_test(node)]
        except SyntaxError as error:
            raise UsageError(f"The hidden tests of {task.name} are not Python: {error}") from error
        file = paths.PROJECT / task.suite
        visible = _text(file.read_bytes()) if file.is_file() else ""
        codes = {node.lineno: ast.get_source_segment(suite, node) or "" for node in tests}
        if codes and all(code in visible for code in codes.values()):
            self.exposed[task.suite] = f"it has all of the hidden tests of {task.name}"
        for line, code in codes.items():
            self.passages.add(f"the hidden test of {task.name} at its line {line}", code, visible)


def source_of(name: str) -> str:
    """Return the file of the instructor's repository that a released one is made from."""
    if name.startswith((*PACKAGES, STUBS, f"{REVEALED}/")):
        return f"solutions/{name.removeprefix(STUBS).removeprefix(f'{REVEALED}/')}"
    templates = {"README.md": "students.md", ".github/workflows/check.yml": "check.yml"}
    if name in templates:
        return f"grading/release/templates/{templates[name]}"
    return name.removeprefix(TOOLS)


def _lost_markers(task: manifest.Task, files: Files, earlier: Files) -> Iterator[str]:
    source = source_of(task.file)
    if source in instructor.own_files():
        ours = stripping.strip_solutions(instructor.as_it_came(source))
        before = markers.functions(_text(earlier.get(task.file, b""))) | markers.functions(ours)
        yield from markers.unmarked(_text(files[task.file]), before, _text(files[task.suite]))


def _files_of(task: manifest.Task) -> tuple[str, ...]:
    diagnoses = f"bowdrill/checking/diagnoses/{task.name}.toml"
    return task.file, source_of(task.file), task.suite, _lesson(task), diagnoses


def _lesson(task: manifest.Task) -> str:
    return lessons.path(task).relative_to(paths.PROJECT).as_posix()


def _is_a_test(node: ast.AST) -> TypeGuard[ast.FunctionDef]:
    return isinstance(node, ast.FunctionDef) and node.name.startswith("test")


def _is_a_class_list(text: str) -> bool:
    rows = (re.split(r"[,;\t]", line) for line in text.split("\n", 5)[:5])
    return any(STUDENT_COLUMNS.intersection(map(fold, cells)) for cells in rows)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", name.lower()))


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
