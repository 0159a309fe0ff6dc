"""From a GPU kernel's source to a function that runs all of its threads on the CPU."""

import ctypes
import importlib.util
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from bowdrill import console

HEADERS = {file.name: file.read_text() for file in sorted(Path(__file__).parent.glob("*.h"))}
OPTIONS = (
    *("-shared", "-fPIC", "-O1", "-ffp-contract=off", "-fno-strict-aliasing"),
    "-Werror=implicit-function-declaration",
)
NO_BARRIERS = "a kernel with barriers runs on a CPU only under Linux or macOS"
TRIAL = 'extern "C" __global__ void kernel(double *p) { p[0] = exp(p[0]); }'


def _error(message: str) -> Exception:
    """Module 3 is imported late: that runs a student's code, which `lack` must not."""
    from module3_fast.given.drivers.memory import GpuError

    return GpuError(message)


def find() -> list[str]:
    """Return how to run a C compiler, if any. Whoever installed Zig's found the others wanting."""
    if importlib.util.find_spec("ziglang"):
        return [sys.executable, "-m", "ziglang", "cc"]
    return list(filter(None, map(shutil.which, ("cc", "gcc", "clang"))))[:1]


def advice() -> str:
    install = console.quote(sys.executable, "-m", "pip", "install", "ziglang")
    return f"Install gcc or clang, or Zig's (400 MB, any system) with: {install}"


def command() -> list[str]:
    if not (words := find()):
        raise _error(lack())
    return words


def trouble() -> str:
    """Return why this machine cannot build and load C that is known to be right, or "" if it can.

    A `cc` may be there and not work: on macOS it only offers to install the real one.
    """
    return _trouble_with(*find()) if find() else "this machine has no C compiler"


@cache
def _trouble_with(*words: str) -> str:
    try:
        HostKernel(_build(words, TRIAL))
    except subprocess.CalledProcessError as error:
        reason = error.stderr.strip().partition("\n")[0] or f"status {error.returncode}"
    except OSError as error:
        reason = str(error)
    else:
        return ""
    return f"this machine's C compiler, {console.quote(*words)}, does not work ({reason[:120]})"


def lack() -> str:
    """Return what to tell someone whose machine cannot run generated C, or "" if it can."""
    found = trouble()
    return found and f"The code cannot be run, through no fault of it: {found}. {advice()}"


def lack_of_barriers() -> str:
    """Like `lack`, for a kernel whose threads wait for each other."""
    return NO_BARRIERS if sys.platform == "win32" else lack()


def _whole(source: str, is_watched: bool) -> str:
    """Return the source as plain C, between the header and the code that calls it."""
    parameters = re.findall(r"\bkernel\(([^)]*)\)", source)[0].split(",")
    words = ", ".join("(void *)" * ("*" in x) + f"words[{n}]" for n, x in enumerate(parameters))
    has_barriers = "__syncthreads" in source
    if has_barriers and sys.platform == "win32":
        raise _error(NO_BARRIERS)
    lines = ["#define BARRIERS" * has_barriers, HEADERS["device.h"]]
    lines += [HEADERS["tensor_cores.h"]] * ("mma_m16" in source)
    lines += [HEADERS["watching.h"]] * is_watched
    lines += ['#line 1 "kernel.c"']
    lines += [source.replace('extern "C"', ""), f"void run_thread(void) {{ kernel({words}); }}\n"]
    return "\n".join(lines)


def _build(compiler: Sequence[str], source: str, is_watched: bool = False) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "whole.c").write_text(_whole(source, is_watched), encoding="utf-8")
        words = [*compiler, *OPTIONS, "whole.c", "-o", "kernel.so", "-lm"]
        subprocess.run(words, cwd=folder, capture_output=True, errors="replace", check=True)
        return Path(folder, "kernel.so").read_bytes()


def compile_for_host(source: str) -> bytes:
    """Return a shared library. If the source is wrong, the error shows it with numbered lines."""
    try:
        return _build(command(), source)
    except subprocess.CalledProcessError as error:
        listing = "\n".join(f"{n:3} {line}" for n, line in enumerate(source.splitlines(), 1))
        raise _error(lack() or f"the C does not compile:\n{error.stderr}\n{listing}") from None


def compile_watched(source: str, rewritten: str) -> bytes:
    """Return a library that logs its accesses. An error is shown as the plain source has it."""
    try:
        return _build(command(), rewritten, is_watched=True)
    except subprocess.CalledProcessError as error:
        compile_for_host(source)
        raise _error(
            f"the C compiles, but its accesses cannot be watched:\n{error.stderr}"
        ) from None


@cache
def _libraries() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # Windows locks what is loaded.


class HostKernel:
    """A library from `compile_for_host`, loaded."""

    def __init__(self, image: bytes) -> None:
        path = Path(tempfile.mkdtemp(dir=_libraries().name), "kernel.so")
        path.write_bytes(image)
        self.library = ctypes.CDLL(str(path))
        self.library.launch.restype = ctypes.c_int64

    def __call__(
        self, grid: Sequence[int], threads: int, words: Sequence[int], step: int = 1
    ) -> int:
        """Run every `step`th block in turn, and return how many atomic additions they made."""
        packed = (ctypes.c_int64 * len(words))(*words)
        atomics = self.library.launch(*grid[:2], threads, step, packed)
        if atomics < 0:
            raise _error("some of a block's threads went on while others waited at a barrier")
        return int(atomics)
