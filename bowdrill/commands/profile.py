"""Run a PyTorch script on your framework, and show where its time goes."""

import argparse
import contextlib
import json
import sys
import time
from pathlib import Path

from bowdrill.commands import run as running
from bowdrill.console import command
from bowdrill.course import manifest
from bowdrill.errors import UsageError
from bowdrill.recipes.support import runs

PICTURES = ".png", ".svg", ".pdf"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help="the picture (default: runs/profile.png)")
    add("--rows", type=runs.count, default=12, metavar="N", help="in each table (default: 12)")
    add("--json", action="store_true", help="print every row as JSON")
    running.add_script_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    file = (arguments.out or Path("runs/profile.png")).absolute()
    if file.suffix not in PICTURES:
        raise UsageError(f"--out {arguments.out}: name a file that ends in {', '.join(PICTURES)}.")
    if not manifest.is_released(3):
        raise manifest.not_released(3)
    running.prepare(arguments)
    from bowdrill.profiling import machine, profiled, report
    from module3_fast.given.devices import CPU_KERNELS
    from module3_fast.given.written import is_written

    if not is_written(*CPU_KERNELS):
        advice = command("borrow", "--for", "bottleneck")
        print(f"Without module 3's CPU kernels this will be very slow: {advice}", file=sys.stderr)
    began = time.perf_counter()
    screen = sys.stderr if arguments.json else sys.stdout
    with profiled() as ledger, contextlib.redirect_stdout(screen):
        try:
            status = running.execute(arguments)
        except SystemExit as leaving:
            if leaving.code not in (None, 0):
                raise
            status = 0
        except KeyboardInterrupt:  # A long run may be stopped once it has been seen enough.
            status = 0
    seconds = time.perf_counter() - began
    if status:
        return status
    if not ledger.times:
        raise UsageError(f"{arguments.script} computed nothing on the CPU, so there is no profile.")

    roof = machine.roof()
    if arguments.json:
        print(json.dumps(report.document(ledger, seconds, roof)))
    else:
        print(report.text(ledger, seconds, roof, arguments.rows))
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        report.picture(ledger, arguments.script.name, roof).savefig(file)
    except OSError as error:
        raise UsageError(f"Cannot write {file}: {error}") from error
    print(f"The roofline: {file}", file=screen)
    return 0
