"""Remembers results, each under a hash of everything that could change it."""

import contextlib
import dataclasses
import hashlib
import json
import sys
from pathlib import Path

from bowdrill import paths
from bowdrill.checking import diagnosing
from bowdrill.checking.result import Result
from bowdrill.course import manifest, skeleton
from bowdrill.course.borrowing import stand_in
from bowdrill.course.manifest import PACKAGES, Task
from bowdrill.course.tree import Tree

VERSION = 1


def suite_of(task: Task, tree: Tree) -> Path:
    """Return the workspace's own copy of a suite, which its student can read, or else ours."""
    own = tree.root / task.suite
    return own if own.is_file() else paths.PROJECT / task.suite


class Progress:
    """The files are read once, before anything runs, so an edit during a run earns no result."""

    def __init__(self, tree: Tree, seed: int = 0) -> None:
        self.tree = tree
        self.digests = {file: _digest(tree.root / file) for file in skeleton.sources(tree.root)}
        for task in manifest.load().values():
            if lent := stand_in(tree.root, task):
                self.digests[task.file] = _digest(lent)
        self.task_files = {task.file for task in manifest.load().values()}
        tools = [*paths.PACKAGE.glob("testing/**/*.py"), *paths.PACKAGE.glob("checking/*.py")]
        self.common = [VERSION, sys.version, seed, sorted(map(_digest, tools))]

    def recall(self, task: Task) -> Result | None:
        try:
            return Result(**json.loads(self._path(task).read_bytes())["result"])
        except (OSError, ValueError):  # never checked, or cut short
            return None

    def remember(self, task: Task, result: Result) -> None:
        record = {"version": VERSION, "task": task.name, "result": dataclasses.asdict(result)}
        path = self._path(task)
        with contextlib.suppress(OSError):  # with nowhere to write, checks are only slower
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(record), encoding="utf-8")

    def _path(self, task: Task) -> Path:
        needed = manifest.with_prerequisites([task])
        unrelated = self.task_files - {other.file for other in needed}
        packages = PACKAGES[: max(other.module for other in needed) + 1]
        files = {
            file: digest
            for file, digest in self.digests.items()
            if file.startswith(packages) and file not in unrelated
        }
        own = [_digest(suite_of(task, self.tree)), _digest(diagnosing.file_of(task))]
        key = json.dumps([self.common, task.name, files, own])
        return paths.cache() / "results" / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.json"


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""
