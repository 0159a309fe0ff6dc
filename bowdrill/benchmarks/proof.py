"""What `doctor --gpu` does: it tries a card in stages, each in a process of its own.

A faulty kernel can spoil a process's use of the card, or hang it. So a stage only prints lines of
JSON as it goes, and whatever it has printed by its deadline is what it found.
"""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bowdrill import paths

Row = dict[str, Any]

CHECKS = "generated kernels", "hand-written kernels", "training"
LADDER = "benchmarks"
SECONDS, FOR_CHECKS = 280, 200  # For all the stages, and for those that may fail the card.
DONE = "done"
LATE = "Compiled kernels are kept, so a second run gets further."
REPORT_IT = "Send the output of `bowdrill doctor --gpu --json` to the maintainers."


def command(stage: str, device: str) -> list[str]:
    return [sys.executable, "-P", "-m", "bowdrill.benchmarks.stages", stage, device]


def run_stage(stage: str, device: str, deadline: float) -> Row:
    """Return a finding, with the stage's own rows."""
    began = time.monotonic()
    variables = os.environ | ({"BOWDRILL_TREE": "reference"} if paths.REFERENCE.is_dir() else {})
    pipes: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "replace"}
    with subprocess.Popen(command(stage, device), env=variables, **pipes) as process:
        try:
            printed, complaints, is_late = *process.communicate(timeout=deadline - began), False
        except subprocess.TimeoutExpired:
            process.kill()
            printed, complaints, is_late = *process.communicate(), True
    lines = printed.split("\n")[:-1]  # The last may have been cut short.
    rows = [json.loads(line) for line in lines if line.startswith('{"name"')]
    failures = [row for row in rows if row.get("problem")]
    if failures:
        found = "fault", "{} failed, first {name}: {problem}".format(len(failures), **failures[0])
    elif is_late:
        found = "note" if stage == LADDER else "fault", f"ran out of time, after {len(rows)} rows"
    elif process.returncode or DONE not in lines or not rows:
        reason = complaints.strip().rpartition("\n")[2] or f"status {process.returncode}"
        found = "fault", f"stopped after {len(rows)} rows: {reason}"
    else:
        found = "ok", f"{len(rows)} {'timed' if stage == LADDER else 'passed'}"
    advice = "" if found[0] == "ok" else LATE if is_late and not failures else REPORT_IT
    finding = {"name": stage, "status": found[0], "detail": found[1], "advice": advice}
    return finding | {"seconds": round(time.monotonic() - began, 1), "rows": rows}


def prove(device: str) -> list[Row]:
    """Run the checks side by side, since most of their time goes on compiling. Then time alone."""
    began = time.monotonic()
    stages = [stage for stage in CHECKS if device == "cuda" or stage != "hand-written kernels"]
    with ThreadPoolExecutor() as pool:
        found = list(pool.map(lambda stage: run_stage(stage, device, began + FOR_CHECKS), stages))
    if all(stage["status"] == "ok" for stage in found):
        found.append(run_stage(LADDER, device, began + SECONDS))
    return found
