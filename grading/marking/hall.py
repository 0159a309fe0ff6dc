"""A hall is where one submission at a time is marked: a folder, the tools, and a warm server."""

import atexit
import contextlib
import functools
import os
import secrets
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

from bowdrill import paths
from bowdrill.errors import ToolFault
from grading.confinement import policy
from grading.confinement.nursery import Child, Nursery
from grading.confinement.policy import Policy
from grading.marking import tools
from grading.marking.plan import Limits

# The best first. Root can also change user; with no Landlock, that is what hides the files.
CHOICES = (
    ("landlock", "seccomp", "user", "rlimits"),
    ("landlock", "seccomp", "rlimits"),
    ("seccomp", "user", "rlimits"),
    ("landlock", "rlimits"),
    ("user", "rlimits"),
    ("seccomp", "rlimits"),
    ("rlimits",),
)
USERS = range(61184, 65520)  # which Linux distributions leave for short-lived processes
# One thread makes CPU time steady, and keeps the number of cores from changing a result.
VARIABLES = {
    **dict.fromkeys(["NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MALLOC_ARENA_MAX"], "1"),
    **dict.fromkeys(["PYTEST_DISABLE_PLUGIN_AUTOLOAD", "PYTHONUTF8"], "1"),
    **dict.fromkeys(["PYTHONBREAKPOINT", "PYTHONHASHSEED"], "0"),
    "PYTHONIOENCODING": "utf-8:backslashreplace",
    "PATH": "/usr/local/bin:/usr/bin:/bin",
}
INHERITED = ("LD_LIBRARY_PATH", "SYSTEMROOT")

# CPython 3.11 can fail if two threads parse at once.
PARSING = threading.RLock()
_idle: list["Hall"] = []


class Hall:
    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="bowdrill-hall-")).resolve()
        atexit.register(shutil.rmtree, self.folder, ignore_errors=True)
        self.tools = self.folder / "tools"
        with PARSING:
            tools.write_tools(self.tools)
        self.variables = VARIABLES | {x: os.environ[x] for x in INHERITED if x in os.environ}
        self.variables["PYTHONPATH"] = os.pathsep.join(map(str, [self.tools, *policy.libraries()]))
        self.nursery: Nursery | None = None
        if sys.platform == "linux":
            tools.share(self.tools)
            self.folder.chmod(0o711)
            self.nursery = Nursery("grading.marking.inside", self.folder, self.variables)
            atexit.register(self.nursery.close)
        self.survey = functools.cache(self._survey)

    def _survey(self, private: tuple[Path, ...]) -> tuple[tuple[str, ...], str]:
        """Return the best defences that work here, and what they lack, if they are not enough."""
        if not self.nursery:
            return (), "confinement needs Linux"
        refusals = []
        for defences in CHOICES:
            if "user" in defences and os.geteuid():
                continue
            works, said = self._try(self.nursery, defences, private)
            if not works:
                refusals.append(f"{' + '.join(defences)}: {said}")
            elif "seccomp" not in defences:
                return defences, "seccomp is not available. Is libseccomp2 installed?"
            elif "landlock" in defences or "user" in defences and not said:
                return defences, ""
            elif "user" in defences:
                return (
                    defences,
                    f"there is no Landlock, and any user may read these. chmod 700: {said}",
                )
            else:
                return defences, f"there is no Landlock (Linux 5.13 or later). {refusals[-1]}"
        raise ToolFault(f"Cannot start a test process. {refusals[-1]}")

    def _try(
        self, nursery: Nursery, defences: tuple[str, ...], private: tuple[Path, ...]
    ) -> tuple[bool, str]:
        with tempfile.TemporaryDirectory(dir=self.folder) as name, tempfile.TemporaryFile() as log:
            rules = self.policy(defences, private, Limits(), new_user(), [], [Path(name)])
            hidden = list(map(str, _secrets(private)))
            child = Child(nursery, log, "probe", rules, {}, hidden)
            with child.stdin, child.stdout:
                exposed = child.stdout.read().decode(errors="replace").splitlines()
            child.wait()
            log.seek(0)
            if child.returncode:
                return False, log.read().decode(errors="replace").strip()
            return True, " ".join(exposed)

    def policy(
        self,
        defences: tuple[str, ...],
        private: tuple[Path, ...],
        limits: Limits,
        user: int,
        readable: list[Path],
        writable: list[Path],
        programs: bool = False,
    ) -> Policy:
        """Return the policy for a process, whose user is given the `writable` folders."""
        for folder in writable if "user" in defences else ():
            with contextlib.suppress(OSError):  # then the change of user fails too, and says why
                os.chown(folder, user, user)
        system, visible = _system(private, programs)
        own = tuple(map(str, [self.tools, *readable]))
        writes = tuple(map(str, writable))
        sizes = limits.memory_mb, limits.disk_mb
        return Policy(defences, visible + own, system + own, writes, user, *sizes, programs)


@contextlib.contextmanager
def borrowed_hall() -> Iterator[Hall]:
    """Lend a hall. They are kept, one for each thread that marks, since warming one is costly."""
    if not threading.main_thread().is_alive():  # a new hall would never be cleared away
        raise ToolFault("the grader is stopping")
    try:
        hall = _idle.pop()
    except IndexError:
        hall = Hall()
    try:
        yield hall
    finally:
        if not hall.nursery or hall.nursery.server.poll() is None:
            _idle.append(hall)


def new_user() -> int:
    return secrets.choice(USERS)


def _secrets(private: tuple[Path, ...]) -> list[Path]:
    ours = [paths.REFERENCE, paths.PROJECT / "audit", paths.PROJECT / ".git"]
    return [path.resolve() for path in (*ours, *private) if path.exists()]


@functools.cache
def _system(private: tuple[Path, ...], programs: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the folders that Python needs, and the same with every copy of Bowdrill cut out."""
    needed = policy.needed(programs)
    patterns = ("bowdrill", "python3*/*-packages/bowdrill")
    copies = [copy.resolve() for x in needed for pattern in patterns for copy in x.glob(pattern)]
    hidden = [*_secrets(private), *copies, paths.PACKAGE, paths.PROJECT, tools.GRADING]
    return tuple(map(str, needed)), tuple(map(str, policy.without(needed, hidden)))
