"""Decides one submission's marks. A task passes if its suite passes on any of these trees:

own        the student's files, as `check` runs them
repaired   the same, with the reference for the prerequisites that are known to fail
reference  the reference for every earlier task, and skeletons for the later ones

No tree has the reference for the task itself, or for a later one that counts, and tasks are marked
in order. So what the code keeps from one run, it can use for no mark but one that is settled.
"""

import contextlib
import dataclasses
import functools
import hashlib
import re
from collections.abc import Iterator
from random import Random

from bowdrill import paths
from bowdrill.checking.failure import lay_out
from bowdrill.checking.result import Result
from bowdrill.course import manifest, skeleton
from bowdrill.course.manifest import PACKAGES, Task
from bowdrill.course.stubs import stubs_stand
from bowdrill.errors import ToolFault
from bowdrill.testing.rules import broken_rule
from grading.marking import feedback, tools
from grading.marking.desk import Desk
from grading.marking.hall import PARSING, Hall
from grading.marking.plan import Mark, Plan
from grading.seed import hidden

Files = dict[str, bytes]
OWN_FILE = re.compile(rf"(?:{'|'.join(PACKAGES)})/\w{{1,60}}\.py")
IMPORTS_A_TASK = re.compile(rb"(from|import)\s+(\.|module\d_\w+\b(?!\.given))")
# Ends a stand-in, so that a helper which the student added to the file can still be imported.
FALLBACK = """

def __getattr__(name):
    if name not in {names}:
        raise AttributeError(name)
    return getattr(__import__(__name__ + "__own", fromlist=[name]), name)
"""

_confirmed: set[tuple[object, ...]] = set()


