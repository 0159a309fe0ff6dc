"""The pytest plugin that watches one suite run, and keeps what a student needs to see of it."""

import contextlib
import dataclasses
import errno
import functools
import io
import itertools
import random
import re
import sys
import time
import traceback
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from types import BuiltinFunctionType, FrameType, FunctionType
from typing import Any

import numpy as np
import pytest
from hypothesis import is_hypothesis_test
from hypothesis.control import current_build_context

from bowdrill.checking import showing
from bowdrill.checking.failure import MAX_CHARACTERS, Failure, Place, places
from bowdrill.checking.result import Result
from bowdrill.course.manifest import PACKAGES
from bowdrill.errors import ToolFault
from bowdrill.lessons.unfinished import awaited
from bowdrill.testing import Mismatch

REPLAY_SECONDS = 1  # a plain test that fails within this time is run again, to see what it calls
MOST_FRAMES = 200
MACHINE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.ENFILE, errno.EIO)
IN_PLACE_OF = {  # what Numba refuses, by the words of its refusal
    r"global name 'reversed'": "In place of reversed(range(n)), write range(n - 1, -1, -1).",
    r"attribute 'prod' of type module math": "In place of math.prod, write a loop.",
    r"attribute 'fsum' of type module math": "In place of math.fsum, write a loop.",
    r"of type module itertools": "In place of itertools, write the loops out.",
}


class Tail(io.TextIOBase):
    """Keeps the end of what is printed, however much that is."""

    text = ""

    def write(self, text: str) -> int:
        self.text = (self.text + text)[-500:]
        return len(text)


def words_for(item: pytest.Item) -> str:
    name = getattr(item, "originalname", item.name).removeprefix("test_")
    return name.replace("_s_", "'s_").replace("_", " ")


@contextlib.contextmanager
def intercepted(item: pytest.Function, watch: Callable[..., Any]) -> Iterator[None]:
    """Have each example of a test run by `watch(test, args, kwargs)`."""
    owner, name = item, "obj"
    if is_hypothesis_test(item.obj):
        owner, name = item.obj.hypothesis, "inner_test"
    test = getattr(owner, name)
    setattr(owner, name, functools.wraps(test)(lambda *a, **k: watch(test, a, k)))
    try:
        yield
    finally:
        setattr(owner, name, test)


