"""Time kernels and training steps beside NumPy, PyTorch and tinygrad."""

import argparse
import importlib
import json
import os
import platform
import subprocess
import sys
from pathlib import Path
from typing import Any

from bowdrill import console
from bowdrill.chatting.files import DEFAULT
from bowdrill.course import tree
from bowdrill.errors import UsageError
from bowdrill.recipes.support import runs

VERSION = 1
THREAD_SETTINGS = "NUMBA_NUM_THREADS OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS CPU_COUNT"
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # They hold NumPy to an older processor.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    peers = ("numpy", "torch", "torch.compile", "channels-last", "tinygrad")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="only names that begin like this")
    parser.add_argument(
        "--peer", action="append", choices=(*peers, "all"),
        help="may be repeated (default: numpy and torch; some others are slow to compile)",
    )  # fmt: skip
    parser.add_argument("--device", default="cpu", help="cpu, cuda or hip (default: cpu)")
    parser.add_argument("--threads", type=runs.count, help="for everyone (default: every core)")
    parser.add_argument("--rounds", type=runs.count, default=5, help="turns each (default: 5)")
    parser.add_argument("--growth", action="store_true", help="instead, see how steps scale")
    parser.add_argument(
        "--unreplayed", action="store_true", help="instead, time steps that jit cannot replay"
    )
    parser.add_argument(
        "--chat", nargs="?", const=DEFAULT, metavar="MODEL",
        help="instead, time a published model beside llama.cpp and transformers",
    )  # fmt: skip
    parser.add_argument(
        "--ranks", type=runs.count, metavar="N", help="instead, time N ranks beside one, and MPI"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="also draw the ratios, as a PNG")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    tree.add_tree_arguments(parser)


def chosen_tree(arguments: argparse.Namespace) -> tree.Tree:
    """A workspace with no kernels yet has nothing to time, so then time the reference."""
    from bowdrill.course import manifest, skeleton

    found = tree.from_arguments(arguments)
    named = arguments.workspace or os.environ.get("BOWDRILL_TREE")
    if not found.is_reference and skeleton.is_untouched(manifest.select("cpu-matmul")[0], found):
        if named:
            raise UsageError(f"There is nothing to time until cpu-matmul is solved in {found}.")
        print(f"cpu-matmul is not begun in {found}, so this times the reference.", file=sys.stderr)
        return tree.reference()
    return found


def run(arguments: argparse.Namespace) -> int:
    """Libraries read their thread counts as they load, so the work is done by a new process."""
    if arguments.plot and (arguments.plot.suffix != ".png" or not arguments.plot.parent.is_dir()):
        raise UsageError(f"--plot {arguments.plot}: name a .png file in a folder that exists.")
    chosen = chosen_tree(arguments)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    arguments.threads = arguments.threads or cores
    settings = {name: value for name, value in os.environ.items() if name not in HANDICAPS}
    settings |= dict.fromkeys(THREAD_SETTINGS.split(), str(arguments.threads))
    settings["KINETO_LOG_LEVEL"] = "6"  # PyTorch's profiler, which counts its memory, is talkative.
    settings["BOWDRILL_TREE"] = "reference" if chosen.is_reference else str(chosen.root)
    options = json.dumps(vars(arguments), default=str)
    return subprocess.run([sys.executable, "-m", __name__, options], env=settings).returncode


def measure_chat(arguments: argparse.Namespace) -> int:
    from bowdrill.commands.train import require_tasks

    skipped = []
    # The peers load first, so that their threads keep their own settings rather than ours.
    for needs in ("gguf", "llama_cpp"), ("torch", "transformers"):
        try:
            for package in needs:
                importlib.import_module(package)
        except ImportError:
            skipped.append(f"{needs[1]}: it needs the packages {' and '.join(needs)}")
    require_tasks(["chat"], tree.activate())
    runs.start_framework("cpu", seed=0)
    from bowdrill.benchmarks import inference, report, session

    screen, rows = sys.stderr if arguments.json else sys.stdout, []
    title = f"{arguments.chat} in {tree.activate()}, {arguments.threads} threads"
    print(f"Timing {title}.", report.HEADING, sep="\n", file=screen)
    try:
        for row in inference.measure(
            arguments.chat, arguments.cases, arguments.threads, arguments.rounds
        ):
            rows.append(row)
            print((report if "peer" in row else inference).line(row), file=screen, flush=True)
    except session.Disagreement as error:
        print(f"{error} To find out why: {console.command('check', 'all')}", file=sys.stderr)
        return 1
    if not rows:
        raise UsageError("With --chat, a case is token, prompt, 8-requests, command or perplexity.")
    for note in skipped:
        print(f"Skipped {note}.", file=screen)
    if arguments.json:
        print(json.dumps({"version": VERSION, "ran": title, "chat": rows, "skipped": skipped}))
    return 0


