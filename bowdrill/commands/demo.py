"""See where the course leads: the reference framework learns to read handwritten digits."""

import argparse
import json
import sys
import time

from bowdrill import console, runs, tree
from bowdrill.recipes import mnist


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument("--device", default="cpu", help="cpu, cuda or hip (default: cpu)")
    parser.add_argument("--data", metavar="DIR", help="a folder of MNIST's IDX files")


def run(arguments: argparse.Namespace) -> int:
    started = time.perf_counter()
    chosen = tree.activate(tree.reference())
    defaults = argparse.ArgumentParser()
    mnist.add_arguments(defaults)
    runs.start_framework(arguments.device, seed=0)
    job = mnist.prepare(defaults.parse_args([], arguments))
    print(f"Training a convolutional network on {chosen}: {job.summary}.", file=sys.stderr)
    print("The first run also compiles its kernels, and so takes longest.", file=sys.stderr)
    scores = runs.Run(job, {"seed": 0}).train(mnist.EPOCHS)
    seconds = time.perf_counter() - started
    if arguments.json:
        print(json.dumps({**scores, "seconds": seconds, "device": arguments.device}))
        return 0
    accuracy = scores["test_accuracy"]
    print(f"After {seconds:.0f} s it reads {accuracy:.1%} of the digits that it had never seen.")
    print(f"To build all of this yourself: {console.command('new', 'my-course')}")
    return 0
