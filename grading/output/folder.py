"""Guards a folder of marks against a second grader, and against a regrade that forgets a file."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

import filelock

from bowdrill.errors import UsageError

VERSION = 1
RECORD = "inputs.json"
Inputs = dict[str, Path | None]  # by the name of the option


@contextlib.contextmanager
def claimed(out: Path) -> Iterator[None]:
    """Make the folder if need be, and keep other graders out of it for a while."""
    lock = filelock.FileLock(out / ".lock", blocking=False)
    try:
        if not out.exists():
            out.mkdir(parents=True)
            (out / ".gitignore").write_text("# Marks and a secret seed.\n*\n", encoding="utf-8")
        lock.acquire()
    except filelock.Timeout as error:
        raise UsageError(
            f"Another run is grading into {out}. Wait for it, or name another --out."
        ) from error
    except OSError as error:
        raise UsageError(f"Cannot write to {out}: {error}") from error
    try:
        yield
    finally:
        lock.release()


def _earlier(out: Path) -> dict[str, dict[str, str]]:
    """Return the files that each module was last graded with."""
    if not (path := out / RECORD).exists():
        return {}
    with contextlib.suppress(ValueError):
        match json.loads(path.read_bytes()):
            case {"version": version, "modules": dict(modules)} if version == VERSION:
                return modules
    raise UsageError(f"{path} is damaged, or from a later Bowdrill. Delete it, and grade again.")


def check_inputs(out: Path, module: int | None, inputs: Inputs) -> None:
    """Refuse to go without a file that the marks have depended on. Settings serve every module."""
    for graded, files in _earlier(out).items():
        for option, file in files.items():
            if not inputs.get(option) and (option == "settings" or graded == _key(module)):
                raise UsageError(
                    f"{out} was graded with --{option} {file}, and the marks would change without "
                    f"it. Give it again. To do without it, first delete {out / RECORD}."
                )


def record_inputs(out: Path, module: int | None, inputs: Inputs) -> None:
    files = {option: str(file.absolute()) for option, file in inputs.items() if file}
    record = {"version": VERSION, "modules": _earlier(out) | {_key(module): files}}
    draft = out / f"{RECORD}.part"
    draft.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    draft.replace(out / RECORD)


def _key(module: int | None) -> str:
    return "all" if module is None else str(module)
