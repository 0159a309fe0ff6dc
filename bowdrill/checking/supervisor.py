"""Runs suites in a worker process, so that a crash or an endless loop costs one task only."""

import contextlib
import json
import os
import queue
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import psutil

from bowdrill import paths
from bowdrill.checking.diagnosing import Diagnosis
from bowdrill.checking.failure import Failure, Place, places
from bowdrill.checking.meter import POLL_SECONDS, Breach, Meter, family
from bowdrill.checking.result import Result
from bowdrill.checking.worker import STACK
from bowdrill.course.manifest import Task
from bowdrill.course.tree import Tree
from bowdrill.errors import ToolFault

START_SECONDS = 600  # for Python and the compilers, before a test's own limit applies
SECOND_LOOK_SECONDS = 15
DIAGNOSIS_SECONDS = (4, 4, 4, 12, 12)  # by module: the later ones may have to compile
SURVEY_SECONDS = 2.5
REPLY_BYTES = 2**18
MOST_UNREAD = 100
UNFINISHED = object()
LIKELY_CRASH = "Does a kernel index outside its buffer?"
ONLY_WHEN_COMPILED = (
    "As plain Python the same test passes, so the crash is in compiled code, and no line can be "
    "blamed. Look for a negative index, or for something that two turns of a `prange` share."
)
# Settings of the user's that would change a verdict.
DROPPED_VARIABLES = ("PYTEST_", "HYPOTHESIS_", "PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONINSPECT")


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    examples: int | None = None
    time_limit: float | None = None  # overrides each task's own
    cache: Path | None = None  # keeps compiled kernels apart from the user's
    explain: bool = True  # whether to look further into a failure


class Supervisor:
    """One worker serves task after task. After a failure, the next task gets a fresh one."""

    def __init__(self, tree: Tree, settings: Settings) -> None:
        self.tree, self.settings = tree, settings
        self.worker: Worker | None = None

    def run(self, task: Task, suite: Path) -> Result:
        if not suite.is_file():
            raise ToolFault(f"Cannot check {task.name}: its suite {suite} is missing.")
        limit, passed = self.settings.time_limit or task.time_limit, False
        try:
            outcome = self._test(task, suite, limit)
            if isinstance(outcome, Result):
                passed = outcome.status == "passed"
                return outcome
            if not self.settings.explain:
                return outcome.result(self.tree.root, task)
            if outcome.fatal:
                self.close()
                self._look_inside_kernel(outcome, task, suite, min(limit, SECOND_LOOK_SECONDS))
            diagnosis = self.diagnose(task, outcome)
            if not diagnosis:
                outcome.when = self.survey(task, suite, outcome)
            return outcome.result(self.tree.root, task, diagnosis)
        except (ToolFault, OSError) as error:
            raise ToolFault(f"Cannot check {task.name}, through no fault of it: {error}") from error
        finally:
            if not passed:
                self.close()

    def diagnose(self, task: Task, failure: Failure) -> Diagnosis | None:
        """Return what lies behind a failure, if that is known. Trying cannot change a verdict."""
        if failure.is_a_stub or not failure.test:
            return None
        with contextlib.suppress(ToolFault, OSError):
            self.worker = self.worker or self.start_worker()
            self.worker.ask(task=task.name, problem=failure.problem, test=failure.test)
            found = self.worker.wait(DIAGNOSIS_SECONDS[task.module])
            return found if isinstance(found, Diagnosis) else None
        return None

    def survey(self, task: Task, suite: Path, failure: Failure) -> str:
        """Return for which inputs the failing test fails. Trying cannot change a verdict."""
        if failure.fatal or failure.is_a_stub or not failure.test:
            return ""
        if not self.worker or self.worker.process.poll() is not None:
            return ""
        options = [f"--seed={self.settings.seed}"]
        with contextlib.suppress(ToolFault, OSError):
            request = {"suite": str(suite), "task_file": task.file, "options": options}
            self.worker.ask(**request, test=failure.test)
            found = self.worker.wait(SURVEY_SECONDS)
            return found if isinstance(found, str) else ""
        return ""

    def start_worker(self, **variables: str) -> "Worker":
        return Worker(environment(self.tree, self.settings.cache) | variables)

    def _test(self, task: Task, suite: Path, limit: float, *options: str) -> Any:
        options += (f"--seed={self.settings.seed}",)
        if self.settings.examples:
            options += (f"--examples={self.settings.examples}",)
        self.worker = self.worker or self.start_worker()
        self.worker.ask(suite=str(suite), task_file=task.file, options=options)
        return self.worker.wait(limit)

    def _look_inside_kernel(self, failure: Failure, task: Task, suite: Path, limit: float) -> None:
        """Compiled code has no lines to show, so run the fatal test again as plain Python."""
        has_a_line = any(place.file == task.file for place in failure.stack)
        may_be_a_caller = failure.cause == "crash" and task.module >= 3  # of a kernel that crashed
        if not failure.test or (has_a_line and not may_be_a_caller):
            return
        with contextlib.suppress(ToolFault, OSError):
            self.worker = self.start_worker(NUMBA_DISABLE_JIT="1")
            again = self._test(task, suite, limit, "-k", f"test_{failure.test.replace(' ', '_')}")
            if again == Result("passed") and failure.cause == "crash":
                failure.stack, failure.detail = [], ONLY_WHEN_COMPILED
                failure.problem = failure.problem.removesuffix(f" {LIKELY_CRASH}")
            elif isinstance(again, Failure) and again.stack != failure.stack and not again.returned:
                failure.stack = again.stack
                failure.detail = f"Run again as plain Python: {again.problem}"
        self.close()

    def close(self) -> None:
        if self.worker:
            self.worker.close()
        self.worker = None


