"""Starts the compilers that a suite uses, before its clock and before any of a student's code.

A compiler's first start may take minutes, on a slow disk or while it builds its own libraries.
"""

import importlib
import re
from pathlib import Path

from bowdrill.course import manifest

# Numba takes half a second to start. These words in a suite show that it will compile something.
COMPILES = re.compile(rb"[Nn]umba|compil|import (bowdrill|torch)\b")


def start(task_file: str, suite: Path) -> str:
    """Return why this machine cannot run the suite, or "" if it can."""
    task = next((task for task in manifest.load().values() if task.file == task_file), None)
    text = suite.read_bytes()
    if task and task.track == "cuda":
        importlib.import_module("numba.cuda")
    elif task and task.module >= 3 and (task.milestone or COMPILES.search(text)):
        importlib.import_module("numba.core.registry").cpu_target.target_context.refresh()
    if b"bowdrill.hostgpu" in text:
        return importlib.import_module("bowdrill.hostgpu.compiler").lack()
    return ""
