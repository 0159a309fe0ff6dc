"""Takes work in: `finding` lists a class's submissions, `files` and `git` read one of them."""

from grading.intake.files import Unreadable, read_submission

__all__ = ["Unreadable", "read_submission"]
