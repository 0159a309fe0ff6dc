"""`python -m bowdrill` is the `bowdrill` command."""

import sys

from bowdrill.cli import main

if __name__ == "__main__":
    sys.exit(main())
