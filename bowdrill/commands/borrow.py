"""Run on the reference for one task, so that you can go on. It earns nothing."""

import argparse

from bowdrill import paths
from bowdrill.console import command
from bowdrill.errors import UsageError
from bowdrill.studying import borrowing, choosing, notes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choosing.add_arguments(parser, required=True)
    parser.add_argument("--undo", action="store_true", help="go back to your own file")


def run(arguments: argparse.Namespace) -> int:
    from bowdrill.checking.checker import recall
    from bowdrill.commands.status import next_step

    task, chosen = choosing.named(arguments.task), choosing.workspace(arguments)
    options = choosing.options(arguments)
    loans = notes.read(chosen.root, borrowing.NOTES)
    if arguments.undo:
        if loans.pop(task.name, None) is None:
            raise UsageError(f"{task.name} is not borrowed in {chosen}.")
        notes.write(chosen.root, borrowing.NOTES, loans)
        print(f"{task.name} runs on your own {task.file} again.")
        print(f"To check it: {command('check', task.name, *options)}")
        return 0
    if not (paths.REFERENCE / task.file).is_file():
        raise UsageError(
            f"This copy of Bowdrill has no reference for {task.name}, so it cannot be borrowed.\n"
            f"For a hint: {command('hint', task.name, *options)}"
        )
    notes.write(chosen.root, borrowing.NOTES, loans | {task.name: 1})
    print(f"Borrowed {task.name}: later tasks now run on the reference for it. It earns nothing.")
    print(f"Your {task.file} is as you left it.")
    print(f"To go back to it: {command('borrow', task.name, '--undo', *options)}")
    print(next_step(recall(chosen), options))
    return 0
