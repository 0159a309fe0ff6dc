"""The locked versions of the libraries, which students, their CI and the grader all install.

To lock the newest versions instead, install `uv` and run `python -m bowdrill.lock`.
"""

import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata

from packaging.requirements import Requirement

from bowdrill import paths
from bowdrill.console import quote

FILE = paths.PACKAGE / "constraints.txt"
HEADER = "# One version of each library, for every system. `python -m bowdrill.lock` writes this.\n"
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
SYSTEMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-pc-windows-msvc",
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
)
UNSUPPORTED = {("3.14", "x86_64-apple-darwin")}  # drill.py says why
# Without these, uv would hold every system back to the last versions that suit an Intel Mac.
NOT_HELD_BACK = "".join(
    f"{library}; sys_platform != 'darwin' or platform_machine != 'x86_64'\n"
    for library in ("numba>=0.63", "numpy>=2.4")
)


def pins() -> list[Requirement]:
    """Return the lines of the lock that apply to this Python and this system."""
    lines = FILE.read_text(encoding="utf-8").splitlines()
    every = [Requirement(line) for line in lines if line and not line.startswith("#")]
    return [pin for pin in every if not pin.marker or pin.marker.evaluate()]


def differences() -> list[str]:
    """Describe each library that is installed at another version than the locked one."""
    found = []
    for pin in pins():
        try:
            installed = metadata.version(pin.name)
        except metadata.PackageNotFoundError:
            continue  # so nothing here uses it
        if installed not in pin.specifier:
            found.append(f"{pin.name} {installed} (locked: {str(pin.specifier).lstrip('=')})")
    return found


def warning() -> str | None:
    """Return what to tell someone who is about to mark with other versions than the students'."""
    if not (found := differences()):
        return None
    return (
        f"These are not the versions that students run, so marks may differ: {', '.join(found)}.\n"
        f"To install theirs: {quote(sys.executable, '-m', 'pip', 'install', '-r', FILE)}"
    )


def _resolve(constraints: str, python: str, *options: str) -> str:
    uv = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--only-binary=:all:"]
    uv += ["--quiet", "--no-header", "--no-annotate", "--constraint=-", "--python-version", python]
    return subprocess.check_output([*uv, *options], input=constraints, cwd=paths.PROJECT, text=True)


def relock() -> None:
    """Write a new lock, unless it would lack a wheel for some supported Python and system."""
    lock = _resolve(NOT_HELD_BACK, PYTHONS[0], "--universal")
    supported = sorted(set(itertools.product(PYTHONS, SYSTEMS)) - UNSUPPORTED)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda on: _resolve(lock, on[0], "--python-platform", on[1]), supported))
    FILE.write_text(HEADER + lock, encoding="utf-8", newline="\n")
    print(f"Wrote {FILE}. It has every wheel for {len(supported)} pairs of Python and system.")


if __name__ == "__main__":
    relock()
