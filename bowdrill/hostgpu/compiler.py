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
from module3_kernels.given.gpu_memory import GpuError

HEADER = Path(__file__).with_name("device.h").read_text()
OPTIONS = "-shared", "-fPIC", "-O1", "-ffp-contract=off", "-Werror=implicit-function-declaration"


def command() -> list[str]:
    """Return how to run a C compiler. Whoever installed Zig's did so because `cc` would not do."""
    if importlib.util.find_spec("ziglang"):
        return [sys.executable, "-m", "ziglang", "cc"]
    if path := shutil.which("cc"):
        return [path]
    install = console.quote(sys.executable, "-m", "pip", "install", "ziglang")
    raise GpuError(
        "running generated C needs a C compiler, and there is no `cc`. Install gcc or clang, or "
        f'the extra "cc", which works on any system and takes 400 MB. Run: {install}'
    )


def _whole(source: str) -> str:
    """Return the source as plain C, between the header and the code that calls it."""
    parameters = re.findall(r"\bkernel\(([^)]*)\)", source)[0].split(",")
    words = ", ".join("(void *)" * ("*" in x) + f"words[{n}]" for n, x in enumerate(parameters))
    has_barriers = "__syncthreads" in source
    if has_barriers and sys.platform == "win32":
        raise GpuError("a kernel with barriers runs on a CPU only under Linux or macOS")
    lines = ["#define BARRIERS" * has_barriers, HEADER, '#line 1 "kernel.c"']
    lines += [source.replace('extern "C"', ""), f"void run_thread(void) {{ kernel({words}); }}\n"]
    return "\n".join(lines)


def compile_for_host(source: str) -> bytes:
    """Return a shared library. If the source is wrong, the error shows it with numbered lines."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "whole.c").write_text(_whole(source))
        words = [*command(), *OPTIONS, "whole.c", "-o", "kernel.so", "-lm"]
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            listing = "\n".join(f"{n:3} {line}" for n, line in enumerate(source.splitlines(), 1))
            raise GpuError(f"the C does not compile:\n{done.stderr}\n{listing}")
        return Path(folder, "kernel.so").read_bytes()


@cache
def _libraries() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)  # Windows locks what is loaded.


class HostKernel:
    """A library from `compile_for_host`, loaded."""

    def __init__(self, image: bytes) -> None:
        path = Path(tempfile.mkdtemp(dir=_libraries().name), "kernel.so")
        path.write_bytes(image)
        self._launch = ctypes.CDLL(str(path)).launch
        self._launch.restype = ctypes.c_int64

    def __call__(self, grid: Sequence[int], threads: int, words: Sequence[int]) -> int:
        """Run every block in turn, and return how many atomic additions they made."""
        atomics = self._launch(*grid[:2], threads, (ctypes.c_int64 * len(words))(*words))
        if atomics < 0:
            raise GpuError("some of a block's threads returned while others waited at a barrier")
        return int(atomics)
