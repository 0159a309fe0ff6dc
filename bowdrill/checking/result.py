"""The verdict on one task."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "failed", "todo", "blocked", "skipped", "borrowed"]


@dataclass(frozen=True)
class Result:
    status: Status
    message: str = ""
    unimportable: str | None = None  # the file that failed while it was being imported, if one did
    diagnosis: str | None = None  # the name of the misunderstanding that the message explains
    drawn: bool = False  # whether the failing input was drawn, so that the seed may matter
    score: str = ""  # how many of its puzzles are solved, as in "3 of 18"
    test: str = ""  # the one that failed
    cause: str = ""  # how it failed: see Failure
