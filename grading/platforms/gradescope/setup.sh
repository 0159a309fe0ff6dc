#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image.
set -euo pipefail
umask 022  # a submission runs as another user, who must be able to read Python
root=${AUTOGRADER:-/autograder}

# Confinement needs libseccomp, and one task needs a C compiler.
if ! (command -v cc && python3 -c 'import ctypes, pip; ctypes.CDLL("libseccomp.so.2")') &>/dev/null
then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install --yes python3-pip libseccomp2 gcc libc6-dev
fi

# The image's own Python is too old. Take the version that made this zip, from conda-forge.
if [ ! -x "$root/python/bin/python" ]; then
    scratch=$(mktemp --directory)
    trap 'rm -rf "$scratch"' EXIT
    python3 -m pip install --quiet --target "$scratch" py-rattler==0.30.0
    PYTHONPATH=$scratch python3 - "$root/python" "$scratch/cache" <<'PYTHON'
import asyncio, sys, rattler

machine = rattler.VirtualPackage.detect()
wanted = rattler.solve(["conda-forge"], ["python=@PYTHON@", "pip"], virtual_packages=machine)
records = asyncio.run(wanted)
asyncio.run(rattler.install(records, sys.argv[1], cache_dir=sys.argv[2], show_progress=False))
PYTHON
fi

"$root/python/bin/python" -m pip install --quiet --no-cache-dir --only-binary=:all: \
    --requirement "$root/source/requirements.txt" \
    --constraint "$root/source/course/bowdrill/constraints.txt"
