"""Where a program's time goes, for `bowdrill profile`.

ledger    each kernel that ran, with its line, its work and its times
lines     which of the user's lines a piece of work belongs to, even in a backward pass
eager     times the back end's primitives
jitted    times a compiled step's kernels, and traces each back to its lines
machine   the most that this processor and its memory can do
report    the tables and the picture
"""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from bowdrill.profiling import eager, jitted, lines, machine, report
from bowdrill.profiling.ledger import Ledger
from module2_tensors.given.devices import real_backend, use_backend

__all__ = ["machine", "profiled", "report"]


@contextmanager
def profiled() -> Iterator[Ledger]:
    """Time all that the CPU computes in a `with` block. A step must be jitted inside the block."""
    import_module("bowdrill.front.torch")  # It chooses the back end, so it must come first.
    ledger = Ledger()
    stopwatch = eager.Stopwatch(real_backend("cpu"), ledger)
    with use_backend(stopwatch), lines.following_histories(), jitted.timing_kernels(ledger):
        yield ledger