def measure_ranks(arguments: argparse.Namespace) -> int:
    from bowdrill import paths, ranks
    from bowdrill.commands.train import require_tasks

    require_tasks(["data-parallel", "transformer", "jit"], tree.activate())
    script = paths.PACKAGE / "benchmarks" / "on_ranks.py"
    done = subprocess.run(
        ranks.command(arguments.ranks, [str(script), str(arguments.rounds)]),
        env=os.environ | dict.fromkeys(THREAD_SETTINGS.split(), "1"),
        stdout=subprocess.PIPE,
        text=True,
    )
    if done.returncode:
        return 1
    from bowdrill.benchmarks import report, scaling

    title = f"{tree.activate()} on {arguments.ranks} ranks of one thread"
    rows, model = json.loads(done.stdout), list(map(scaling.row, scaling.RANKS))
    if arguments.json:
        print(json.dumps({"version": VERSION, "ran": title, "results": rows, "model": model}))
        return 0
    print(f"Timed {title}.", report.HEADING, *map(report.line, rows), sep="\n")
    print("A model of GPT-2 on a cluster, not a measurement:", *map(scaling.line, model), sep="\n")
    return 0


def measure(arguments: argparse.Namespace) -> int:
    from bowdrill.benchmarks import cases, contenders, growth, report, session, unreplayed

    skipped: list[str] = []
    asked = arguments.peer or ["numpy", "torch"]
    # PyTorch loads first, so that its threads keep their own settings rather than ours.
    peers = session.available(list(contenders.PEERS) if "all" in asked else asked, skipped)
    title = f"{tree.activate()} on {arguments.device}, {arguments.threads} threads"
    runs.start_framework(arguments.device, seed=0)
    every = cases.cases(arguments.device)
    for prefix in arguments.cases:
        if not any(case.name.startswith(prefix) for case in every):
            raise UsageError(f"No case is called {prefix}: {', '.join(c.name for c in every)}.")

    screen = sys.stderr if arguments.json else sys.stdout
    print(f"Timing {title}. A ratio below 1 is in our favour; ~ is the spread.", file=screen)
    rows: list[dict[str, Any]] = []
    output = {"version": VERSION, "ran": title, "machine": platform.machine(), "results": rows}
    if arguments.growth:
        output["growth"] = found = growth.measure(arguments.rounds)
        print(*map(report.growth_line, found), sep="\n", file=screen)
    elif arguments.unreplayed:
        output["unreplayed"] = found = unreplayed.measure(arguments.rounds)
        print(*map(report.growth_line, found), sep="\n", file=screen)
    else:
        print(report.HEADING, file=screen)
        for case in cases.named(every, arguments.cases):
            try:
                for row in session.measure(
                    case, peers, arguments.device, arguments.rounds, skipped
                ):
                    rows.append(row)
                    print(report.line(row), file=screen, flush=True)
            except session.Disagreement as error:
                print(
                    f"{error} To find out why: {console.command('check', 'all')}", file=sys.stderr
                )
                return 1
    for note in skipped:
        print(f"Skipped {note}.", file=screen)
    if arguments.plot:
        report.plot(rows, title, Path(arguments.plot))
    if arguments.json:
        paired = [row for row in rows if row["peer"]]
        alone = [row for row in rows if not row["peer"]]
        print(json.dumps(output | {"results": paired, "without_peer": alone, "skipped": skipped}))
    return 0


if __name__ == "__main__":
    try:
        given = argparse.Namespace(**json.loads(sys.argv[1]))
        sys.exit((measure_chat if given.chat else measure_ranks if given.ranks else measure)(given))
    except UsageError as problem:
        print(f"bowdrill: {problem}", file=sys.stderr)
        sys.exit(2)
