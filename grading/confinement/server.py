"""Imports the libraries once, then forks a confined child for each request.

It never holds a secret, since a child inherits its memory. When the grader's end of the socket
closes, as it does even if the grader is killed, it kills its children and removes its folder.
"""

import contextlib
import os
import pickle
import shutil
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from grading.confinement import lockdown
from grading.confinement.policy import Policy

MESSAGE_BYTES = 2**20


def serve(main: Callable[[], None], folder: Path) -> None:
    """Answer the requests of a `Nursery`, which arrive on standard input. A child runs `main`."""
    channel, children = socket.socket(fileno=0), set()
    for library in ("landlock", "pyseccomp"):  # where one is missing, a probe will say so
        with contextlib.suppress(Exception):
            __import__(library)
    sys.stdout.flush()  # or else each child would print it again
    try:
        while (received := socket.recv_fds(channel, MESSAGE_BYTES, 3))[0]:
            answer: int | None
            match pickle.loads(received[0]):
                case "poll", pid:
                    if (answer := _reap(pid)) is not None:
                        children.discard(pid)
                case "start", policy, variables:
                    children.add(answer := _fork(policy, variables, received[1], main))
                case "probe", policy, variables, secrets:
                    children.add(answer := _fork(policy, variables, received[1], _probe(secrets)))
            channel.send(pickle.dumps(answer))
    finally:
        for pid in children:
            _kill(pid)
            os.waitpid(pid, 0)
        shutil.rmtree(folder, ignore_errors=True)


def _fork(
    policy: Policy, variables: dict[str, str], streams: list[int], main: Callable[[], None]
) -> int:
    if pid := os.fork():
        for stream in streams:
            os.close(stream)
        return pid
    try:
        os.setpgid(0, 0)  # a new session would escape `nice`, where Linux groups by session
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        os.closerange(3, 1024)
        os.environ.update(variables)
        os.chdir(policy.writable[0])
        lockdown.enter(policy)
        main()
        os._exit(0)
    except BaseException as error:
        print(*traceback.format_exception_only(error), file=sys.stderr, flush=True)
    finally:
        os._exit(1)


def _probe(secrets: list[str]) -> Callable[[], None]:
    """Return a program that fails unless Python can work, and prints the secrets in its reach."""

    def probe() -> None:
        for module in ("os", "numpy", __name__):
            Path(str(sys.modules[module].__file__)).read_bytes()
        Path("probe").absolute().write_bytes(b"")
        for secret in secrets:
            if os.access(secret, os.X_OK if os.path.isdir(secret) else os.R_OK):
                print(secret, flush=True)

    return probe


def _reap(pid: int) -> int | None:
    if not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        return None
    _kill(pid)  # whatever it started
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _kill(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
