"""Run a PyTorch script, unchanged, on your framework."""

import argparse
import runpy
import sys
import traceback
from pathlib import Path

from bowdrill.console import command
from bowdrill.course import manifest, tree
from bowdrill.errors import UsageError
from bowdrill.lessons.unfinished import awaited
from bowdrill.recipes.support.runs import count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    several = parser.add_mutually_exclusive_group()
    several.add_argument(
        "--ranks", type=count, metavar="N", help="start N processes, as torchrun does"
    )
    several.add_argument(
        "--mpi", action="store_true", help="be one rank of those that mpiexec starts"
    )
    add_script_arguments(parser)


def add_script_arguments(parser: argparse.ArgumentParser) -> None:
    tree.add_tree_arguments(parser)
    parser.add_argument("script", metavar="SCRIPT", type=Path, help="a Python file that uses torch")
    parser.add_argument("words", metavar="ARGS", nargs=argparse.REMAINDER, help="its arguments")


def run(arguments: argparse.Namespace) -> int:
    prepare(arguments, says_so=not arguments.mpi)
    if not (arguments.ranks or arguments.mpi):
        return execute(arguments)
    if not manifest.is_released(4):
        raise manifest.not_released(4)
    from bowdrill import ranks

    if arguments.mpi:
        return ranks.as_a_rank(lambda: execute(arguments))
    chosen = tree.activate()
    where = ["--reference"] if chosen.is_reference else ["--workspace", str(chosen.root)]
    return ranks.start(
        arguments.ranks, [*where, str(arguments.script.absolute()), *arguments.words]
    )


def prepare(arguments: argparse.Namespace, says_so: bool = True) -> None:
    """Choose the framework, and let `import torch` mean that."""
    from bowdrill.front.impersonation import impersonate_pytorch

    script: Path = arguments.script
    if not script.is_file():
        raise UsageError(f"There is no script {script}. Give the path of a Python file.")
    chosen = tree.activate(tree.from_arguments(arguments))
    if says_so:
        print(f"bowdrill: torch is {chosen}.", file=sys.stderr)
    impersonate_pytorch()


def execute(arguments: argparse.Namespace) -> int:
    script: Path = arguments.script
    sys.argv = [str(script), *arguments.words]
    sys.path.insert(0, str(script.resolve().parent))
    try:
        runpy.run_path(str(script), run_name="__main__")
    except (UsageError, BrokenPipeError):
        raise
    except Exception as error:
        _name_missing_task(error)
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != str(script):
            frames = frames.tb_next  # Start at the script, as Python itself would.
        traceback.print_exception(error.with_traceback(frames))
        return 1
    return 0


def _name_missing_task(error: Exception) -> None:
    """If the script has run into a stub, say so in place of a traceback."""
    if found := awaited(error):
        task, function = found
        raise UsageError(
            f"The script needs {function} in {task.file}, which is still to do.\n"
            f"Solve it with: {command('check', task.name)}\n"
            f"Or borrow it: {command('borrow', task.name)}\n"
            "Or put --reference before the script, to run it on the reference."
        )
