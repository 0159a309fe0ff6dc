"""The grader's end of a process that runs a submission. Nothing that it says is taken on trust."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import psutil

from bowdrill.checking.diagnosing import Diagnosis
from bowdrill.checking.failure import Failure
from bowdrill.checking.meter import Breach, Meter
from bowdrill.checking.result import Result
from bowdrill.checking.supervisor import UNFINISHED, Worker
from bowdrill.errors import ToolFault
from grading.confinement.nursery import Child, Nursery
from grading.confinement.policy import Policy
from grading.marking.canaries import Paper
from grading.marking.plan import Limits

SUITE_FACTOR = 10  # a whole suite gets this many times one test's limit
MOST_THREADS = 32
MOST_FILES = 5000


class Candidate(Worker):
    program = "grading.marking.inside"

    def __init__(
        self,
        variables: dict[str, str],
        folder: Path,
        limits: Limits,
        nursery: Nursery | None,
        policy_for: Callable[[Path], Policy],
    ) -> None:
        self.folder, self.limits, self.nursery = folder, limits, nursery
        self.policy_for = policy_for
        self.paper: Paper | None = None  # the suite that is running, if one is
        self.ended: set[str] = set()
        super().__init__(variables, folder)

    def launch(self, variables: dict[str, str], errors: IO[bytes]) -> Any:
        variables = variables | dict.fromkeys(["HOME", "TMPDIR"], str(self.scratch))
        self.policy = self.policy_for(self.scratch)
        if not self.nursery:
            return super().launch(variables, errors)
        return Child(self.nursery, errors, "start", self.policy, variables)

    def sit(self, paper: Paper, limit: float, **request: Any) -> Result | Failure:
        """Run a disguised suite. A failure comes back under the test's true name."""
        self.paper, self.ended, self.limit = paper, set(), limit
        self.ask(**request)
        outcome = self.wait(limit)
        self.paper = None
        if isinstance(outcome, Result):
            return outcome
        self.stop()
        test = "" if outcome.test in paper.planted else paper.real.get(outcome.test, outcome.test)
        return dataclasses.replace(outcome, test=test)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def meter(self) -> Meter:
        self.gauge = Gauge(self.process.pid, self.limits, self.folder, self.policy.programs)
        return self.gauge

    def interpret(self, reply: Any) -> Any:
        try:
            match reply, self.paper:
                case {"ended": str(test), "failure": failure}, Paper() as paper:
                    return self._test_ended(paper, test, failure)
                case {"failure": failure}, Paper():
                    return _checked(failure)
                case {"result": _}, Paper() as paper:
                    return self._suite_ended(paper)
                case {"diagnosis": {"name": str(name)}}, None:
                    return Diagnosis(name, "", "")
                case {"diagnosis": None}, None:
                    return None
                case {"fault": "MemoryError()"}, _:
                    raise Breach("memory", "the code used up its memory")
                case {"fault": str(fault)}, _:
                    raise ToolFault(re.sub(r"[^ -~]", "?", fault[:300]))
        except (TypeError, ValueError):
            pass
        raise Breach("tampering", "the code writes to the test runner's own channel")

    def _test_ended(self, paper: Paper, test: str, failure: Any) -> Any:
        if test in paper.planted and paper.planted[test] == bool(failure):
            wrong = "fail a test that must pass" if failure else "pass a test that must fail"
            raise Breach("tampering", f"the code tampers with the test runner: it made it {wrong}")
        if failure and test not in paper.planted:
            return _checked(failure)
        if test in paper.planted or test in paper.real:
            self.ended.add(test)
        return UNFINISHED

    def _suite_ended(self, paper: Paper) -> Result:
        if self.ended != {*paper.real, *paper.planted}:
            raise Breach("tampering", "the code tampers with the test runner: not every test ran")
        self.gauge.read()  # so that what ends between two readings is measured too
        self.gauge.check(self.limit)
        return Result("passed")


def _checked(fields: Any) -> Failure:
    """Return a reported failure, or raise TypeError if any part of it is not what it should be."""
    failure, blank = Failure(**fields), Failure("")
    if any(type(value) is not type(getattr(blank, name)) for name, value in vars(failure).items()):
        raise TypeError
    if any(list(map(type, place)) != [str, int, str] for place in failure.stack + failure.called):
        raise TypeError
    cause = "memory" if failure.cause == "memory" else "test"
    return dataclasses.replace(failure, cause=cause, fatal=False, score="", board="")


class Gauge(Meter):
    """Adds the limits that a grader needs, and a student's own check does not."""

    def __init__(self, pid: int, limits: Limits, folder: Path, programs: bool) -> None:
        self.memory_mb, self.disk_mb = limits.memory_mb, limits.disk_mb
        self.folder, self.programs = folder, programs
        super().__init__(pid)

    def family(self) -> list[psutil.Process]:
        """An orphan has no parent to be found by, but cannot leave its process group."""
        if not psutil.LINUX:
            return super().family()
        members = [psutil.Process(self.pid)]
        for pid in psutil.pids() if self.programs else ():
            with contextlib.suppress(OSError, psutil.Error):
                members += [psutil.Process(pid)] * (pid != self.pid == os.getpgid(pid))
        return members

    def check(self, limit: float) -> None:
        threads = 0
        with contextlib.suppress(OSError, psutil.Error):
            threads = sum(process.num_threads() for process in self.family())
            status = Path(f"/proc/{self.pid}/status").read_text(errors="replace")
            for peak in re.findall(r"^VmHWM:\s*(\d+) kB", status, re.M):
                self.memory = max(self.memory, int(peak) * 1024)
        super().check(limit)
        if self.seconds > SUITE_FACTOR * limit:
            raise Breach("time", f"stopped after {SUITE_FACTOR * limit:g} s for all the tests")
        if threads > MOST_THREADS:
            raise Breach("processes", f"stopped at more than {MOST_THREADS} processes or threads")
        if overfull(self.folder, self.disk_mb):
            room = f"{self.disk_mb} MB or {MOST_FILES} files"
            raise Breach("disk", f"stopped for writing more than {room}")


def overfull(folder: Path, megabytes: int) -> bool:
    total = 0
    try:
        for count, size in enumerate(_sizes(folder)):
            if (total := total + size) >= megabytes * 2**20 or count > MOST_FILES:
                return True
    except (OSError, RecursionError):  # only a folder that is built to hide things does this
        return True
    return False


def _sizes(folder: Path | str) -> Iterator[int]:
    with contextlib.suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            with contextlib.suppress(FileNotFoundError):
                yield entry.stat(follow_symlinks=False).st_size
                if entry.is_dir(follow_symlinks=False):
                    yield from _sizes(entry.path)
