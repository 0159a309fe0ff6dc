"""Reads the catalogue: for each task, other solutions than the reference, as patches to it."""

import ast
import functools
import textwrap
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bowdrill.course import skeleton
from bowdrill.course.manifest import Task
from bowdrill.errors import UsageError

FOLDER = Path(__file__).parent / "catalogue"
KINDS = ("mistake", "shortcut", "fresh", "alternative")
PAGE = "page"  # stands for a function's name, in a task that is a blank page


@dataclass(frozen=True)
class Variant:
    """A task's file, written in another way."""

    task: Task
    name: str
    source: str
    diagnosis: str | None = None  # the only one that would be right
    says: str = ""  # words that the failure must contain

    def __str__(self) -> str:
        return f"{self.task.name}: {self.name}"


def entries(task: Task, kind: str) -> dict[str, Any]:
    file = FOLDER / f"{task.name}.toml"
    return tomllib.loads(file.read_text(encoding="utf-8")).get(kind, {}) if file.is_file() else {}


@functools.cache
def variants(task: Task, kind: str) -> list[Variant]:
    found = []
    for name, entry in entries(task, kind).items():
        try:
            source = patched(skeleton.solution(task.file), entry)
        except (ValueError, SyntaxError) as error:
            raise UsageError(f"{FOLDER / task.name}.toml, {kind}.{name}: {error}") from error
        diagnosis = entry.get("diagnosis", name)
        found.append(Variant(task, name, source, diagnosis, entry.get("says", "")))
    return found


def solutions(source: str) -> dict[str, range]:
    """Return the lines, from 0, that the student writes in each function, with the marker."""
    lines, found = source.split("\n"), {}

    def visit(node: ast.AST, prefix: str) -> None:
        for child in ast.iter_child_nodes(node):
            named = isinstance(child, ast.FunctionDef | ast.ClassDef)
            if isinstance(child, ast.FunctionDef):
                marker = " " * (child.col_offset + 4) + skeleton.MARKER
                inside = range(child.lineno, child.end_lineno or 0)
                if starts := [n for n in inside if lines[n] == marker]:
                    found[prefix + child.name] = range(starts[0], inside.stop)
                    continue
            visit(child, f"{prefix}{getattr(child, 'name', '')}." if named else prefix)

    if skeleton.MARKER in lines:
        return {PAGE: range(lines.index(skeleton.MARKER), len(lines))}
    visit(ast.parse(source), "")
    return found


def patched(original: str, entry: dict[str, Any]) -> str:
    """Apply `replace`, pairs of old and new text; `write`, whole solutions; and `add`, helpers."""
    if unknown := entry.keys() - {"replace", "write", "add", "diagnosis", "says"}:
        raise ValueError(f"there is no such key as {unknown.pop()}")
    source = original
    for old, new in entry.get("replace", []):
        lines = source.split("\n")
        spans = solutions(source).values()
        texts = ["\n".join(lines[span.start : span.stop]) + "\n" for span in spans]
        if (count := sum(text.count(old) for text in texts)) != 1:
            raise ValueError(f"the solution has {old!r} {count} times, and must have it once")
        (span, text), *_ = ((span, text) for span, text in zip(spans, texts) if old in text)
        lines[span.start : span.stop] = [text.replace(old, new).removesuffix("\n")]
        source = "\n".join(lines)
    for function, body in entry.get("write", {}).items():
        lines = source.split("\n")
        if not (place := solutions(source).get(function)):
            raise ValueError(f"the task has no stub called {function}")
        indent = lines[place.start].removesuffix(skeleton.MARKER)
        lines[place.start + 1 : place.stop] = [textwrap.indent(body.strip("\n"), indent)]
        source = "\n".join(lines)
    source += f"\n\n{entry['add']}\n" if "add" in entry else ""
    if ast.dump(ast.parse(source)) == ast.dump(ast.parse(original)):
        raise ValueError("it changes nothing")
    return source
