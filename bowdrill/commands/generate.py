"""Continue a prompt with GPT-2's published weights, running in your own Transformer."""

import argparse
import importlib.util
import itertools
import json
import sys
import time
from collections.abc import Iterator
from typing import Any

from bowdrill import console
from bowdrill.course import borrowing, manifest, skeleton, tree
from bowdrill.errors import UsageError
from bowdrill.recipes import KERNELS
from bowdrill.recipes.support import gpt2, runs
from bowdrill.recipes.support.sampling import add_sampling_arguments

MODEL = "distilbert/distilgpt2"
EXTRA = {"huggingface_hub": "huggingface_hub", "tokenizers": "tokenizers<1"}  # As pip needs them.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("prompt", nargs="?", default="Once upon a time", help='default: "Once upon a time"')
    add("--model", default=MODEL, help=f"a folder, or a name on Hugging Face (default: {MODEL})")
    add("--length", type=runs.count, default=40, help="the most tokens to write (default: 40)")
    add_sampling_arguments(parser)
    add("--seed", type=int, default=0, help="default: 0")
    add("--device", default="cpu", help="cpu, cuda or hip (default: cpu)")
    add("--json", action="store_true", help="print the results as JSON")
    tree.add_tree_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from bowdrill.commands.train import require_tasks

    chosen = tree.from_arguments(arguments)
    require_tasks(["transformer", "sampling", *KERNELS], chosen)
    if missing := [EXTRA[name] for name in EXTRA if not importlib.util.find_spec(name)]:
        install = console.quote(sys.executable, "-m", "pip", "install", *missing)
        raise UsageError(f"This needs the packages of the gpt2 extra. Install them: {install}")
    tree.activate(chosen)
    try:
        write(arguments, chosen)
    except NotImplementedError as error:
        check = console.command("check", "all")
        raise UsageError(f"{error} is not written yet in {chosen}. To see where: {check}") from None
    return 0


def write(arguments: argparse.Namespace, chosen: tree.Tree) -> None:
    from tokenizers.decoders import DecodeStream

    config, tokenizer = gpt2.read_config(arguments.model), gpt2.read_tokenizer(arguments.model)
    prompt, context = tokenizer.encode(arguments.prompt).ids, config["n_positions"]
    if not 0 < len(prompt) <= context:
        raise UsageError(f"The prompt has {len(prompt):,} tokens. Give from 1 to {context:,}.")
    if max(prompt) >= config["vocab_size"]:
        raise UsageError(f"In {arguments.model}, tokenizer.json belongs to a larger model.")
    print(f"Loading {arguments.model} into {chosen}.", file=sys.stderr)
    runs.start_framework(arguments.device, arguments.seed)
    model = gpt2.load(arguments.model, arguments.device)

    started, written, stream = time.perf_counter(), [], DecodeStream(skip_special_tokens=False)
    for token in prompt:  # How a token is spelled can depend on those before it.
        stream.step(tokenizer, token)
    if not arguments.json:
        print(arguments.prompt, end="", flush=True)
    for token in continuation(model, prompt, arguments):
        if token == config.get("eos_token_id"):
            break
        written.append(token)
        if not arguments.json:  # A token may be half of a character, which the stream holds back.
            print(stream.step(tokenizer, token) or "", end="", flush=True)
    text = tokenizer.decode(prompt + written, skip_special_tokens=False)
    results = {"text": text, "tokens": written, "seconds": time.perf_counter() - started}
    print(json.dumps(results) if arguments.json else "")


def cached(model: Any, length: int) -> Any:
    """Return the model with a cache of keys and values, if the tree has all that one needs."""
    chosen, needed = tree.activate(), manifest.with_prerequisites(manifest.select("kv-cache"))
    own = [] if chosen.is_reference else [x for x in needed if x.track == "inference"]
    loans = borrowing.borrowed(chosen.root) if own else ()
    for task in (task for task in own if task.name not in loans):
        if skeleton.is_untouched(task, chosen) or skeleton.unwritten(task, chosen.root):
            return model
    from module4_nn.given.inference import cached_gpt

    return cached_gpt.cached(model, min(length, model.context))


def continuation(model: Any, prompt: list[int], arguments: argparse.Namespace) -> Iterator[int]:
    import bowdrill as torch
    from module4_nn.sampling import generate

    torch.manual_seed(arguments.seed)
    tokens = torch.tensor([prompt], device=arguments.device)
    writer = generate(
        cached(model, len(prompt) + arguments.length),
        tokens,
        model.context,
        arguments.temperature,
        arguments.top_k,
    )
    return (token.item() for token in itertools.islice(writer, arguments.length))
