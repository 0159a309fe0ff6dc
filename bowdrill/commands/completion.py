"""Print the lines that give your shell a `bowdrill` command, with completion by Tab."""

import argparse
import shlex
import sys

DEFINITIONS = {
    "bash": 'bowdrill() {{ {python} -P -m bowdrill "$@"; }}',
    "zsh": 'bowdrill() {{ {python} -P -m bowdrill "$@"; }}',
    "fish": "function bowdrill; {python} -P -m bowdrill $argv; end",
    "powershell": "function bowdrill {{ & {python} -P -m bowdrill @args }}",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=DEFINITIONS)


def run(arguments: argparse.Namespace) -> int:
    from argcomplete.shell_integration import shellcode

    python = shlex.quote(sys.executable)
    if arguments.shell == "powershell":
        python = "'" + sys.executable.replace("'", "''") + "'"
    print(DEFINITIONS[arguments.shell].format(python=python))
    print(shellcode(["bowdrill"], shell=arguments.shell))
    return 0
