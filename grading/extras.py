"""Imports the packages of the `grading` extra, which only some inputs need."""

import importlib
import sys
from typing import Any

from bowdrill import console
from bowdrill.errors import UsageError

PACKAGES = ("dateparser", "dulwich", "openpyxl")


def load(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        install = console.quote(sys.executable, "-m", "pip", "install", *PACKAGES)
        raise UsageError(f"{purpose} needs the grading extra. Install it: {install}") from error
