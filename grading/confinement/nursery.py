"""The grader's end of a `server`, from which it gets confined processes."""

import contextlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO, Any

from bowdrill.errors import ToolFault


class Nursery:
    def __init__(self, program: str, folder: Path, variables: dict[str, str]) -> None:
        """Run `program`, which calls `server.serve`. It removes `folder` when it ends."""
        self.channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.log, self.lock = folder / "log.txt", threading.RLock()
        with theirs, self.log.open("wb") as log:
            self.server = subprocess.Popen(
                [sys.executable, "-P", "-m", program, str(folder)],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=log,
                cwd=folder,
                env=variables,
                process_group=0,  # Ctrl-C is for the grader
            )

    def ask(self, *request: Any, streams: tuple[int, ...] = ()) -> Any:
        with self.lock:
            try:
                socket.send_fds(self.channel, [pickle.dumps(request)], streams)
                return pickle.loads(self.channel.recv(1024))
            except (OSError, EOFError) as error:
                said = self.log.read_text(errors="replace")[-300:] if self.log.exists() else ""
                raise ToolFault(f"the server of test processes has ended. {said}") from error

    def close(self) -> None:
        self.channel.close()
        self.server.wait()


class Child:
    """A confined process, with as much of `subprocess.Popen` as a supervisor uses."""

    def __init__(self, nursery: Nursery, errors: IO[bytes], *request: Any) -> None:
        self.nursery = nursery
        self.returncode: int | None = None
        (their_input, ours), (output, their_output) = os.pipe(), os.pipe()
        self.stdin, self.stdout = os.fdopen(ours, "wb"), os.fdopen(output, "rb")
        try:
            self.pid = nursery.ask(*request, streams=(their_input, their_output, errors.fileno()))
        finally:
            os.close(their_input)
            os.close(their_output)

    def poll(self) -> int | None:
        if self.returncode is None:
            try:
                self.returncode = self.nursery.ask("poll", self.pid)
            except ToolFault:  # the kernel kills a child when its server ends
                self.returncode = -signal.SIGKILL
        return self.returncode

    def wait(self, timeout: float = float("inf")) -> None:
        deadline, pause = time.monotonic() + timeout, 0.002
        while self.poll() is None:
            if time.monotonic() >= deadline:
                raise subprocess.TimeoutExpired("a confined process", timeout)
            time.sleep(pause := min(2 * pause, 0.05))

    def terminate(self) -> None:
        """Kill it, after a moment in which SIGTERM makes it write its stack."""
        self._signal(signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.wait(0.3)
        self.kill()

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        if self.poll() is None:  # it is not reaped, so its number is still its own
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)