class Worker:
    """The supervisor's end of one worker process."""

    program = "bowdrill.checking.worker"

    def __init__(self, variables: dict[str, str], folder: Path | None = None) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="bowdrill-", dir=folder))
        with open(self.scratch / "errors.txt", "wb") as errors:
            self.process = self.launch(variables, errors)
        self.close = weakref.finalize(self, _clean_up, self.process, self.scratch)
        self.replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(
            target=_read, args=(self.process.stdout, self.replies), daemon=True
        ).start()

    def launch(self, variables: dict[str, str], errors: IO[bytes]) -> subprocess.Popen:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", self.program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            cwd=self.scratch,
            env=variables,
        )

    def ask(self, **request: Any) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()

    def wait(self, limit: float) -> Any:
        """Wait for an answer, giving each test `limit` seconds."""
        test: str | None = None
        example, meter = "", self.meter()
        try:
            while (reply := self._next_reply()) is not None:
                match reply:
                    case {"test": str(name)}:
                        if test is None:  # what the start took is not the code's doing
                            meter = self.meter()
                        test, example = name, ""
                        meter.restart()
                    case {"input": str(values)}:
                        example = values
                    case _ if reply != {} and (answer := self.interpret(reply)) is not UNFINISHED:
                        return answer
                if meter.due():
                    meter.read()
                    if test is not None:
                        meter.check(limit)
                    elif meter.seconds > START_SECONDS:
                        raise ToolFault("the test process did not start")
            cause, problem = self._death(started=test is not None)
        except Breach as breach:
            cause, problem = breach.args
        _stop(self.process)
        stack = self._last_stack()
        return Failure(problem, test or "", example, stack=stack, fatal=True, cause=cause)

    def meter(self) -> Meter:
        return Meter(self.process.pid)

    def interpret(self, reply: Any) -> Any:
        """Return the answer that a reply holds, or UNFINISHED if there is more to come."""
        match reply:
            case {"result": result}:
                return Result(**result)
            case {"failure": failure}:
                return Failure(**failure)
            case {"diagnosis": diagnosis}:
                return diagnosis and Diagnosis(**diagnosis)
            case {"when": str(when)}:
                return when
            case {"fault": reason, "skip": True}:
                return Result("skipped", reason)
            case {"fault": fault}:
                raise ToolFault(fault)
        raise Breach("tampering", "the code writes to the test runner's own channel")

    def _next_reply(self) -> Any:
        """Return {} if there is none yet, and None if there will be no more."""
        try:
            return self.replies.get(timeout=POLL_SECONDS)
        except queue.Empty:
            if self.process.poll() is None:
                return {}
        with contextlib.suppress(queue.Empty):  # its last words may still be on their way
            return self.replies.get(timeout=5)
        return None

    def _death(self, started: bool) -> tuple[str, str]:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        code = self.process.returncode
        if not started:
            errors = _end_of(self.scratch / "errors.txt").strip()
            raise ToolFault(f"the test process did not start. {errors[-300:]}")
        if code is None:
            return "tampering", "the code closed the test runner's own channel"
        if sys.platform != "win32" and -code in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP):
            raise ToolFault("the test process was killed. Is the machine short of memory?")
        if 0 <= code < 256:
            ended = f"the code ended Python, with status {code}, before the tests had finished"
            return "exit", ended
        how = signal.strsignal(-code) if code < 0 else f"status {code:#x}"
        return "crash", f"Python crashed ({how}). {LIKELY_CRASH}"

    def _last_stack(self) -> list[Place]:
        dumps = re.split(r"most recent call first", _end_of(self.scratch / STACK))
        return next((stack[::-1] for stack in map(places, reversed(dumps)) if stack), [])


def environment(tree: Tree, cache: Path | None) -> dict[str, str]:
    variables = {k: v for k, v in os.environ.items() if not k.startswith(DROPPED_VARIABLES)}
    variables |= {
        "BOWDRILL_TREE": str(tree.root),
        "BOWDRILL_CACHE": str(cache or paths.cache()),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONBREAKPOINT": "0",
        "PYTHONHASHSEED": "0",
        "PYTHONIOENCODING": "utf-8:backslashreplace",
        "OMP_WAIT_POLICY": "passive",  # spinning threads would count as CPU time
        "OPENBLAS_NUM_THREADS": "1",
    }
    if cache:
        variables["NUMBA_CACHE_DIR"] = str(cache / "numba")
    if not paths.INSTALLED:
        variables["PYTHONPATH"] = str(paths.PROJECT)
    return variables


def _read(stream: IO[bytes], replies: "queue.SimpleQueue[Any]") -> None:
    with stream:
        try:
            # A line with no end was cut short by a crash, or is longer than any true reply.
            while (line := stream.readline(REPLY_BYTES)).endswith(b"\n"):
                replies.put(json.loads(line) or "nonsense")
                if replies.qsize() > MOST_UNREAD:
                    time.sleep(POLL_SECONDS)
        except (ValueError, RecursionError):
            replies.put("nonsense")
    replies.put(None)


def _end_of(file: Path) -> str:
    with contextlib.suppress(OSError), file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - REPLY_BYTES))
        return stream.read(REPLY_BYTES).decode("utf-8", "replace")
    return ""


def _stop(process: subprocess.Popen) -> None:
    if process.poll() is not None:
        return
    with contextlib.suppress(psutil.Error):
        for child in family(process.pid)[1:]:
            child.kill()
    process.terminate()  # the worker writes its stack as it goes
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(2)
    process.kill()
    process.wait()


def _clean_up(process: subprocess.Popen, scratch: Path) -> None:
    _stop(process)
    with contextlib.suppress(OSError):
        assert process.stdin
        process.stdin.close()
    with contextlib.suppress(RecursionError):
        shutil.rmtree(scratch, ignore_errors=True)
