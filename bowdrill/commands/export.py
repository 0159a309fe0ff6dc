"""Write your framework as a package of your own, which pip installs and which needs no Bowdrill."""

import argparse
import os
import platform
from pathlib import Path

from bowdrill.console import python, quote
from bowdrill.course import abilities, borrowing, choosing, manifest, workspace
from bowdrill.errors import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a new or empty folder")
    parser.add_argument("--name", required=True, help="for `import NAME as torch`")
    parser.add_argument("--workspace", metavar="DIR", help="use this workspace")


def run(arguments: argparse.Namespace) -> int:
    from bowdrill.checking.standing import standing
    from bowdrill.exporting import account, package, showing

    chosen, name = choosing.workspace(arguments), arguments.name
    folder = Path(arguments.folder).expanduser().resolve()
    if any(folder.is_relative_to(chosen.root / module) for module in manifest.PACKAGES):
        raise UsageError(f"{folder} is inside your framework. Name a folder outside the modules.")
    framework = package.modules(chosen.root)
    files = package.files(framework, name)
    try:
        workspace.write_new(folder, files)
    except OSError as error:
        raise UsageError(f"Cannot export to {folder}: {error}") from error

    print("Checking the tasks that have changed since their last check", flush=True)
    results = standing(list(manifest.load().values()), chosen)
    working = [t.name for t, result in results.items() if result.status in ("passed", "borrowed")]
    working += borrowing.provided(chosen.root)
    able = abilities.within_reach(working)
    lent = [task for task in results if account.from_the_reference(task, framework, chosen.root)]
    own = [task for task in results if task not in lent]
    readme = package.render(
        "README.md",
        name=name,
        abilities=able,
        pictures=showing.draw(chosen, able, folder),
        digits=showing.learn_digits(folder) if abilities.DIGITS in able else None,
        machine=f"{platform.system()} on {platform.machine()}, with {os.cpu_count()} processors",
        lines=account.lines(framework, chosen.root),
        passed=[task for task in own if task.name in working],
        borrowed=lent,
        unfinished=[task for task in own if task.name not in working],
    )
    workspace.write(folder, {"README.md": readme})
    print(f"Exported {name} to {folder}. To install it, in an environment of its own:\n")
    print(f"  {quote(python(), '-m', 'pip', 'install', folder)}\n")
    print("It holds answers to the tasks. If you are in a class, ask before you publish it.")
    return 0
