"""Bowdrill: `import bowdrill as torch`.

Nothing of the framework loads until one of its names is used, so that the command line starts
quickly and survives a syntax error in a student's file.
"""

import importlib
import importlib.util
from typing import Any

from bowdrill.front import PARTS

__version__ = "0.1.0"

_SUBMODULES = *PARTS, "vision", "datasets", "pictures"  # Those that need no import of their own.


def __getattr__(name: str) -> Any:
    # `from bowdrill import errors` asks here first, and looks for a submodule only if this fails.
    is_submodule = not name.startswith("_") and importlib.util.find_spec(f"bowdrill.{name}")
    if name.startswith("_") or (is_submodule and name not in _SUBMODULES):
        raise AttributeError(f"module 'bowdrill' has no attribute {name!r}")
    if is_submodule:
        return importlib.import_module(f"bowdrill.{name}")
    importlib.import_module("bowdrill.course.tree").activate()
    value = globals()[name] = importlib.import_module("bowdrill.front.torch").look_up(name)
    return value
