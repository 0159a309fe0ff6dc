"""Breaks each task that a milestone stands on. The milestone's own suite must then fail.

Every other task is solved, and the suite first runs unbroken, which fills the cache of kernels. So
a milestone that gets by on given code, or on a kernel from before the fault, survives.
"""

import dataclasses
import re
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from audit.bench import Bench
from audit.measures import Trial
from audit.patches import Variant, patched
from bowdrill.checking.result import Result
from bowdrill.checking.supervisor import Settings, environment
from bowdrill.course import manifest, skeleton, tree
from bowdrill.course.manifest import Task
from bowdrill.errors import ToolFault, UsageError

BREAKAGES = Path(__file__).parent / "breakages.toml"
RAISED = re.compile(r"\b\w*Error\b|Python crashed|stopped a|cannot compile")

# The tasks that have no part in a jitted step: the eager loops and kernels, which generated ones
# replace; what makes the weights and the batches; and functions that the model does not call.
OUTSIDE_ANY_STEP = {"map", "reduce", "matmul", "gather", "cpu-map", "cpu-reduce", "cpu-matmul"}
OUTSIDE_ANY_STEP |= {"initialisation", "loader", "stable-functions"}
OUTSIDE_ANY_STEP |= {"fusion-costs"}  # It changes how many kernels there are, and no loss.
OUTSIDE_THE_STEP = {
    "cnn": OUTSIDE_ANY_STEP | {"in-place"},  # its convolutions have no padding
    "language-model": OUTSIDE_ANY_STEP | {"derivatives"},  # GELU is given, with its own slope
}


def trials(milestone: Task) -> Iterator[Trial]:
    if not milestone.milestone:
        return
    for task in manifest.with_prerequisites([milestone])[:-1]:
        variant = broken(task, f"under {milestone.name}")
        yield Trial(variant, partial(_judge, variant, milestone, False))
    if milestone.name in OUTSIDE_THE_STEP:
        for task in manifest.with_prerequisites([milestone, manifest.load()["jit"]]):
            if task.name not in {milestone.name, *OUTSIDE_THE_STEP[milestone.name]}:
                variant = broken(task, f"under {milestone.name}, jitted")
                yield Trial(variant, partial(_judge, variant, milestone, True))


def broken(task: Task, name: str) -> Variant:
    entries = tomllib.loads(BREAKAGES.read_text(encoding="utf-8"))
    try:
        return Variant(task, name, patched(skeleton.solution(task.file), entries[task.name]))
    except KeyError:
        raise UsageError(f"A milestone stands on {task.name}: add it to {BREAKAGES}.") from None
    except (ValueError, SyntaxError) as error:
        raise UsageError(f"{BREAKAGES}, {task.name}: {error}") from error


def _judge(
    variant: Variant, milestone: Task, jitted: bool, bench: Bench, settings: Settings
) -> tuple[str, Result]:
    settings = dataclasses.replace(settings, explain=False)
    file = _jitted_suite(milestone, bench) if jitted else None
    if (control := _control(milestone, file, bench, settings)).status != "passed":
        return "failed", control
    result = bench.run(variant, settings, suite=milestone, file=file)
    if result.status != "failed" or result.unimportable:
        return "survived", result
    return "raised" if RAISED.search(result.message) else "went wrong", result


@cache
def _control(milestone: Task, file: Path | None, bench: Bench, settings: Settings) -> Result:
    whole = Variant(milestone, "the reference", skeleton.solution(milestone.file))
    return bench.run(whole, settings, file=file)


@cache
def _jitted_suite(milestone: Task, bench: Bench) -> Path:
    """Write a suite that holds jitted steps to the losses that the reference has without `jit`."""
    command = [sys.executable, "-P", "-m", "audit.jitted", milestone.name]
    variables = environment(tree.reference(), None) | {"BOWDRILL_TREE": "reference"}
    known = subprocess.run(command, env=variables, capture_output=True, text=True)
    if known.returncode:
        raise ToolFault(f"The reference cannot train {milestone.name}: {known.stderr[-300:]}")
    file = bench.tree.root / "jitted" / f"test_{Path(milestone.file).stem}_jitted.py"
    call = f"check({milestone.name!r}, {known.stdout.strip()})"
    text = f"from audit.jitted import check\n\ndef test_jitted_steps():\n    {call}\n"
    skeleton.write(file.parent, file.name, text)
    return file