class Submission:
    def __init__(self, files: Files, plan: Plan, hall: Hall) -> None:
        self.plan, self.hall = plan, hall
        self.order = [task.file for task in manifest.load().values()]
        with PARSING:
            self.skeletons = tools.skeletons()
        given = {file.casefold() for file in self.skeletons if file not in self.order}
        own = {f: files[f] for f in files if OWN_FILE.fullmatch(f) and f.casefold() not in given}
        self.files = self.skeletons | own
        for task in plan.provided:
            with PARSING:
                if stubs_stand(self.skeletons[task.file], self.files[task.file]):
                    self.files[task.file] = _solution(task.file)
        self.lot = Random(hashlib.sha256(repr((plan.seed, sorted(own.items()))).encode()).digest())
        self.broken = {file for file in self.order if self.files[file] == self.skeletons[file]}
        self.unimportable: set[str] = set()
        self.open = Desk(hall, plan, self.lot, sealed=False)
        self.sealed = Desk(hall, plan, self.lot, sealed=True)

    def close(self) -> None:
        self.open.clear()
        self.sealed.clear()

    def mark(self, task: Task) -> Mark:
        try:
            mark = self._judge_source(task) or self._run(task)
        except ToolFault as fault:
            mark = Mark(task, "error", str(fault))
        if not mark.passed:
            self.broken.add(task.file)
        message = hidden(mark.message, self.plan.seed).replace(f"{self.open.folder}/", "")
        return dataclasses.replace(mark, message=message, defences=self.open.defences)

    def _judge_source(self, task: Task) -> Mark | None:
        """Return the mark of a task that need not be run."""
        if self.files[task.file] == self.skeletons[task.file]:
            return Mark(task, "todo", f"Fill in {task.file}.")
        self.open.lay_out(self._own(task))
        with PARSING, contextlib.suppress(RecursionError, MemoryError):  # importing will say so
            if skeleton.is_untouched(task, self.open.tree):
                return Mark(task, "todo", f"Fill in {task.file}.")
            if rule := broken_rule(task, self.open.tree.root):
                return Mark(task, "failed", lay_out({"problem": rule}), "rule")
        return None

    def _run(self, task: Task) -> Mark:
        suite, results = self._visible(task), {}
        for name, tree, result in self._attempts(task, suite):
            if result.status == "passed":
                return self._run_hidden(task, tree)
            results[name] = result
        self._confirm(task, suite)
        own = results["own"]
        sealed = results.get("reference", own)
        if (own.test, own.cause, own.diagnosis) != (sealed.test, sealed.cause, sealed.diagnosis):
            tests = list(self.open.paper.real.values())
            message = feedback.of_both(task, own, sealed, tests)
        elif own.drawn and self.plan.seed and self._passes_what_check_draws(task, suite):
            message = f"{own.message}\n{feedback.UNSEEN}"
        else:
            message = own.message
        return Mark(task, "failed", message, feedback.cause_of(task, sealed), sealed.diagnosis)

    def _attempts(self, task: Task, suite: bytes) -> Iterator[tuple[str, Files, Result]]:
        """Try each tree in turn, the likeliest first."""
        needs = self._needs(task)
        if failed := [file for file in needs if file in self.broken]:
            tree = self._standing_in(self._own(task), failed)
            yield "repaired", tree, self._sit_sealed(task, tree, suite, explain=False)
        while True:
            own = self.open.sit(task, self._own(task), suite)
            file = own.unimportable
            if file not in self.order or file in (task.file, *needs, *self.unimportable):
                break
            self.unimportable.add(file)  # given code imports tasks that this one does not need
        yield "own", self._own(task), own
        alone = not needs and not IMPORTS_A_TASK.search(self.files[task.file])
        hopeless = alone and own.test and own.cause == "time"  # and slow to see again
        if self._earlier(task) and not hopeless:
            tree = self._on_the_reference(task)
            yield "reference", tree, self._sit_sealed(task, tree, suite)

    def _run_hidden(self, task: Task, tree: Files) -> Mark:
        """Finish marking a task whose own suite has passed on `tree`."""
        stand_ins = [file for file in self._needs(task) if tree[file] != self.files[file]]
        passed = Mark(task, "passed", stand_ins=tuple(stand_ins))
        if not (suite := self.plan.hidden_tests.get(task.name)):
            return passed
        last = self._on_the_reference(task)
        for files in [tree, last] if tree != last else [tree]:
            result = self._sit_sealed(task, files, suite, explain=False)
            if result.status == "passed":
                return passed
        self._confirm(task, suite)
        cause = "hidden" if result.cause == "test" else result.cause
        return Mark(task, "failed", feedback.of_hidden_tests(result), cause)

    def _sit_sealed(self, task: Task, tree: Files, suite: bytes, explain: bool = True) -> Result:
        self.open.close()  # only one process lives at a time, and it is watched
        try:
            return self.sealed.sit(task, tree, suite, explain=explain)
        except ToolFault as fault:  # its words may be the submission's
            self._confirm(task, suite)
            raise ToolFault(
                f"The test process for {task.name} was killed or could not go on. "
                "Is the machine short of memory or of disk?"
            ) from fault
        finally:
            self.sealed.close()

    def _passes_what_check_draws(self, task: Task, suite: bytes) -> bool:
        result = self.open.sit(task, self._own(task), suite, seed=0, explain=False)
        return result.status == "passed"

    def _confirm(self, task: Task, suite: bytes) -> None:
        """Raise ToolFault unless the reference passes. If it does not, nobody may lose marks."""
        key = task.name, suite, self.plan.seed, self.plan.limits, self.open.defences
        if key in _confirmed:
            return
        desk = Desk(self.hall, self.plan, Random(0), sealed=True)
        try:
            solved = {file: _solution(file) for file in (*self._earlier(task), task.file)}
            result = desk.sit(task, self.skeletons | solved, suite, explain=False)
        finally:
            desk.clear()
        if result.status != "passed":
            raise ToolFault(feedback.of_the_reference(task, result, suite == self._visible(task)))
        _confirmed.add(key)

    def _visible(self, task: Task) -> bytes:
        return (paths.PROJECT / task.suite).read_bytes()

    def _own(self, task: Task) -> Files:
        needed = (task.file, *self._needs(task))
        return self.files | {x: self.skeletons[x] for x in self.unimportable if x not in needed}

    def _on_the_reference(self, task: Task) -> Files:
        later = self.order[self.order.index(task.file) + 1 :]
        tree = self.files | {file: self.skeletons[file] for file in later}
        return self._standing_in(tree, self._earlier(task))

    def _standing_in(self, tree: Files, files: list[str]) -> Files:
        own = {file.replace(".py", "__own.py"): self.files[file] for file in files}
        return tree | own | {file: _stand_in(file, self.files[file]) for file in files}

    def _needs(self, task: Task) -> list[str]:
        return [x.file for x in manifest.with_prerequisites([task]) if x.name != task.name]

    def _earlier(self, task: Task) -> list[str]:
        return self.order[: self.order.index(task.file)]


@functools.cache
def _solution(file: str) -> bytes:
    return skeleton.solution(file).encode()


def _stand_in(file: str, own: bytes) -> bytes:
    words = set(re.findall(r"\b(?!__)\w+", own.decode(errors="replace")))
    return _solution(file) + FALLBACK.format(names=ascii(sorted(words))).encode()
