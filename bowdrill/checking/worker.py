"""The process in which a student's code runs. The supervisor starts it, in a scratch folder.

It reads one request a line, as JSON, and answers with lines of its own: `test` as each test
starts, `input` while one is slow, and at last `result`, `failure`, `diagnosis`, `when` or `fault`.
A fault marked `skip` stops this suite alone. Where the code now is goes to the file STACK, which is
read if this process crashes or is stopped.
"""

import dataclasses
import faulthandler
import gc
import json
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bowdrill.checking import compilers, diagnosing
from bowdrill.checking.failure import Failure
from bowdrill.course import manifest, tree
from bowdrill.errors import ToolFault

if TYPE_CHECKING:
    from bowdrill.checking.observer import Observer

STACK = "stack.txt"
SLOW_SECONDS = 0.5
UNUSED_PLUGINS = ("cacheprovider", "faulthandler", "junitxml", "stepwise", "unraisableexception")


class Session:
    def __init__(self) -> None:
        # Keep the pipes to ourselves: the student's input() and print() must not reach them.
        self.requests = open(os.dup(0), encoding="utf-8")  # noqa: SIM115
        self.replies = open(os.dup(1), "w", encoding="utf-8")  # noqa: SIM115
        self.stack = open(STACK, "a", encoding="utf-8")  # noqa: SIM115
        for descriptor in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        faulthandler.enable(self.stack)
        if sys.platform != "win32":  # only this can see into a kernel that holds the GIL
            faulthandler.register(signal.SIGTERM, self.stack, chain=True)
        self.lock = threading.Lock()
        self.observer: Observer | None = None
        self.started = time.monotonic()

    def send(self, **reply: Any) -> None:
        with self.lock:
            print(json.dumps(reply), file=self.replies, flush=True)

    def announce(self, test: str) -> None:
        self.started = time.monotonic()
        self.stack.truncate(0)
        self.send(test=test)

    def watch(self) -> None:
        """Report on slow tests for ever, in a thread. End the process once nobody is listening."""
        while True:
            time.sleep(SLOW_SECONDS)
            if self.observer and time.monotonic() - self.started > SLOW_SECONDS:
                faulthandler.dump_traceback(self.stack)
                try:
                    self.send(input=self.observer.current_input())
                except OSError:
                    os._exit(1)

    def run(self, suite: str, task_file: str, options: list[str]) -> None:
        import pytest

        from bowdrill.testing import plugin

        if lack := compilers.start(task_file, Path(suite)):
            return self.send(fault=lack, skip=True)
        observer = self.observer = self.observer_for(task_file)
        self.announce("")
        exit_code = 1
        try:
            exit_code = pytest.main([*arguments(suite), *options], plugins=[plugin, observer])
        except SystemExit as error:  # pytest lets this through when an import raises it
            observer.error = error
        self.observer = None
        outcome = observer.result(exit_code)
        kind = "failure" if isinstance(outcome, Failure) else "result"
        self.send(**{kind: dataclasses.asdict(outcome)})

    def observer_for(self, task_file: str) -> "Observer":
        from bowdrill.checking.observer import Observer
        from bowdrill.checking.scoreboard import TRACK, Scoreboard

        puzzles = [task.file for task in manifest.load().values() if task.track == TRACK]
        watcher = Scoreboard if task_file in puzzles else Observer
        return watcher(tree.activate().root, task_file, self.announce)

    def survey(self, suite: str, task_file: str, options: list[str], test: str) -> None:
        import pytest

        from bowdrill.checking.survey import Surveyor
        from bowdrill.testing import plugin

        self.announce("")
        surveyor = Surveyor(str(tree.activate().root / task_file), test)
        pytest.main([*arguments(suite), *options], plugins=[plugin, surveyor])
        self.send(when=surveyor.finding())

    def diagnose(self, task: str, problem: str, test: str) -> None:
        tree.activate()
        self.announce("")
        found = diagnosing.diagnose(manifest.load()[task], problem, test)
        self.send(diagnosis=found and dataclasses.asdict(found))


def arguments(suite: str) -> list[str]:
    """Return pytest's, which keep out any configuration that lies near the suite."""
    folder = str(Path(suite).parent)
    words = [suite, "-c", "pytest.ini", "--rootdir", folder, "--confcutdir", folder]
    words += ["--noconftest", "--import-mode=importlib", "--assert=plain", "--capture=no"]
    return [*words, "--exitfirst", "--tb=native", "-qq", *(f"-pno:{x}" for x in UNUSED_PLUGINS)]


def main(kind: type[Session] = Session) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the supervisor
    gc.disable()  # collecting during the imports takes a third of their time
    import bowdrill.checking.observer  # noqa: F401

    gc.freeze()
    gc.set_threshold(500_000)  # and at the usual pace, half that of a test on a deep graph
    gc.enable()
    Path("pytest.ini").write_text("[pytest]\n", encoding="utf-8")
    session = kind()
    threading.Thread(target=session.watch, daemon=True).start()
    for line in session.requests:
        try:
            request = json.loads(line)
            if "suite" not in request:
                session.diagnose(**request)
            else:
                (session.survey if "test" in request else session.run)(**request)
        except Exception as error:
            session.send(fault=str(error) if isinstance(error, ToolFault) else repr(error))


if __name__ == "__main__":
    main()
