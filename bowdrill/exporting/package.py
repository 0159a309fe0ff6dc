"""The files of an exported framework: the five modules and the front, under one new name."""

import ast
import contextlib
import keyword
import re
import sys
import tomllib
from pathlib import Path
from typing import Any

import jinja2
from packaging.requirements import Requirement

from bowdrill import paths
from bowdrill.course import borrowing, lessons, manifest, skeleton, workspace
from bowdrill.course.manifest import PACKAGES
from bowdrill.course.workspace import Files
from bowdrill.datasets import mnist
from bowdrill.errors import UsageError
from bowdrill.front import PARTS

LIBRARIES = "matplotlib", "numba", "numpy", "platformdirs", "regex", "rich", "safetensors"
EXTRAS = "cuda", "cuda12"
TAKEN = {*LIBRARIES, *PACKAGES, "bowdrill", "torch", "llvmlite", "cuda", "pip", "examples"}
FRONT = (
    *(f"{part}{ending}" for part in PARTS for ending in (".py", ".pyi", "/**/*.py", "/**/*.pyi")),
    *(f"front/{name}.py" for name in ("torch", "exports", "limits", "refusals", "settings")),
    *(f"front/{name}.py" for name in ("explaining", "rehearsal", "undoing")),
    *(f"pictures/{name}.py" for name in ("canvas", "cells", "diagrams")),  # `explain` draws
    "__init__.pyi",
    "py.typed",
)
# Checkpoints keep the key that names their format, so that both frameworks open them.
KEEPS_OUR_NAME = "module4_nn/given/checkpoints.py"
MODULE = re.compile(rf"(?<![\w./])(?:{'|'.join(PACKAGES)})\b(?!/)".encode())
OUR_NAME = re.compile(rb"(?<![\w./])bowdrill\b(?![/ ]doctor|/)")


def render(template: str, **values: Any) -> bytes:
    folder = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(
        loader=folder,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(f"{template}.jinja").render(values).encode()


def modules(root: Path) -> Files:
    """Return the framework as it runs in a workspace: with whatever stands in for a task."""
    names = [name for name in skeleton.sources(root) if "/." not in name]
    files = workspace.read(root, names)
    for task in manifest.load().values():
        if lent := borrowing.stand_in(root, task):
            files[task.file] = lent.read_bytes()
    return files


def files(framework: Files, name: str) -> Files:
    """Return a project that pip installs. Its README stands until the results are measured."""
    front = [file for pattern in FRONT for file in paths.PACKAGE.glob(pattern)]
    code = framework | {f.relative_to(paths.PACKAGE).as_posix(): f.read_bytes() for f in front}
    require_usable(name, code)
    package = {file: _renamed(file, source, name) for file, source in code.items()}
    present = [n for n, folder in enumerate(PACKAGES) if f"{folder}/__init__.py" in framework]
    package |= {
        "__init__.py": render("__init__.py", name=name),
        "front/__init__.py": render("front.py", parts=PARTS),
        "front/modules.py": render("modules.py", present=present),
        "pictures/__init__.py": b'"""What `explain` draws with."""\n',
    }
    return {
        **workspace.under(f"src/{name}/", package),
        **workspace.under("examples/mnist/", workspace.read_all(mnist.SAMPLE)),
        "examples/digits.py": render("digits.py", name=name),
        "pyproject.toml": render("pyproject.toml", name=name, **_requirements()),
        "README.md": render("interrupted.md", name=name),
        "docs/pytorch.md": lessons.unlinked("pytorch").encode(),  # which its errors cite
        "LICENSE-Bowdrill": (paths.PROJECT / "LICENSE").read_bytes(),
        ".gitignore": b"__pycache__/\n.venv/\ndist/\n",
    }


def require_usable(name: str, code: Files) -> None:
    if not re.fullmatch(r"[a-z]([a-z0-9_]*[a-z0-9])?", name):
        raise UsageError(
            f"{name!r} cannot follow `import`. Use small letters, digits and _, as in ada_grad."
        )
    if keyword.iskeyword(name) or name in sys.stdlib_module_names or name in TAKEN:
        raise UsageError(f"{name} already means something to Python. Choose another name.")
    for file, source in code.items():
        # There the package's name becomes a variable, and another of that name would hide it.
        binds_the_name = re.search(rb"^\s*import (module\d_|bowdrill)", source, re.MULTILINE)
        if binds_the_name and name in _variables(source):
            raise UsageError(f"{name} already means something in {file}. Choose another name.")


def _variables(source: bytes) -> set[str]:
    found = set()
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            found |= {getattr(node, field, None) for field in ("id", "arg", "name", "asname")}
    return {name for name in found if isinstance(name, str)}


def _renamed(file: str, source: bytes, name: str) -> bytes:
    if file != KEEPS_OUR_NAME:
        source = OUR_NAME.sub(name.encode(), source)
    source = source.replace(b"BOWDRILL_", f"{name.upper()}_".encode())
    return MODULE.sub(lambda found: name.encode() + b"." + found[0], source)


def _requirements() -> dict[str, Any]:
    """Return the versions that Bowdrill itself asks for, of what the framework imports."""
    project = tomllib.loads((paths.PROJECT / "pyproject.toml").read_text("utf-8"))["project"]
    return {
        "python": project["requires-python"],
        "libraries": [x for x in project["dependencies"] if Requirement(x).name in LIBRARIES],
        "extras": {extra: project["optional-dependencies"][extra] for extra in EXTRAS},
    }
