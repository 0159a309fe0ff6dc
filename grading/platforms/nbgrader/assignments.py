"""bowdrill.json: which assignments of a course folder are ours, and how each is marked."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path

from bowdrill.errors import UsageError

VERSION = 1
FILE = "bowdrill.json"


@dataclass(frozen=True)
class Assignment:
    module: int
    settings: str | None  # the path of the course's settings, from the course folder
    seed: int
    unconfined: bool


def load(root: Path) -> dict[str, Assignment]:
    try:
        document = json.loads((root / FILE).read_bytes())
        if document["version"] != VERSION:
            raise ValueError("it is of another version")
        return {name: Assignment(**fields) for name, fields in document["assignments"].items()}
    except (OSError, ValueError, LookupError, TypeError) as error:
        advice = "Restore it, or delete it and run `bowdrill nbgrader` again."
        raise UsageError(f"Cannot read {root / FILE}: {error}. {advice}") from error


def save(root: Path, assignments: dict[str, Assignment]) -> None:
    entries = {name: dataclasses.asdict(assignment) for name, assignment in assignments.items()}
    document = {"version": VERSION, "assignments": entries}
    (root / FILE).write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
