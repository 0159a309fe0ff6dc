"""A student's journey through the real course, typed as they type it, on whatever system this is.

Run it with the Python of the clone's `.venv`. The arguments name the parts to run, such as `watch`.
The project's other tests assume Linux in places; these assume nothing, and need no git.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import psutil
import pytest

from bowdrill import paths
from bowdrill.course import manifest, skeleton, workspace
from bowdrill.hostgpu import compiler

PYTHON = sys._base_executable  # A student starts drill.py with no environment activated.
ARITHMETIC, CPU_MAP = "module0_operators/arithmetic.py", "module3_fast/cpu_map.py"
VISIT = "visit(buffers, at, steps, column)\n"
PATIENCE_SECONDS = 600

os.environ.pop("BOWDRILL_TREE", None)  # Importing `compiler` chose one, for every command after it.


def drill(folder, *words, status=0):
    """Run a command, require its exit status, and return its output."""
    done = subprocess.run(
        [PYTHON, "drill.py", *words],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout


def statuses(printed):
    return {task["name"]: task["status"] for task in json.loads(printed)["tasks"]}


def save(file, text):
    """Save a file as an old Notepad does, with a byte order mark and CRLF."""
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")


def solve(root, file, old="", new=""):
    """Give a task its solution with one edit, and return the edit's line."""
    before, found, after = skeleton.solution(file).rpartition(old or "\n")
    assert found, f"{file} no longer has {old!r}"
    save(root / file, before + (new or found) + after)
    return before.count("\n") + 1


def processes_in(folder):
    """Return the processes that work in a folder, as `check`'s workers do in the temporary one."""
    everything = psutil.process_iter(["cwd"])
    return [one for one in everything if Path(one.info["cwd"] or "").is_relative_to(folder)]


def wait_until(condition, describe):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.2)


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A new workspace. Nothing that runs in it may leave a process or a temporary file behind."""
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    drill(paths.PROJECT, "new", tmp_path / "my café")
    yield tmp_path / "my café"
    assert not processes_in(temporary)
    assert not list(temporary.iterdir())


def test_new(root):
    assert set(statuses(drill(root, "status", "--json")).values()) == {"todo"}
    assert "drill.py check arithmetic" in drill(root, "check", "arithmetic", status=1)
    assert drill(root, "hint").strip()
    solve(root, ARITHMETIC)
    assert "passed  arithmetic" in drill(root, "check", "arithmetic")
    assert " passed" in drill(root, "test", "arithmetic")
    drill(root, "reset", "arithmetic")
    assert (root / "backups/arithmetic-1.py").is_file()
    assert statuses(drill(root, "status", "--json"))["arithmetic"] == "todo"


def test_failing(root):
    line = solve(root, ARITHMETIC, "return a - b", 'print("λ ≠ é"); return a / 0')
    said = drill(root, "check", "arithmetic", status=1)
    assert f"{ARITHMETIC}:{line}" in said and "ZeroDivisionError" in said and "é" in said, said


def test_endless(root):
    line = solve(root, ARITHMETIC, "return a - b", "while True: pass")
    said = drill(root, "check", "arithmetic", status=1)
    assert "never ends" in said and f"{ARITHMETIC}:{line}" in said, said


def test_crashing(root):
    line = solve(root, ARITHMETIC, "return a - b", "import faulthandler; faulthandler._read_null()")
    said = drill(root, "check", "arithmetic", status=1)
    assert "crashed" in said and f"{ARITHMETIC}:{line}" in said, said


def test_kernel(root):
    for module in "012":
        drill(root, "borrow", module)
    drill(root, "borrow", "merge-axes")
    line = solve(root, CPU_MAP, VISIT, "while column >= 0: " + VISIT)
    said = drill(root, "check", "cpu-map", "--time-limit=30", status=1)
    assert "never ends" in said and f"{CPU_MAP}:{line}" in said, said


def start_in_a_terminal(root, log, *words):
    """Start a command so that `press_control_c` reaches all of its processes, and no other."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # Ignoring it is inherited.
        apart = {"creationflags": subprocess.CREATE_NO_WINDOW}
    else:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        apart = {"start_new_session": True}
    with log.open("wb") as stream:
        streams = {"stdin": subprocess.DEVNULL, "stdout": stream, "stderr": stream}
        return subprocess.Popen([PYTHON, "drill.py", *words], cwd=root, **streams, **apart)


