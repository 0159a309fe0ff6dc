"""The copy of the tools that a submission runs beside, and a fingerprint of all that marks it."""

import compileall
import functools
import hashlib
import importlib.metadata
import shutil
import sys
from pathlib import Path

from bowdrill import paths
from bowdrill.course import manifest, skeleton
from bowdrill.course.stubs import RECOGNISER
from grading.marking.plan import Plan

GRADING = Path(__file__).parents[1]
LIBRARIES = ("hypothesis", "numba", "numpy", "pytest")
SEPARATE = ("_reference", "_project", "_skeleton")  # what a wheel keeps inside the package


@functools.cache
def skeletons() -> dict[str, bytes]:
    """Return the five modules as a student gets them."""
    return {file: skeleton.pristine(file).encode() for file in skeleton.sources(paths.REFERENCE)}


def write_tools(folder: Path) -> None:
    """Copy what a student has too, and the little of the grader that runs in their process."""

    shutil.copytree(paths.PACKAGE, folder / "bowdrill", ignore=shutil.ignore_patterns(*SEPARATE))
    shutil.copytree(GRADING / "confinement", folder / "grading/confinement")
    (folder / "grading/marking").mkdir()
    shutil.copy(GRADING / "marking/inside.py", folder / "grading/marking")
    for package in ("grading", "grading/marking"):
        (folder / package / "__init__.py").touch()
    for file in RECOGNISER, *(task.file for task in manifest.load().values()):
        skeleton.write(folder / "bowdrill/_skeleton", file, skeletons()[file].decode())
    for package in ("testing", "kernelcheck"):  # a confined process cannot keep its bytecode
        compileall.compile_dir(folder / "bowdrill" / package, quiet=2)


def share(folder: Path) -> None:
    """Let another user read a folder, whatever our umask."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)


def fingerprint(plan: Plan) -> str:
    """Return a hash of all that could change a mark, other than the submission."""
    suites = [(paths.PROJECT / task.suite).read_bytes() for task in plan.tasks]
    tasks = [(task.name, task.needs, task.time_limit) for task in plan.tasks]
    hidden = [plan.hidden_tests.get(task.name) for task in plan.tasks]
    parts = _installation(), suites, tasks, hidden, plan.seed, plan.limits, plan.unconfined
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@functools.cache
def _installation() -> str:
    digest = hashlib.sha256()
    versions = [sys.version_info[:2], *map(importlib.metadata.version, LIBRARIES)]
    digest.update(repr(versions).encode())
    for folder in (paths.PACKAGE, paths.REFERENCE, GRADING / "marking", GRADING / "confinement"):
        for file in sorted(folder.rglob("*")):
            name = file.relative_to(folder)
            if file.suffix in (".py", ".toml", ".h") and not name.parts[0].startswith(SEPARATE):
                digest.update(name.as_posix().encode() + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()
