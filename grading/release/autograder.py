"""Classroom 50's autograder for Bowdrill. Copy it to CLASSROOM/autograders/ASSIGNMENT/.

Anyone who finds its address can read that folder, so it holds no solution and no hidden test. The
student's own copy of the tools does the marking, and the marks are provisional.
"""

import subprocess
import sys

WHAT = "all"  # every task released so far; or a module, such as "1"

if __name__ == "__main__":
    sys.exit(subprocess.call([sys.executable, "drill.py", "score", WHAT, "--classroom50"]))
