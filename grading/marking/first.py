"""Marks one submission: the student's files, among the instructor's given code and tests."""

import dataclasses
import threading
from dataclasses import dataclass
from pathlib import Path

from bowdrill import course, paths, skeleton, tree
from bowdrill.checking.result import Result
from bowdrill.checking.supervisor import Settings, Supervisor
from bowdrill.course import Task
from bowdrill.errors import ToolFault
from grading.seed import hidden

UNSEEN = (
    "rule      This passes the examples that `check` draws, but not others: a solution must be\n"
    "          right for every input that its docstring allows, and not only for those it has seen."
)


@dataclass(frozen=True)
class Mark:
    task: Task
    status: str  # that of a check, or "error" if the grader or the machine failed
    message: str = ""
    stand_ins: tuple[str, ...] = ()  # the files that were taken from the reference

    @property
    def points(self) -> float | None:
        if self.status == "error":
            return None
        return self.task.points if self.status == "passed" else 0


class Control:
    """Runs a suite on the reference, once. A suite that fails there cannot cost anyone marks."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.results: dict[Task, Result] = {}
        self.locks = {task: threading.Lock() for task in course.load().values()}

    def confirm(self, task: Task) -> None:
        with self.locks[task]:
            if task not in self.results:
                supervisor = Supervisor(tree.reference(), self.settings)
                self.results[task] = supervisor.run(task, paths.PROJECT / task.suite)
                supervisor.close()
        if (result := self.results[task]).status != "passed":
            raise ToolFault(f"Even the reference does not pass {task.name} here:\n{result.message}")


class Desk:
    """A private tree, cache and process, in which one submission is marked."""

    def __init__(self, files: dict[str, bytes], folder: Path, settings: Settings) -> None:
        self.tree = tree.Tree(folder.resolve() / "tree")
        task_files = {task.file for task in course.load().values()}
        given = {
            file.casefold() for file in skeleton.sources(paths.REFERENCE) if file not in task_files
        }
        skeleton.write_tree(self.tree.root, solved=set())
        for file, content in files.items():
            if file.casefold() not in given:
                (self.tree.root / file).write_bytes(content)
        self.submitted = {
            file: (self.tree.root / file).read_bytes()
            for file in task_files.intersection(skeleton.sources(paths.REFERENCE))
        }
        self.untouched = {t for t in course.load().values() if skeleton.is_untouched(t, self.tree)}
        self.stand_ins: set[str] = set()
        self.unimportable: set[str] = set()
        self.supervisor = Supervisor(
            self.tree, dataclasses.replace(settings, cache=folder / "cache")
        )

    def run(self, task: Task, failed: set[str]) -> Result:
        """Run a suite, with the reference in place of failed prerequisites and broken files."""
        needed = {other.file for other in course.with_prerequisites([task])}
        while True:
            self._use_reference_for((needed & failed | self.unimportable) - {task.file})
            result = self.supervisor.run(task, paths.PROJECT / task.suite)
            broken = result.unimportable
            if broken not in self.submitted.keys() - self.stand_ins - {task.file}:
                return result
            self.unimportable.add(broken)

    def feedback(self, task: Task, result: Result) -> str:
        """Return a result's message, saying so if the student's own check would have passed."""
        settings, message = self.supervisor.settings, result.message
        if result.drawn and settings.seed:
            visible = Supervisor(self.tree, dataclasses.replace(settings, seed=0, explain=False))
            if visible.run(task, paths.PROJECT / task.suite).status == "passed":
                message += f"\n{UNSEEN}"
            visible.close()
        return hidden(message, settings.seed)

    def _use_reference_for(self, files: set[str]) -> None:
        if files != self.stand_ins:
            self.supervisor.close()
        for file in files - self.stand_ins:
            skeleton.write(self.tree.root, file, skeleton.solution(file))
        for file in self.stand_ins - files:
            (self.tree.root / file).write_bytes(self.submitted[file])
        self.stand_ins = files


def mark(desk: Desk, tasks: list[Task], control: Control) -> list[Mark]:
    """Mark `tasks`. Their prerequisites run too, to learn which the reference must stand in for."""
    marks: dict[Task, Mark] = {}
    attempted = [task for task in tasks if task not in desk.untouched]
    for task in course.with_prerequisites(attempted):
        if task in desk.untouched:
            marks[task] = Mark(task, "todo")
            continue
        try:
            result = desk.run(task, {t.file for t, m in marks.items() if m.status != "passed"})
            if result.status != "passed" and task in tasks:
                control.confirm(task)
            message = desk.feedback(task, result) if task in tasks else ""
            marks[task] = Mark(task, result.status, message, tuple(sorted(desk.stand_ins)))
        except ToolFault as fault:
            marks[task] = Mark(task, "error", str(fault))
    desk.supervisor.close()
    return [marks.get(task, Mark(task, "todo")) for task in tasks]
