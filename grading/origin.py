"""What an instructor's repository notes about its course, on the day that it is made."""

import json
import uuid
from dataclasses import dataclass, field
from pathlib import Path

from bowdrill import paths
from bowdrill.course import manifest
from bowdrill.errors import UsageError

VERSION = 1
FILE = ".bowdrill/instructor.json"


@dataclass(frozen=True)
class Origin:
    course: str = field(default_factory=lambda: uuid.uuid4().hex)  # tells one from another
    edition: int = manifest.EDITION

    @staticmethod
    def of(home: Path) -> "Origin":
        try:
            document = json.loads((home / FILE).read_bytes())
            if document["version"] != VERSION:
                raise ValueError(f"this Bowdrill reads only version {VERSION}")
            return Origin(str(document["course"]), int(document.get("edition", 1)))
        except (ValueError, TypeError, KeyError) as error:
            raise UsageError(f"Cannot read {home / FILE}: {error}") from error

    def to_bytes(self) -> bytes:
        return f"{json.dumps({'version': VERSION, **vars(self)})}\n".encode()


def is_noted(home: Path) -> bool:
    return (home / FILE).is_file()


def usual_edition() -> int:
    """Any other copy of Bowdrill cannot tell when a course began, so it must assume the first."""
    return Origin.of(paths.PROJECT).edition if is_noted(paths.PROJECT) else 1
