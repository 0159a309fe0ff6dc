"""The tools are tested on a toy course, which is quick and does not change as the real one does."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bowdrill import paths
from bowdrill.course import skeleton, stripping
from bowdrill.course.manifest import PACKAGES
from bowdrill.course.stubs import RECOGNISER

# name: module, prerequisites, points, imports, solution, factor
TOY_TASKS = {
    "double": (0, [], 1, "", "x + x", 2),
    "quadruple": (
        0,
        ["double"],
        2,
        "from module0_operators.double import double",
        "double(double(x))",
        4,
    ),
    "negate": (0, [], 4, "", "-x", -1),
    "bonus": (0, [], 8, "", "3 * x", 3),
    "octuple": (
        1,
        ["quadruple"],
        16,
        "from module1_autodiff.given import hub",
        "2 * hub.quadruple(x)",
        8,
    ),
}

SOLUTION = '''\
{imports}
def {name}(x):
    """Return {factor} times x."""
    # SOLUTION
    return {code}
'''

SUITE = """\
from hypothesis import given, strategies as st
from bowdrill.testing import expect
from {package}.{name} import {name}

@given(st.integers(0, 1000))
def test_it_multiplies(x):
    expect({name}(x), {factor} * x, "it must multiply by {factor}")
"""

# Like Tensor, this given file imports tasks that its users may not need.
HUB = """\
from module0_operators.negate import negate
from module0_operators.quadruple import quadruple
"""


class Toy:
    """A checkout of Bowdrill that holds the toy course."""

    def __init__(self, folder: Path):
        self.folder, self.project, self.cache = folder, folder / "project", folder / "cache"
        only_code = shutil.ignore_patterns("*.gz", "*.npz")
        for name in ("bowdrill", "grading"):
            shutil.copytree(paths.PROJECT / name, self.project / name, ignore=only_code)
        for name in ("drill.py", "pytest.ini", "pyproject.toml", "LICENSE"):
            shutil.copy(paths.PROJECT / name, self.project)
        for package in PACKAGES:
            skeleton.write(self.project, f"solutions/{package}/__init__.py", "")
        skeleton.write(self.project, "solutions/module1_autodiff/given/__init__.py", "")
        skeleton.write(self.project, "solutions/module1_autodiff/given/hub.py", HUB)
        recogniser = skeleton.solution(RECOGNISER)
        skeleton.write(self.project, f"solutions/{RECOGNISER}", recogniser)
        manifest = "version = 1\n"
        for name, (module, needs, points, imports, code, factor) in TOY_TASKS.items():
            package = PACKAGES[module]
            solution = SOLUTION.format(name=name, imports=imports, code=code, factor=factor)
            suite = SUITE.format(name=name, package=package, factor=factor)
            skeleton.write(self.project, f"solutions/{package}/{name}.py", solution)
            skeleton.write(self.project, f"tests/module{module}/test_{name}.py", suite)
            manifest += (
                f'[[task]]\nname = "{name}"\ntitle = "Times {factor}"\nmodule = {module}\n'
                f'track = "core"\nneeds = {needs}\npoints = {points}\nhours = 1\n'
                f"optional = {str(name == 'bonus').lower()}\n"
            )
        skeleton.write(self.project, "bowdrill/course.toml", manifest)

    def environment(self, **extra):
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("BOWDRILL", "PYTEST"))
        }
        inherited.pop("PYTHONDONTWRITEBYTECODE", None)
        return (
            inherited | {"PYTHONPATH": str(self.project), "BOWDRILL_CACHE": str(self.cache)} | extra
        )

    def python(self, *words, cwd=None, **variables):
        return subprocess.run(
            [sys.executable, *map(str, words)],
            cwd=cwd or self.folder,
            env=self.environment(**variables),
            capture_output=True,
            text=True,
            timeout=300,
        )

    def run(self, *words, **options):
        return self.python("-P", "-m", "bowdrill", *words, **options)

    def workspace(self, name="work", solved=(), **bodies):
        """Make a tree of skeletons, with some tasks solved and others given a body of their own."""
        root = self.folder / name
        for file in skeleton.sources(self.project / "solutions"):
            source = (self.project / "solutions" / file).read_text(encoding="utf-8")
            keep = solved == "all" or Path(file).stem in solved
            skeleton.write(root, file, source if keep else stripping.strip_solutions(source))
        for task, body in bodies.items():
            self.edit(root, task, body)
        return root

    def edit(self, root, task, body):
        """Replace a task's file by a function whose body starts on line 2."""
        source = f"def {task}(x):\n" + "".join(f"    {line}\n" for line in body.split("\n"))
        skeleton.write(root, f"{PACKAGES[TOY_TASKS[task][0]]}/{task}.py", source)


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path)
