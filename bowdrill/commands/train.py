"""Train a model on your framework, with a progress bar, checkpoints and a plot of the loss."""

import argparse
import importlib
import itertools
import json
import pkgutil
import sys
import time
from pathlib import Path
from types import ModuleType
from typing import Any

from bowdrill import console, paths, recipes
from bowdrill.console import command
from bowdrill.course import borrowing, manifest, skeleton, tree
from bowdrill.errors import UsageError
from bowdrill.recipes.support import runs

CHECKPOINT = "checkpoint.safetensors"
# These may differ when a run resumes. Its data is known by a checksum, wherever it now lies.
INCIDENTAL = "data device epochs full json out reference resume run_command save_every workspace"


def recipe_named(name: str) -> ModuleType:
    return importlib.import_module(f"bowdrill.recipes.{name.replace('-', '_')}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def parse_with_default(words: list[str], namespace: Any = None) -> Any:
        is_named = words and (not words[0].startswith("-") or words[0] in ("-h", "--help"))
        return parse(words if is_named else ["mnist", *words], namespace)

    # argparse has no default subcommand, and `train --full` must mean `train mnist --full`.
    parse, parser.parse_known_args = parser.parse_known_args, parse_with_default  # type: ignore
    parser.epilog = "With no recipe, it trains mnist. For a recipe's options, add --help after it."
    subparsers = parser.add_subparsers(title="recipes", dest="recipe", metavar="RECIPE")
    for found in (each for each in pkgutil.iter_modules(recipes.__path__) if not each.ispkg):
        recipe = recipe_named(found.name)
        summary = (recipe.__doc__ or "").partition("\n")[0]
        own = subparsers.add_parser(found.name.replace("_", "-"), help=summary, description=summary)
        recipe.add_arguments(own)
        add_common_arguments(own, recipe.EPOCHS)


def add_common_arguments(parser: argparse.ArgumentParser, epochs: int) -> None:
    add = parser.add_argument
    add("--epochs", type=runs.count, default=epochs, help=f"in all (default: {epochs})")
    add("--seed", type=int, default=0, help="default: 0")
    add("--device", default="cpu", help="cpu, cuda or hip (default: cpu)")
    add("--out", metavar="DIR", help="the run's folder (default: a new one in runs/)")
    add("--resume", action="store_true", help="continue the run in --out, or else the latest")
    add("--save-every", type=console.positive, default=30, metavar="SECONDS", help="default: 30")
    add("--json", action="store_true", help="print the results as JSON")
    tree.add_tree_arguments(parser)


def require_tasks(names: list[str], chosen: tree.Tree) -> None:
    if chosen.is_reference:
        return
    later = manifest.unreleased()
    needed = manifest.with_prerequisites([(manifest.load() | later)[name] for name in names])
    todo = [t for t in needed if t.name not in later and skeleton.is_untouched(t, chosen)]
    todo = [task for task in todo if not borrowing.is_provided(chosen.root, task)]
    lines = []
    if todo:
        instead = ", or add --reference to use the reference" if paths.REFERENCE.is_dir() else ""
        listed = ", ".join(task.name for task in todo)
        lines += [f"This needs tasks that are still to do in {chosen}: {listed}."]
        lines += [f"Begin with {todo[0].file}{instead}."]
        if all(borrowing.solution(chosen.root, task.name) for task in todo):
            lines += [f"To go on without them: {command('borrow', *(task.name for task in todo))}"]
    if listed := ", ".join(task.name for task in needed if task.name in later):
        lines += [f"{'It also' if todo else 'This'} needs tasks not released yet: {listed}."]
    if lines:
        raise UsageError("\n".join(lines))


def choose_folder(arguments: argparse.Namespace) -> Path:
    """Return the run's folder. A new run never takes the place of an old one."""
    numbered = (Path("runs", f"{arguments.recipe}-{n}") for n in itertools.count(1))
    if arguments.out:
        folder = Path(arguments.out).expanduser()
    elif arguments.resume:
        saved = Path("runs").glob(f"{arguments.recipe}-[0-9]*/{CHECKPOINT}")
        latest = max(saved, key=lambda file: file.stat().st_mtime, default=None)
        folder = latest.parent if latest else next(numbered)
    else:
        return next(folder for folder in numbered if not folder.exists())
    if arguments.resume and not (folder / CHECKPOINT).is_file():
        raise UsageError(f"There is no {folder / CHECKPOINT}. Leave out --resume to start a run.")
    results = (folder / name for name in (CHECKPOINT, "model.safetensors", "loss.png"))
    if not arguments.resume and any(file.exists() for file in results):
        raise UsageError(f"{folder} already holds a run. Add --resume, or choose another --out.")
    return folder


def run(arguments: argparse.Namespace) -> int:
    recipe, chosen = recipe_named(arguments.recipe), tree.from_arguments(arguments)
    require_tasks(recipe.tasks(arguments), chosen)
    choose_folder(arguments)  # Refuse a bad one now, before the slow part.
    tree.activate(chosen)
    check = console.command("check", "all")
    try:
        train(recipe, arguments, chosen)
    except NotImplementedError as error:
        raise UsageError(f"{error} is not written yet in {chosen}. To see where: {check}") from None
    except runs.Diverged as error:
        advice = "" if chosen.is_reference else f" If that does not help, look for a bug: {check}"
        print(f"bowdrill: {error} Try a smaller --lr.{advice}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(
            f"Cannot write the run: {error}. Name another folder with --out."
        ) from error
    except KeyboardInterrupt:
        print("\nTo continue from the last checkpoint, add --resume.", file=sys.stderr, end="")
        raise
    return 0


def train(recipe: ModuleType, arguments: argparse.Namespace, chosen: tree.Tree) -> None:
    import bowdrill as torch

    started = time.perf_counter()
    runs.start_framework(arguments.device, arguments.seed)
    job = recipe.prepare(arguments)
    folder = choose_folder(arguments)
    folder.mkdir(parents=True, exist_ok=True)
    incidental = [*INCIDENTAL.split(), *getattr(recipe, "INCIDENTAL", ())]
    settings = {name: value for name, value in vars(arguments).items() if name not in incidental}
    training = runs.Run(job, settings, folder / CHECKPOINT)
    parameters = sum(parameter.numel() for parameter in job.model.parameters())
    print(f"Training {parameters:,} parameters on {chosen}: {job.summary}.", file=sys.stderr)
    if arguments.resume:
        training.resume()
        print(f"Resuming {folder} after step {len(training.losses):,}.", file=sys.stderr)

    scores = training.train(arguments.epochs, arguments.save_every)
    torch.save(job.model.state_dict(), folder / "model.safetensors")
    runs.plot(training.losses, job.steps, arguments.recipe, folder / "loss.png")
    torch.manual_seed(arguments.seed)
    shown = job.show() if job.show else ""
    seconds = time.perf_counter() - started
    if arguments.json:
        facts = {"parameters": parameters, "steps": len(training.losses), "seconds": seconds}
        print(json.dumps({**scores, **facts, "out": str(folder), "text": shown}))
        return
    if shown:
        print(shown)
    print(f"Done in {seconds:.0f} s: {runs.describe(scores)}.")
    print(f"The weights are in {folder / 'model.safetensors'}, the plot in {folder / 'loss.png'}.")
