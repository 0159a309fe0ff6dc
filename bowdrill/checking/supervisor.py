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
from bowdrill.checking.result import Result
from bowdrill.checking.worker import STACK
from bowdrill.course import Task
from bowdrill.errors import ToolFault
from bowdrill.tree import Tree

POLL_SECONDS = 0.25
START_SECONDS = 120
SECOND_LOOK_SECONDS = 15
DIAGNOSIS_SECONDS = 4
MEMORY_GIB = 3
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
            return outcome.result(self.tree.root, task, self.diagnose(task, outcome))
        except (ToolFault, OSError) as error:
            raise ToolFault(f"Cannot check {task.name}, through no fault of it: {error}") from error
        finally:
            if not passed:
                self.close()

    def diagnose(self, task: Task, failure: Failure) -> Diagnosis | None:
        """Return what lies behind a failure, if that is known. Trying cannot change a verdict."""
        if failure.problem.endswith("is not written yet") or not failure.test:
            return None
        with contextlib.suppress(ToolFault, OSError):
            self.worker = self.worker or self.start_worker()
            self.worker.ask(task=task.name, problem=failure.problem, test=failure.test)
            found = self.worker.wait(DIAGNOSIS_SECONDS)
            return found if isinstance(found, Diagnosis) else None
        return None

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
        if not failure.test or any(place.file == task.file for place in failure.stack):
            return
        with contextlib.suppress(ToolFault, OSError):
            self.worker = self.start_worker(NUMBA_DISABLE_JIT="1")
            again = self._test(task, suite, limit, "-k", f"test_{failure.test.replace(' ', '_')}")
            if isinstance(again, Failure) and not again.returned:
                failure.stack = again.stack
                failure.detail = f"Run again as plain Python: {again.problem}"
        self.close()

    def close(self) -> None:
        if self.worker:
            self.worker.close()
        self.worker = None


class Worker:
    """The supervisor's end of one worker process."""

    def __init__(self, variables: dict[str, str]) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="bowdrill-"))
        with open(self.scratch / "errors.txt", "wb") as errors:
            self.process = self.launch(variables, errors)
        self.close = weakref.finalize(self, _clean_up, self.process, self.scratch)
        self.replies: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        threading.Thread(
            target=_read, args=(self.process.stdout, self.replies), daemon=True
        ).start()

    def launch(self, variables: dict[str, str], errors: IO[bytes]) -> subprocess.Popen:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "bowdrill.checking.worker"],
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

    def wait(self, limit: float) -> Result | Failure | Diagnosis | None:
        """Wait for an answer, giving each test `limit` seconds."""
        test, example, meter = None, "", Meter(self.process.pid)
        while True:
            try:
                reply = self.replies.get(timeout=POLL_SECONDS)
            except queue.Empty:
                reply = {} if self.process.poll() is None else None
            if reply is None:
                problem = self._death(started=test is not None)
                break
            if "result" in reply:
                return Result(**reply["result"])
            if "failure" in reply:
                return Failure(**reply["failure"])
            if "diagnosis" in reply:
                return reply["diagnosis"] and Diagnosis(**reply["diagnosis"])
            if "fault" in reply:
                raise ToolFault(reply["fault"])
            if "test" in reply:
                test, example = reply["test"], ""
                meter.seconds = 0
            example = reply.get("input", example)
            meter.read()
            if test is None and meter.seconds > START_SECONDS:
                raise ToolFault("the test process did not start")
            if test is not None and meter.seconds > limit:
                problem = f"stopped after {limit:g} s. Is there a loop that never ends?"
                break
            if meter.memory > MEMORY_GIB * 2**30:
                problem = f"stopped at {MEMORY_GIB} GiB of memory. Does something grow without end?"
                break
        _stop(self.process)
        return Failure(problem, test or "", example, stack=self._last_stack(), fatal=True)

    def _death(self, started: bool) -> str:
        _stop(self.process, patience=5)
        code = self.process.returncode
        if not started:
            errors = (self.scratch / "errors.txt").read_text(encoding="utf-8", errors="replace")
            raise ToolFault(f"the test process did not start. {errors.strip()[-300:]}")
        if sys.platform != "win32" and -code in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP):
            raise ToolFault("the test process was killed. Is the machine short of memory?")
        if 0 <= code < 256:
            return f"the code ended Python, with status {code}, before the tests had finished"
        cause = signal.strsignal(-code) if code < 0 else f"status {code:#x}"
        return f"Python crashed ({cause}). Does a kernel index outside its buffer?"

    def _last_stack(self) -> list[Place]:
        dumps = (self.scratch / STACK).read_text(encoding="utf-8", errors="replace")
        stacks = [places(dump) for dump in re.split(r"most recent call first", dumps)]
        return next((stack[::-1] for stack in reversed(stacks) if stack), [])


class Meter:
    """Counts the time that a process spends running or asleep, but not waiting for a busy CPU."""

    def __init__(self, pid: int) -> None:
        self.pid, self.seconds, self.memory = pid, 0.0, 0
        self.clock, self.cpu = time.monotonic(), 0.0

    def read(self) -> None:
        elapsed = time.monotonic() - self.clock
        if elapsed < POLL_SECONDS:
            return
        with contextlib.suppress(psutil.Error):
            family = _family(self.pid)
            cpu = sum(sum(process.cpu_times()[:2]) for process in family)
            self.memory = sum(process.memory_info().rss for process in family)
            self.seconds += min(cpu - self.cpu, elapsed) if cpu > self.cpu else POLL_SECONDS
            self.cpu = cpu
        self.clock += elapsed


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


def _read(stream: IO[bytes], replies: "queue.SimpleQueue[dict[str, Any] | None]") -> None:
    with stream, contextlib.suppress(ValueError):  # a line cut short by a crash
        for line in stream:
            replies.put(json.loads(line))
    replies.put(None)


def _family(pid: int) -> list[psutil.Process]:
    """On Windows, a virtual environment's python.exe only launches the real one."""
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def _stop(process: subprocess.Popen, patience: float = 0) -> None:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(patience)
        return
    with contextlib.suppress(psutil.Error):
        for child in _family(process.pid)[1:]:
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
    shutil.rmtree(scratch, ignore_errors=True)
