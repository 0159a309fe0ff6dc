"""Which of the user's lines is running. In a backward pass, that is the line of the forward one."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from bowdrill.profiling.ledger import Line
from module2_tensors.given.history import RuleOnShares
from module3_fast.given.replay.observer import users_place


class _Backward(threading.local):
    line: Line | None = None


_backward = _Backward()


def current() -> Line:
    return _backward.line or Line(*(users_place() or ("", 0)))


@contextmanager
def following_histories() -> Iterator[None]:
    """Have each backward rule remember the line that recorded it."""
    make = RuleOnShares.__init__

    def remembering(self: RuleOnShares, name: str, rule: Any, *rest: Any) -> None:
        make(self, name, rule and _on_line(rule, current()._replace(is_backward=True)), *rest)

    with patch.object(RuleOnShares, "__init__", remembering):
        yield


def _on_line(rule: Callable[..., Any], line: Line) -> Callable[..., Any]:
    def backward(*grads: Any) -> Any:
        before, _backward.line = _backward.line, line
        try:
            return rule(*grads)
        finally:
            _backward.line = before

    return backward
