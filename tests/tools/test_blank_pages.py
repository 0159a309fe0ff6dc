"""A blank page starts empty, and must be filled with its student's own design."""

import pytest

from audit import patches
from bowdrill.course import manifest, skeleton, stripping
from bowdrill.course.stubs import is_blank
from bowdrill.course.tree import Tree
from bowdrill.testing.rules import broken_rule

PAGES = [task for task in manifest.load().values() if task.track == "blank"]
TASK = manifest.load()["own-autograd"]


@pytest.mark.parametrize("task", PAGES, ids=lambda task: task.name)
def test_it_is_empty_and_has_a_second_design(task):
    assert is_blank(skeleton.pristine(task.file))
    (other,) = patches.variants(task, "alternative")
    assert stripping.strip_solutions(other.source) == skeleton.pristine(task.file)


@pytest.mark.parametrize(
    ("added", "is_untouched"), [("", True), ("# a plan\n", True), ("x = 1\n", False), ("(", False)]
)
def test_any_code_counts_as_a_start(added, is_untouched, tmp_path):
    skeleton.write(tmp_path, TASK.file, skeleton.pristine(TASK.file) + added)
    assert skeleton.is_untouched(TASK, Tree(tmp_path)) == is_untouched


@pytest.mark.parametrize(
    ("line", "is_allowed"),
    [
        ("import math", True),
        ("from module1_autodiff import mine", True),
        ("from .mine import x", True),
        ("from module1_autodiff.given.graph import Node", False),
        ("from module1_autodiff import given", False),
        ("from .given import graph", False),
        ("from . import backprop", False),
        ("import module0_operators.arithmetic", False),
        ("from module1_autodiff import borrows", False),
        ("import numpy", False),
    ],
)
def test_what_it_may_import(line, is_allowed, tmp_path):
    skeleton.write(tmp_path, "module1_autodiff/mine.py", "x = 1")
    skeleton.write(tmp_path, "module1_autodiff/borrows.py", "from .scalar import Scalar")
    skeleton.write(tmp_path, TASK.file, line)
    assert (broken_rule(TASK, tmp_path) is None) == is_allowed
