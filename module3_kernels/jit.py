"""Capture a whole training step, and from then on replay it.

Building, simplifying and scheduling the graph take far longer than running it, so they must not
happen on every call. But a replay runs none of the step's Python. It is right only if that Python
would have done just the same again, and the whole task is to be careful about when that is so.

Read `Call` and `Capture` in `given/capture.py`.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

from module2_tensors.given.replay import recordings
from module3_kernels.given.capture import Call, Capture

MOST_ENTRIES = 32
PATIENCE = 20  # After so many captures in a row, the user is told that jit is not helping.


@dataclass(eq=False)
class Entry:
    key: object
    capture: Capture
    is_steady: bool


def run_step(step: Callable[..., Any], call: Call, entries: list[Entry]) -> Any:
    """Run a step, by a replay if that is safe and else by a new `Capture`, and return its result.

    Find the latest entry, if any, with this call's `key` and a capture whose `assumptions_hold()`.
    If it is steady and its capture's `inputs_exist()`, `replay` that. Otherwise make a
    `Capture(step, call)` of the step, which runs it too, and let a new entry take the old one's
    place.

    The new entry is steady only if there was an old one, with an equal `trace`. A first call often
    does what later ones do not, such as making its state; and a step that counts in Python never
    does the same twice. If it is not steady, `discard_program`.

    Keep `entries` in order of use, the latest last, and drop the oldest beyond `MOST_ENTRIES`.

    >>> from module2_tensors.given.creation import tensor
    >>> entries = []
    >>> [run_step(lambda x: x, Call([tensor(n)]), entries).item() for n in range(3)]
    [0, 1, 2]
    >>> [entry.is_steady for entry in entries]
    [True]
    """
    raise NotImplementedError("run_step")


def why_not_steady(entries: list[Entry], call: Call) -> str:
    """Return a warning for a step that is about to be captured yet again."""
    if entries[-1].key != call.key:
        cause = "its arguments keep changing, in shape or in something that is not a plain tensor"
    elif changed := entries[-1].capture.what_changed():
        cause = f"{changed} keeps changing"
    else:
        cause = "it does not do the same thing, with the same numbers and tensors, twice running"
    return (
        f"jit: this step has not been replayed in {PATIENCE} calls, so it is slow: {cause}. Pass "
        "numbers that vary as tensors, and update state in place. See docs/jit.md"
    )


def jit(step: Callable[..., Any]) -> Callable[..., Any]:
    """Return a compiled version of a step. Inside another jitted step, it is just the step."""
    entries: list[Entry] = []
    captures, copy_shared = 0, False

    @wraps(step, updated=())
    def jitted(*args: Any, **keywords: Any) -> Any:
        nonlocal captures, copy_shared
        if recordings:
            return step(*args, **keywords)
        call = Call(args, keywords, copy_shared)
        if captures == PATIENCE and entries:
            warnings.warn(why_not_steady(entries, call), RuntimeWarning, stacklevel=2)
        result = run_step(step, call, entries)
        captures = 0 if entries[-1].is_steady and captures < PATIENCE else captures + 1
        if call.shared:
            copy_shared = all(storage.version == old for storage, old in call.shared.items())
        return result

    return jitted
