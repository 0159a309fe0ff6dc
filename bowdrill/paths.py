"""Where the course's own files lie, in a checkout and in an installed wheel."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
INSTALLED = (PACKAGE / "_project").is_dir()

# The folder that holds tests/, drill.py and pyproject.toml.
PROJECT = PACKAGE / "_project" if INSTALLED else PACKAGE.parent
PROJECT_FILES = ("drill.py", "LICENSE", "pyproject.toml", "pytest.ini")
REFERENCE = PACKAGE / "_reference" if INSTALLED else PROJECT / "solutions"
# A copy of the tools that has no reference keeps the untouched task files here.
SKELETON = PACKAGE / "_skeleton"


def cache() -> Path:
    """Return the folder for everything that can be worked out again. It may not exist yet."""
    import platformdirs

    default = platformdirs.user_cache_dir("bowdrill", appauthor=False, opinion=False)
    return Path(os.environ.get("BOWDRILL_CACHE") or default).absolute()