def press_control_c(process):
    if sys.platform != "win32":
        return os.killpg(process.pid, signal.SIGINT)
    press = f"""if True:
        from ctypes import windll
        windll.kernel32.FreeConsole()
        assert windll.kernel32.AttachConsole({process.pid})
        windll.kernel32.SetConsoleCtrlHandler(None, True)
        assert windll.kernel32.GenerateConsoleCtrlEvent(0, 0)"""
    subprocess.run([PYTHON, "-c", press], check=True)


def test_watch(root, tmp_path):
    log = tmp_path / "watch.txt"
    process = start_in_a_terminal(root, log, "watch")

    def verdict(number):
        def is_given():
            assert process.poll() is None, log.read_text()
            return log.read_text().count("Waiting for you to save") >= number

        wait_until(is_given, log.read_text)
        return log.read_text().split("Waiting for you to save")[number - 1]

    try:
        assert "todo    arithmetic" in verdict(1)
        solve(root, ARITHMETIC, "return a - b", "return b - a")
        assert "failed  arithmetic" in verdict(2)
        solve(root, ARITHMETIC)
        assert "passed  arithmetic" in verdict(3) and "On to stable-functions" in verdict(3)
        press_control_c(process)
        assert process.wait(PATIENCE_SECONDS) == 0, log.read_text()
    finally:
        process.kill()
    assert "Traceback" not in log.read_text()


def test_update(root, tmp_path):
    """The workspace follows first its clone, and then an instructor's release in a zip."""
    (root / "tests/module0/test_arithmetic.py").unlink()
    assert "1 added" in drill(root, "update")

    first = workspace.with_record(workspace.files(through=0), workspace.Release("journey", 1, 0))
    workspace.write(student := tmp_path / "the course", first)
    (student / ".bowdrill/python").write_text(sys.executable, encoding="utf-8")
    solve(student, ARITHMETIC)
    files = workspace.files(through=1)
    for name in ARITHMETIC, workspace.STUBS + ARITHMETIC:
        files[name] = files[name].replace(b"Return the sum.", b"Return the total.")
    with zipfile.ZipFile(tmp_path / "second.zip", "w") as archive:
        second = workspace.with_record(files, workspace.Release("journey", 2, 1))
        for name, content in second.items():
            archive.writestr(f"course-main/{name}", content)

    said = drill(student, "update", tmp_path / "second.zip")
    assert f"merged   {ARITHMETIC}" in said and "Module 1 is new" in said, said
    assert b"Return the total." in (student / ARITHMETIC).read_bytes()
    assert "passed  arithmetic" in drill(student, "check", "arithmetic")
    assert "Nothing is new" in drill(student, "update", tmp_path / "second.zip")


def test_submit(root):
    solve(root, ARITHMETIC)
    for _ in range(2):  # The second replaces the first.
        assert "1 of 7 tasks pass" in drill(root, "submit", "0")
    with zipfile.ZipFile(root / "submission.zip") as archive:
        assert archive.read(ARITHMETIC) == (root / ARITHMETIC).read_bytes()
        assert {task.file for task in manifest.load().values()} <= set(archive.namelist())


def test_demo():
    accuracy = json.loads(drill(paths.PROJECT, "demo", "--json"))["test_accuracy"]
    print(f"The demo reached {accuracy:.1%}.")
    assert accuracy >= 0.95


def test_check(tmp_path):
    drill(paths.PROJECT, "new", "--solved", tmp_path / "all done")
    cannot_run = ["render-c"] if compiler.trouble() else []
    cannot_run += (
        ["shared-folds", "render-matmul", "tensor-cores"]
        if cannot_run or sys.platform == "win32"
        else []
    )
    printed = drill(tmp_path / "all done", "check", "all", "--json", status=int(bool(cannot_run)))
    tasks = json.loads(printed)["tasks"]
    others = {task["name"]: task["status"] for task in tasks if task["status"] != "passed"}
    messages = "\n".join(task["message"] for task in tasks if task["name"] in others)
    print(f"{len(tasks) - len(others)} of {len(tasks)} tasks passed. {messages!a}")
    assert others == dict.fromkeys(cannot_run, "skipped"), messages


if __name__ == "__main__":
    chosen = [f"{__file__}::test_{part}" for part in sys.argv[1:]] or [__file__]
    # The project's own options would choose a tree for every command that starts from here.
    options = ["--override-ini=addopts=", "--import-mode=importlib", "--tb=short"]
    sys.exit(pytest.main([*chosen, *options, "--verbose", "--capture=no", "--durations=0"]))
