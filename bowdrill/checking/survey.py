"""Finds when an answer is wrong, by running a failing test on many inputs and comparing them.

It reports only what it counted, so it may fail to find the cause, but says nothing false.
"""

import contextlib
import inspect
import io
import itertools
import math
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Generator
from types import FrameType
from typing import Any, NamedTuple

import pytest
from hypothesis import is_hypothesis_test, settings
from hypothesis.errors import HypothesisException

from bowdrill.checking import facts
from bowdrill.checking.observer import intercepted, words_for

SECONDS = 1.5  # No trial starts later than this.
MOST_CALLS = 8  # Nothing is said of a function that one trial calls more often than this.
FEWEST_TRIALS, EXAMPLES = 5, 150
MOST_PAIRED = 40  # So many facts are also tried two at a time.
CHANCE = 0.01  # how often a statement that has nothing to do with the mistake may seem to


class Trial(NamedTuple):
    facts: list[str]
    passed: bool


Run = tuple[dict[str, list[str]], Trial]  # A trial, with the facts of its calls by function.


def when_wrong(trials: list[Trial]) -> str:
    """Return the statement that best parts the passes from the failures, with its counts."""
    if len(trials) < FEWEST_TRIALS:
        return ""
    holds: dict[str, int] = defaultdict(int)  # A set of trials is a number, with a bit for each.
    for n, trial in enumerate(trials):
        for fact in trial.facts:
            holds[fact] |= 1 << n
    first_words = {where: fact for fact, where in reversed(holds.items())}
    single = {fact: where for fact, where in holds.items() if first_words[where] == fact}
    pairs = itertools.combinations(list(single)[:MOST_PAIRED], 2)
    double = {f"{a} and {b}": single[a] & single[b] for a, b in pairs}
    return _best(single, trials) or _best(double, trials)


def _best(holds: dict[str, int], trials: list[Trial]) -> str:
    passing = sum(trial.passed << n for n, trial in enumerate(trials))
    findings = []
    for fact, where in holds.items():
        if not where or where & passing not in (0, where):
            continue
        count, is_right = where.bit_count(), bool(where & passing)
        alike = passing.bit_count() if is_right else len(trials) - passing.bit_count()
        others, exceptions = len(trials) - count, alike - count
        # The chance that so many trials, picked at random, would all end alike.
        chance = math.comb(alike, count) / math.comb(len(trials), count)
        if chance * len(holds) < CHANCE:
            this, that = ("right", "wrong") if is_right else ("wrong", "right")
            rest = "all" if not exceptions else f"{others - exceptions} of"
            text = f"{this} in all {count} tries where {fact}; {that} in {rest} the other {others}"
            findings.append((chance, text))
    return min(findings, key=lambda finding: finding[0])[1] if findings else ""


class Surveyor:
    """The pytest plugin that runs a failing test on all its inputs, and goes on after a failure.

    If that shows nothing, as a test with few inputs cannot, it tries the suite's later properties.
    """

    def __init__(self, filename: str, test: str) -> None:
        self.filename, self.test = filename, test
        self.runs: dict[str, list[Run]] = defaultdict(list)  # by test
        self.current = test
        self.calls: dict[str, list[list[str]]] = {}  # the facts of each call, by function
        self.deadline = time.monotonic() + SECONDS

    def finding(self) -> str:
        for test in self.runs:
            if found := when_wrong(self._trials(test)):
                return found if test == self.test else f'in the test "{test}": {found}'
        trials = self._trials(self.test)
        if len(trials) >= FEWEST_TRIALS and not any(trial.passed for trial in trials):
            return f"this test failed on all {len(trials)} inputs that were tried"
        return ""

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        same = [item for item in items if words_for(item) == self.test]
        later = items[items.index(same[-1]) + 1 :] if same else []
        items[:] = same + [x for x in later if is_hypothesis_test(getattr(x, "obj", None))]
        tests: list[Any] = [getattr(item, "obj", None) for item in items]
        for test in filter(is_hypothesis_test, tests):
            usual = test._hypothesis_internal_use_settings  # It may ask for only a few examples.
            test._hypothesis_internal_use_settings = settings(usual, max_examples=EXAMPLES)

    @pytest.hookimpl(wrapper=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> Generator[None, Any, Any]:
        if words_for(pyfuncitem) != self.current and when_wrong(self._trials(self.current)):
            raise KeyboardInterrupt
        self.current = words_for(pyfuncitem)
        with intercepted(pyfuncitem, self._try):
            return (yield)

    def _try(self, test: Callable[..., Any], args: tuple, kwargs: dict[str, Any]) -> None:
        if time.monotonic() > self.deadline:
            raise KeyboardInterrupt  # Both Hypothesis and pytest stop at this.
        of_the_test, self.calls = facts.about(kwargs), {}
        sys.settrace(self._follow)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                test(*args, **kwargs)
            passed = True
        except HypothesisException:  # as when the test turns an example down
            raise
        except NotImplementedError:  # A later test may need a stub that is not yet written.
            raise KeyboardInterrupt from None
        except (Exception, pytest.fail.Exception):
            passed = False
        finally:
            sys.settrace(None)
        self.runs[self.current].append((self._of_every_call(), Trial(of_the_test, passed)))

    def _trials(self, test: str) -> list[Trial]:
        """Leave out any function that a trial did not call: its failure may be the reason."""
        runs = self.runs.get(test, [])
        functions = list(runs[0][0])[::-1] if runs else []  # The last called is the likeliest.
        always = [name for name in functions if all(name in calls for calls, _ in runs)]
        return [
            Trial([fact for name in always for fact in calls[name]] + trial.facts, trial.passed)
            for calls, trial in runs
        ]

    def _follow(self, frame: FrameType, _event: str, _argument: Any) -> None:
        """Note the arguments of a call into the task's file from outside it."""
        code = frame.f_code
        if code.co_filename != self.filename or code.co_flags & inspect.CO_GENERATOR:
            return
        if frame.f_back and frame.f_back.f_code.co_filename == self.filename:
            return
        calls = self.calls.setdefault(code.co_qualname.replace(".<locals>", ""), [])
        if len(calls) < MOST_CALLS:
            names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            calls.append(facts.about({name: frame.f_locals[name] for name in names}))
        elif len(calls) == MOST_CALLS:
            calls.append([])

    def _of_every_call(self) -> dict[str, list[str]]:
        """Return what was true each time that a function was called."""
        found = {}
        for function, calls in self.calls.items():
            always = set(calls[0]).intersection(*calls)
            found[function] = [f"{fact} (in {function})" for fact in calls[0] if fact in always]
        return found
