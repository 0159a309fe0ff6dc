"""Finds the settings for a command that publishes. Forgetting them would forget every deadline."""

import argparse
from pathlib import Path

from bowdrill import paths
from bowdrill.course import manifest
from grading import settings
from grading.places import refuse_public
from grading.settings import Course

USUAL = "course.toml"


def settings_file(arguments: argparse.Namespace) -> Path | None:
    """Return the file that was named, or else the usual one of this folder or of this copy."""
    if arguments.settings or arguments.no_settings:
        return arguments.settings
    for file in (Path(USUAL), paths.PROJECT / USUAL):
        if file.is_file() and not file.samefile(manifest.MANIFEST):
            print(f"Using the settings in {file}", flush=True)
            return file
    return None


def load(file: Path | None) -> Course:
    """Read the settings, and refuse them if they or what they name lie where students can look."""
    chosen = settings.load(file)
    private = {"settings": file, "roster": chosen.roster, "hidden tests": chosen.hidden_tests}
    for what, path in private.items():
        if path:
            refuse_public(path, f"The {what}, {path},")
    if notice := chosen.notice_of_edition():
        print(notice)
    return chosen
