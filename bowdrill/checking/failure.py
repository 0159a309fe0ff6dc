"""Words a failure so that it fits on one screen."""

import re
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bowdrill import paths
from bowdrill.checking.diagnosing import Diagnosis
from bowdrill.checking.result import Result
from bowdrill.course.manifest import Task

MAX_LINES = 20
LABEL_WIDTH = 10
TEXT_WIDTH = 86
MAX_CHARACTERS = MAX_LINES * TEXT_WIDTH
MOST_CALLED = 4

# Tracebacks, syntax errors, faulthandler and Numba all name a place in this way.
PLACE = re.compile(
    r'File "(?:[^"]*[/\\])?(module\d_\w+)[/\\](\w+\.py)", line (\d+)(?:,? in (\S+))?'
)


class Place(NamedTuple):
    file: str
    line: int
    function: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def places(text: str) -> list[Place]:
    """Return the places in students' files that a traceback names, in its order."""
    found = PLACE.findall(text)
    return [Place(f"{folder}/{name}", int(line), inside) for folder, name, line, inside in found]


@dataclass
class Failure:
    problem: str
    test: str = ""
    input: str = ""
    expected: str = ""
    actual: str = ""
    detail: str = ""
    printed: str = ""
    stack: list[Place] = field(default_factory=list)  # the outermost first
    returned: bool = False  # the task's code had returned, so no line of it can be blamed
    called: list[Place] = field(default_factory=list)  # its functions that ran, the latest first
    drawn: bool = False
    fatal: bool = False  # the worker crashed, or had to be stopped
    cause: str = "test"  # or time, memory, exit, crash, tampering...
    score: str = ""  # these two are for a task of puzzles
    board: str = ""
    how: str = ""  # the answer is wrong, as in "transposed"
    when: str = ""  # it is wrong, as a survey of inputs found
    call: str = ""  # of the task, with its small arguments written out

    def __post_init__(self) -> None:
        self.stack = [Place(*place) for place in self.stack]  # JSON makes lists of them
        self.called = [Place(*place) for place in self.called]
        for name in ("problem", "input", "expected", "actual", "detail", "how", "when", "call"):
            setattr(self, name, getattr(self, name)[:MAX_CHARACTERS])

    @property
    def is_a_stub(self) -> bool:
        return self.problem.endswith("is not written yet")

    def result(self, root: Path, task: Task, diagnosis: Diagnosis | None = None) -> Result:
        own = [place for place in self.stack if place.file == task.file]
        elsewhere = self.stack and self.stack[-1].file != task.file
        line = f"{own[-1]}\n{_source(root, own[-1])}" if own else ""
        suspects = self.called if self.returned and not diagnosis else []
        in_a_clone = root == paths.REFERENCE or (root / "docs").is_dir()
        lesson = f"docs/lessons/{task.name}.md"
        lesson = lesson if in_a_clone else f".bowdrill/tools/{lesson}"
        message = lay_out(
            {
                "test": self.test,
                "problem": self.problem,
                "input": self.input,
                "call": self.call,
                "expected": self.expected,
                "actual": self.actual,
                "": self.detail,
                "how": self.how,
                "when": self.when,
                "your line": line,
                "look in": _functions(suspects),
                "inside": str(self.stack[-1]) if elsewhere else "",
                "printed": "\n".join(self.printed.splitlines()[-3:]),
                "diagnosis": diagnosis.says if diagnosis else "",
                "read": f'"{diagnosis.section}" in {lesson}' if diagnosis else "",
            }
        )
        importing = [place.file for place in self.stack if place.function == "<module>"]
        unimportable = importing[-1] if importing else None
        name = diagnosis.name if diagnosis else None
        message = f"{self.board}\n{message}" if self.board else message
        return Result(
            "failed", message, unimportable, name, self.drawn, self.score, self.test, self.cause
        )


def _functions(called: list[Place]) -> str:
    """A wrong value may come from any line that ran, so name the functions and blame no line."""
    names = ", ".join(f"{place.function} (line {place.line})" for place in called[:MOST_CALLED])
    more = f" and {len(called) - MOST_CALLED} more" if len(called) > MOST_CALLED else ""
    return f"{called[0].file}: {names}{more}" if called else ""


def _source(root: Path, place: Place) -> str:
    lines = (root / place.file).read_bytes().splitlines()[place.line - 1 : place.line]
    return b"".join(lines).decode("utf-8-sig", "replace").strip()


def lay_out(fields: dict[str, str]) -> str:
    """Set labelled texts in two columns, cutting the longest until they fit in MAX_LINES."""
    blocks = {label: _wrap(text) for label, text in fields.items() if text.strip()}
    while sum(map(len, blocks.values())) > MAX_LINES:
        longest = max(blocks.values(), key=len)
        longest[-2:] = [longest[-2][: TEXT_WIDTH - 4] + " ..."]
    return "\n".join(
        (label if number == 0 else "").ljust(LABEL_WIDTH) + line
        for label, lines in blocks.items()
        for number, line in enumerate(lines)
    )


def _wrap(text: str) -> list[str]:
    text = re.sub(r"\x1b\[[\d;]*m", "", text[:MAX_CHARACTERS])  # Numba's colours
    lines = ["".join(c if c.isprintable() else " " for c in line) for line in text.splitlines()]
    return [part for line in lines for part in textwrap.wrap(line, TEXT_WIDTH)]
