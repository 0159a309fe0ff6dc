"""Chooses whose five module packages get imported: a student's, or the reference.

Both trees use the same absolute imports, so a process has exactly one, and `activate` sets it.
"""

import argparse
import functools
import importlib
import os
import sys
from dataclasses import dataclass
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType

from bowdrill import paths
from bowdrill.console import command
from bowdrill.course import manifest, migration
from bowdrill.course.borrowing import Lender, borrowed, describe, unhonoured
from bowdrill.course.manifest import PACKAGES
from bowdrill.errors import UsageError


@dataclass(frozen=True)
class Tree:
    """A folder that holds the module packages."""

    root: Path

    @property
    def is_reference(self) -> bool:
        return self.root == paths.REFERENCE

    def __str__(self) -> str:
        if self.is_reference:
            return "the reference"
        text = f"the workspace {self.root}"
        if loans := borrowed(self.root):
            text += f" (borrowed: {describe(loans)})"
        if lapsed := unhonoured(self.root):
            text += f" (no solution here to borrow, so your own files run: {describe(lapsed)})"
        return text


_active: Tree | None = None


def holds_modules(folder: Path) -> bool:
    return any((folder / package).is_dir() for package in PACKAGES)


def reference() -> Tree:
    if not holds_modules(paths.REFERENCE):
        raise UsageError("This copy of Bowdrill has no reference solution; it runs your own code.")
    return Tree(paths.REFERENCE)


def up_to_date(tree: Tree) -> Tree:
    """Refuse a workspace whose work lies where nothing would look for it."""
    if migration.is_due(tree.root):
        raise UsageError(
            f"Module 3's folder is now {migration.NEW}, but {tree.root} has {migration.OLD}.\n"
            f"To move your work there, with backups: {command('update')}"
        )
    return tree


def workspace(folder: str | Path) -> Tree:
    return up_to_date(at(folder))


def choose(*, fallback: bool = True) -> Tree:
    return up_to_date(find(fallback=fallback))


def at(folder: str | Path) -> Tree:
    root = Path(folder).expanduser().resolve()
    if not holds_modules(root):
        raise UsageError(
            f"{root} is not a workspace: it has no {PACKAGES[0]} folder.\n"
            f"To make one: {command('new', 'my-course')}"
        )
    return Tree(root)


def find(*, fallback: bool = True) -> Tree:
    """Return the tree that BOWDRILL_TREE names, or else the workspace around the current folder.

    With neither, use the reference and say so; or refuse, if `fallback` is false.
    """
    if named := os.environ.get("BOWDRILL_TREE"):
        return reference() if named == "reference" else at(named)
    here = Path.cwd().resolve()
    for folder in (here, *here.parents):
        if holds_modules(folder):
            return Tree(folder)
    if not fallback:
        raise UsageError(
            f"There is no workspace around {here}. Go to yours, or name it with --workspace.\n"
            f"To make one: {command('new', 'my-course')}"
        )
    tree = reference()
    print("bowdrill: no workspace here, so this runs on the reference.", file=sys.stderr)
    return tree


def add_tree_arguments(parser: argparse.ArgumentParser) -> None:
    """Give a command --workspace and --reference."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--workspace", metavar="DIR", help="use the code in this workspace")
    group.add_argument("--reference", action="store_true", help="use the reference solution")


def from_arguments(arguments: argparse.Namespace, *, fallback: bool = True) -> Tree:
    """Return the tree that the options of `add_tree_arguments` ask for."""
    if arguments.reference:
        return reference()
    return workspace(arguments.workspace) if arguments.workspace else choose(fallback=fallback)


def activate(tree: Tree | None = None) -> Tree:
    """Make `tree` the one that this process and its children import, and return it.

    With no argument, keep the tree that is already in use, or else `choose` one.
    """
    global _active
    if _active and tree in (None, _active):
        return _active
    loaded = loaded_trees()
    tree = tree or (loaded[0] if loaded and not os.environ.get("BOWDRILL_TREE") else choose())
    for other in loaded:
        if other != tree:
            raise UsageError(
                f"Cannot use {tree}: this process has already imported {other}. "
                "Import bowdrill's names before the module packages, or unset BOWDRILL_TREE."
            )
    if not tree.is_reference:
        _never_cache_bytecode(tree)
        sys.meta_path.insert(0, Lender(tree.root))
        sys.meta_path.insert(0, _Unreleased())
    sys.path.insert(0, str(tree.root))
    # Import the empty packages at once, because pytest and others reorder sys.path later.
    for package in PACKAGES:
        if (tree.root / package).is_dir():
            importlib.import_module(package)
    os.environ["BOWDRILL_TREE"] = "reference" if tree.is_reference else str(tree.root)
    _active = tree
    return tree


def loaded_trees() -> list[Tree]:
    """Return the tree of each module package that this process has imported."""
    packages = [sys.modules[name] for name in PACKAGES if name in sys.modules]
    return [Tree(Path(next(iter(package.__path__))).resolve().parent) for package in packages]


class _Unreleased:
    """An import hook that says why a release lacks a later module."""

    def find_spec(self, module: str, *_: object) -> None:
        if module in PACKAGES and not manifest.is_released(PACKAGES.index(module)):
            raise manifest.not_released(PACKAGES.index(module))


class _FreshLoader(SourceFileLoader):
    """Always reads the source. Bytecode misses a quick edit that keeps a file's length."""

    def get_code(self, fullname: str) -> CodeType:
        return compiled(self.get_data(self.path), self.path)


@functools.cache
def compiled(source: bytes, path: str) -> CodeType:
    """Compile a file. A process that calls this before it forks spares its children the work."""
    return compile(source, path, "exec", dont_inherit=True)


def _never_cache_bytecode(tree: Tree) -> None:
    def in_tree(folder: str) -> bool:
        in_package = any(Path(folder).is_relative_to(tree.root / name) for name in PACKAGES)
        return in_package or Path(folder) == tree.root

    def find(folder: str) -> FileFinder:
        if not in_tree(folder):
            raise ImportError
        return FileFinder(folder, (_FreshLoader, [".py"]))

    sys.path_hooks.insert(0, find)
    for folder in list(filter(in_tree, sys.path_importer_cache)):
        del sys.path_importer_cache[folder]