class Observer:
    def __init__(self, root: Path, task_file: str, announce: Callable[[str], None]) -> None:
        self.root, self.task_file = root, task_file
        self.filename = str(root / task_file)
        self.announce = announce  # tells the supervisor which test runs, and restarts its clock
        self.test = ""
        self.parameters: dict[str, Any] = {}  # from pytest.mark.parametrize
        self.example: dict[str, Any] = {}  # from Hypothesis
        self.printed = Tail()
        self.called: dict[Place, int] = {}  # when each function of the task was last called
        self.calls = itertools.count()
        self.written_out: list[str] = []  # each call of the task from outside it, with its values
        self.error: BaseException | None = None
        self.skip_reason = ""
        self.passes = 0

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.test = words_for(item)
        self.parameters = item.callspec.params if hasattr(item, "callspec") else {}
        self.example, self.called, self.printed.text = {}, {}, ""
        random.seed(0)  # code that draws without a seed still gets one verdict
        np.random.seed(0)
        self.announce(self.test)

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, Any, Any]:
        is_property = is_hypothesis_test(pyfuncitem.obj)
        with intercepted(
            pyfuncitem, self._watch_property if is_property else self._watch_plain_test
        ):
            return (yield)

    def _watch_property(self, test: Callable[..., Any], args: tuple, kwargs: dict) -> Any:
        self.example = kwargs
        try:
            # An explicit example is final, and so is Hypothesis's replay of the smallest failure.
            return self._call(test, args, kwargs, follow=current_build_context().is_final)
        except Exception:
            self.announce(self.test)  # time spent shrinking is not the student's
            raise

    def _watch_plain_test(self, test: Callable[..., Any], args: tuple, kwargs: dict) -> Any:
        start = time.process_time()
        try:
            return self._call(test, args, kwargs, follow=False)
        except (Exception, pytest.fail.Exception):
            if time.process_time() - start < REPLAY_SECONDS:
                self.announce(self.test)
                with contextlib.suppress(Exception, pytest.fail.Exception):
                    self._call(test, args, kwargs, follow=True)
            raise

    def _call(self, test: Callable[..., Any], args: tuple, kwargs: dict, follow: bool) -> Any:
        """Run one example. If `follow`, note which of the task's functions it calls."""
        self.called, self.written_out, self.printed.text = {}, [], ""
        streams = sys.stdout, sys.stderr
        if sys.stdout is sys.__stdout__:  # or else the test is capturing for itself
            sys.stdout = sys.stderr = self.printed
        sys.settrace(self._follow if follow else None)
        try:
            return test(*args, **kwargs)
        finally:
            sys.settrace(None)
            sys.stdout, sys.stderr = streams

    def _follow(self, frame: FrameType, _event: str, _argument: Any) -> None:
        code = frame.f_code
        if code.co_filename == self.filename and code.co_name.isidentifier():
            name = code.co_qualname.replace(".<locals>", "")
            self.called[Place(self.task_file, code.co_firstlineno, name)] = next(self.calls)
            is_from_outside = not frame.f_back or frame.f_back.f_code.co_filename != self.filename
            is_incidental = name != code.co_qualname or code.co_name == "__init__"
            if is_from_outside and not is_incidental and len(self.written_out) < 2:
                self.written_out.append("")
                with contextlib.suppress(Exception):
                    self.written_out[-1] = showing.call_in(frame)

    def _only_call(self, shown_input: str) -> str:
        """Return the test's one call of the task, unless its input shows those values already."""
        is_shown = "<[" in shown_input or "array(" in shown_input
        return self.written_out[0] if len(self.written_out) == 1 and not is_shown else ""

    def pytest_exception_interact(self, call: pytest.CallInfo) -> None:
        if call.excinfo:
            self.error = self.error or call.excinfo.value

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo) -> None:
        self.error = self.error or excinfo.value

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.passes += report.passed and report.when == "call"
        self.pytest_collectreport(report)

    def pytest_collectreport(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        if report.skipped:
            reason = (
                report.longrepr[2] if isinstance(report.longrepr, tuple) else "expected to fail"
            )
            self.skip_reason = reason.removeprefix("Skipped: ")

    def current_input(self) -> str:
        values = {**self.parameters, **self.example}
        shown = ", ".join(f"{name}={_safe_repr(value)}" for name, value in values.items())
        return shown[:MAX_CHARACTERS]

    def result(self, exit_code: int) -> Result | Failure:
        if self.error:
            return self._failure(self.error)
        if self.skip_reason:
            return Result("skipped", self.skip_reason)
        if exit_code or not self.passes:
            raise ToolFault(f"pytest passed {self.passes} tests, and ended with status {exit_code}")
        return Result("passed")

    def _failure(self, error: BaseException) -> Failure:
        shrunk = _shrunk_input(getattr(error, "__notes__", []))
        if isinstance(error, pytest.Collector.CollectError):
            error = error.__cause__ or error
        while isinstance(error, BaseExceptionGroup):  # as when a test fails only some of the time
            error = error.exceptions[0]
        stack = places(_as_traceback("".join(traceback.format_exception(error))))
        if isinstance(error, SyntaxError) and stack:
            stack[-1] = stack[-1]._replace(function="<module>")
        if isinstance(error, RecursionError):  # the innermost frame is merely the last straw
            stack = [place for place in stack if stack.count(place) > 1] or stack
        if not stack and _is_beyond_the_student(error) or _errno(error) in MACHINE_ERRORS:
            raise ToolFault(_summary(error))
        failure = Failure(
            _summary(error),
            self.test,
            shrunk or self.current_input(),
            printed=self.printed.text,
            stack=stack[-MOST_FRAMES:],
            returned=all(place.file != self.task_file for place in stack),
            called=sorted(self.called, key=self.called.__getitem__, reverse=True),
            drawn=bool(self.example),
            cause="memory" if isinstance(error, MemoryError) else "test",
        )
        failure.call = self._only_call(failure.input)
        if isinstance(error, Mismatch):
            with contextlib.suppress(Exception):  # The value may be of a class of the student's.
                failure.how = error.how()
            return dataclasses.replace(
                failure,
                problem=_as_sentence(error.why),
                expected=error.expected,
                actual=error.actual,
                detail=error.detail,
            )
        return failure


def _as_sentence(why: str) -> str:
    """A suite may give `expect` a whole complaint, or just the name of what it compares."""
    if re.search(r"\b(is|are|was|must|should|may|wrong|not)\b|[:?]", why):
        return why
    return f"a wrong value: {why}".removesuffix(": ")


def _errno(error: BaseException) -> int | None:
    return error.errno if isinstance(error, OSError) else None


def _is_beyond_the_student(error: BaseException) -> bool:
    """Tell whether an error that passed through no student's file means a broken installation."""
    if isinstance(error, ModuleNotFoundError):
        return not (error.name or "").startswith(PACKAGES)
    return isinstance(error, SyntaxError) and error.filename is not None


def _summary(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    if isinstance(error, NotImplementedError) and awaited(error):
        return f"`{error}` is not written yet"
    if isinstance(error, AssertionError | pytest.fail.Exception):
        return str(error).strip() or f"this does not hold: {frames[-1].line}"
    if type(error).__module__.startswith("numba."):
        return f"Numba cannot compile this: {_numba_reason(str(error))}"
    text = error.msg if isinstance(error, SyntaxError) else str(error)
    return f"{type(error).__name__}: {text}".removesuffix(": ")


def _as_traceback(text: str) -> str:
    """Numba names in a way of its own the line of some Python that it cannot even read."""
    return re.sub(r"Raised from (.+\.py) \((\d+)\)", r'File "\1", line \2', text)


def _numba_reason(message: str) -> str:
    """Return the cause alone, without the compiler's steps and the signatures that it tried."""
    if "(IMPORT_NAME)" in message:
        return "a compiled function cannot `import`. Move that line to the top of the file."
    text = re.sub(r"\x1b\[[\d;]*m|Failed in \w+ mode pipeline.*", "", _as_traceback(message))
    reason = re.split(r"There are \d+ candidate|During: |File \"|Known signatures", text)[0]
    reason = " ".join(reason.split())
    reason = re.sub(r"Module\(<module '([\w.]+)'.*?>\)", r"module \1", reason)[:300]
    for pattern, advice in IN_PLACE_OF.items():
        if re.search(pattern, reason):
            return f"{reason}\n{advice}"
    return reason


def _shrunk_input(notes: list[str]) -> str:
    """Return the arguments and draws as Hypothesis noted them, before the test changed any."""
    parts = []
    for note in notes:
        if call := re.fullmatch(r"[\w ]+: \w+\((.*)\)", note, re.DOTALL):
            note = re.sub(r"\w+=data\(\.\.\.\),?", "", call[1])
            note = re.sub(r"(?<=[(\[]) | (?=[)\]])", "", " ".join(note.split())).rstrip(",")
        parts.append(note)
    return "\n".join(filter(None, parts))


def _safe_repr(value: Any) -> str:
    """Describe a value without running the student's code, which another thread may be inside."""
    if isinstance(value, list | tuple):
        items = ", ".join(map(_safe_repr, value[:50]))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    if isinstance(value, FunctionType | BuiltinFunctionType | type):
        return value.__name__
    if isinstance(value, int | float | str | slice | np.ndarray | np.generic | np.dtype | None):
        return " ".join(repr(value).split())
    return f"<{type(value).__name__}>"
