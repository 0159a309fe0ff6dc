"""What marking is given, and what it gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bowdrill.course.manifest import Task


@dataclass(frozen=True)
class Limits:
    seconds: float | None = None  # of CPU time for one test; None leaves each task its own
    memory_mb: int = 3072
    disk_mb: int = 128


@dataclass(frozen=True)
class Plan:
    """Everything but a submission that its marks depend on."""

    tasks: tuple[Task, ...]
    seed: int = 0
    limits: Limits = Limits()
    hidden_tests: dict[str, bytes] = field(default_factory=dict)  # a further suite, by task name
    unconfined: bool = False  # whether to go on where the machine cannot confine a submission
    private: tuple[Path, ...] = ()  # what it must not read: the class's work, the marks, and so on
    provided: tuple[Task, ...] = ()  # the tasks whose solutions this course's students are given


@dataclass(frozen=True)
class Mark:
    """The verdict on one task. An error is the grader's or the machine's, and is never a zero."""

    task: Task
    status: Literal["passed", "failed", "todo", "error"]
    message: str = ""  # for the student; plain text, part of which their code may have chosen
    cause: str = ""  # of a failure: one of `feedback.CAUSES`
    diagnosis: str | None = None  # the name of the misunderstanding, from the task's diagnoses
    stand_ins: tuple[str, ...] = ()  # the files that were taken from the reference
    defences: tuple[str, ...] = ()  # those in force: see `grading.confinement.DEFENCES`

    @property
    def passed(self) -> bool:
        return self.status == "passed"
