"""What `jit` takes on trust about code that it does not watch. All else is distrusted."""

import re
import sys
from types import MethodDescriptorType, WrapperDescriptorType

import numpy as np

# The framework declares its own state: see `replay.py` in module 2. So do its stand-in GPUs.
FRAMEWORK = re.compile(
    r"(module0_operators|module1_autodiff|module2_tensors|module3_fast|module4_nn)\b|bowdrill$"
    r"|bowdrill\.(front|nn|optim|utils|amp|autograd|backends|cuda|accelerator)\b"
    r"|bowdrill\.(distributed|distributions|linalg)\b"
    r"|bowdrill\.(hostgpu|kernelcheck)\b"
    r"|bowdrill\.(testing\.interpreter|profiling\.\w+)$"
)
LIBRARIES = {"numpy", "numba", "llvmlite", *sys.stdlib_module_names}

# A function is *pure* if what it does hangs only on its arguments, and it changes nothing else.
PURE_LIBRARIES = {
    *("builtins", "math", "cmath", "operator", "itertools", "functools", "contextlib", "bisect"),
    *("collections", "collections_abc", "abc", "typing", "enum", "dataclasses", "reprlib"),
    *("heapq", "numbers"),
}
PURE_IN_NUMPY = {"array", "asarray", "arange", "zeros", "ones", "full", "eye", "ndarray", "finfo"}
PURE_CLASSES = {"types.SimpleNamespace", "argparse.Namespace", "argparse._AttributeHolder"}
EXCEPTIONS = {
    *("print", "input", "open", "breakpoint", "exec", "eval", "__import__", "globals", "id"),
    *("hash", "chdir", "save", "savez", "savez_compressed", "savetxt", "empty_like"),
}
# These are pure, but can use an attribute that the code does not name.
REFLECTIVE = {
    *("getattr", "hasattr", "setattr", "delattr", "vars", "dir", "attrgetter", "methodcaller"),
    *("replace", "asdict", "astuple"),
}
REFLECTIVE_ATTRIBUTES = {"__dict__", "__getattribute__", "__setattr__", "format", "format_map"}
# Attributes that lead out of what an object holds: to files, or to the interpreter's own state.
ESCAPES = {"tofile", "dump", "ctypes", "__globals__", "__closure__", "__subclasses__", "tb_frame"}

HEAP_TYPE, IMMUTABLE_TYPE = 1 << 9, 1 << 8  # Of a class's `__flags__`.


def is_framework(module: str | None) -> bool:
    return bool(FRAMEWORK.match(module or ""))


def is_library(module: str | None) -> bool:
    module = module or ""
    return module.partition(".")[0] in LIBRARIES or module.startswith("namedtuple_")


def is_watched(module: str | None) -> bool:
    """Return whether a module is the user's. That includes any library not named here."""
    return not is_framework(module) and not is_library(module)


def is_pure_library(module: str | None) -> bool:
    package = (module or "").partition(".")[0].lstrip("_")  # `_operator` is the C of `operator`.
    return package in PURE_LIBRARIES or package.startswith("namedtuple_")


def is_pure(thing: object, module: str | None) -> bool:
    """Return whether a library's function or class is known to be pure."""
    name = getattr(thing, "__name__", "")
    if name in EXCEPTIONS:
        return False
    if isinstance(thing, type) and issubclass(thing, np.generic | np.dtype):
        return True
    if (module or "").partition(".")[0] == "numpy":
        return name in PURE_IN_NUMPY or isinstance(thing, type(np.sum))  # That is, on arrays.
    return is_pure_library(module) or f"{module}.{name}" in PURE_CLASSES


def is_written_in_python(cls: type) -> bool:
    """Return whether a class adds no state but attributes. One written in C may hide any."""
    in_c = MethodDescriptorType | WrapperDescriptorType
    has_c = any(isinstance(one, in_c) and one.__objclass__ is cls for one in vars(cls).values())
    return bool(cls.__flags__ & HEAP_TYPE) and not cls.__flags__ & IMMUTABLE_TYPE and not has_c
