"""What a confined process may read, write and use."""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    *("/dev/urandom", "/proc/cpuinfo", "/sys/devices/system/cpu"),
)
COMPILER = ("/bin", "/usr/bin", "/usr/include", "/usr/libexec", "/usr/local/bin")
PREFIXES = sys.base_prefix, sys.prefix
LIBRARY_FOLDERS = ("site-packages", "dist-packages")


@dataclass(frozen=True)
class Policy:
    defences: tuple[str, ...]  # each is applied, or the process does not start
    readable: tuple[str, ...]
    listable: tuple[str, ...]  # folders in which it may see names, but not contents
    writable: tuple[str, ...]
    user: int
    memory_mb: int
    file_mb: int
    programs: bool = False  # whether it may start others, such as a C compiler


def libraries() -> list[Path]:
    """Return the folders that this Python imports libraries from, but no project's checkout."""
    folders = [Path(entry).resolve() for entry in sys.path if entry and os.path.isdir(entry)]
    standard = Path(os.__file__).resolve().parent
    return [x for x in folders if x.name in LIBRARY_FOLDERS or x.is_relative_to(standard)]


def needed(programs: bool) -> list[Path]:
    """Return what Python, and perhaps a C compiler, must read to run."""
    paths = [*map(Path, SYSTEM), *libraries(), *(Path(x, "lib") for x in PREFIXES)]
    if programs:
        paths += [*map(Path, COMPILER), Path(sys.executable), Path(sys.prefix, "pyvenv.cfg")]
    return sorted({path.resolve() for path in paths if os.path.exists(path)})


def without(paths: Iterable[Path], secrets: list[Path]) -> Iterator[Path]:
    """Cut the secrets out. Landlock can only allow, so a folder round one is allowed piecemeal."""
    for path in paths:
        if path in secrets:
            continue
        if any(secret.is_relative_to(path) for secret in secrets):
            yield from without((x for x in path.iterdir() if not x.is_symlink()), secrets)
        else:
            yield path
