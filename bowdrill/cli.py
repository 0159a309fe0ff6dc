"""The command line. Each file in bowdrill/commands is a command, named after the file."""

import argparse
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence

from bowdrill import __version__, commands
from bowdrill.errors import ToolFault, UsageError


def make_parser(wanted: str | None = None) -> argparse.ArgumentParser:
    """Return the parser. If `wanted` is a command, the others are not even imported."""
    parser = argparse.ArgumentParser(
        prog="bowdrill", description="Build a deep-learning framework from nothing."
    )
    parser.add_argument("--version", action="version", version=f"bowdrill {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    names = [found.name for found in pkgutil.iter_modules(commands.__path__)]
    for name in [wanted] if wanted in names else names:
        module = importlib.import_module(f"bowdrill.commands.{name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        module.add_arguments(subparser)
        subparser.set_defaults(run_command=module.run)
    return parser


def main(words: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a cp1252 console lacks most letters
    words = sys.argv[1:] if words is None else words
    parser = make_parser(words[0] if words else None)
    arguments = parser.parse_args(words)
    if "run_command" not in arguments:
        parser.print_help()
        return 0
    try:
        status: int = arguments.run_command(arguments)
        sys.stdout.flush()
    except (UsageError, ToolFault) as error:
        print(f"bowdrill: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 3
    except KeyboardInterrupt:
        print("\nbowdrill: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as in `bowdrill status | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status
