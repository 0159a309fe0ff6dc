"""Runs on the reference's file for a borrowed task. Nothing is copied, and no file is changed."""

import importlib.util
from importlib.machinery import ModuleSpec
from pathlib import Path

from bowdrill import paths
from bowdrill.studying import notes

NOTES = "borrowed"


def borrowed(root: Path) -> list[str]:
    """Return the names of a workspace's borrowed tasks. With no reference there are none."""
    return list(notes.read(root, NOTES)) if paths.REFERENCE.is_dir() else []


class Lender:
    """An import hook that finds a borrowed task's module in the reference."""

    def __init__(self, root: Path, packages: tuple[str, ...]) -> None:
        self.root, self.packages = root, packages

    def find_spec(self, module: str, *_: object) -> ModuleSpec | None:
        package, _dot, name = module.partition(".")
        if package not in self.packages or name.replace("_", "-") not in borrowed(self.root):
            return None
        file = paths.REFERENCE / package / f"{name}.py"
        return importlib.util.spec_from_file_location(module, file) if file.is_file() else None
