"""Talk to a published language model, running on your own tokenizer, cache and kernels."""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from bowdrill import console
from bowdrill.chatting.files import DEFAULT
from bowdrill.course import tree
from bowdrill.errors import UsageError
from bowdrill.recipes.support import runs, sampling

LONGEST_CONTEXT = 8192  # Unless more is asked for.
AHEAD = 4  # Tokens that a draft guesses.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, count = parser.add_argument, runs.count
    add(
        "--model", default=DEFAULT,
        help=f"a name on Hugging Face, a folder, or a run of `train lora` (default: {DEFAULT})",
    )  # fmt: skip
    add("--prompt", metavar="TEXT", help="give one answer, to this, and stop")
    add("--system", metavar="TEXT", help="instructions that come before the conversation")
    add(
        "--tokens",
        type=count,
        default=512,
        metavar="N",
        help="the most in an answer (default: 512)",
    )
    sampling.add_sampling_arguments(parser, usual=0.2)
    add("--bits", type=int, choices=(32, 16, 8, 4), default=8, help="for each weight (default: 8)")
    add("--context", type=count, metavar="N", help=f"default: the model's, up to {LONGEST_CONTEXT}")
    add("--draft", metavar="MODEL", help="a smaller model with the same tokens, to guess ahead")
    add("--seed", type=int, default=0, help="default: 0")
    add("--json", action="store_true", help="print each answer as a line of JSON")
    tree.add_tree_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from bowdrill.commands.train import require_tasks

    chosen = tree.from_arguments(arguments)
    require_tasks(["chat"], chosen)
    tree.activate(chosen)
    try:
        talk(arguments)
    except NotImplementedError as error:
        check = console.command("check", "all")
        raise UsageError(f"{error} is not written yet in {chosen}. To see where: {check}") from None
    except MemoryError:
        raise UsageError("Memory ran out. Use fewer --bits, or a shorter --context.") from None
    return 0


def writer(model: Any, context: int, arguments: argparse.Namespace) -> Any:
    """Return the function that continues some tokens."""
    from bowdrill.chatting.models import Model
    from module4_nn.chat import continued
    from module4_nn.given.inference.engine import Engine
    from module4_nn.sampling import sample
    from module4_nn.speculative_decoding import chances, speculate

    how = {"temperature": arguments.temperature, "top_k": arguments.top_k}

    def reader_of(model: Model) -> Any:
        return Engine(model.load(arguments.bits, context), context + AHEAD).reader()

    def chances_of(reader: Any) -> Any:
        return lambda tokens, count: chances(reader(tokens, count), **how)

    def choose(weights: Any) -> int:
        return int(sample(weights.log().unsqueeze(0)).item())

    if not arguments.draft:
        return partial(continued, reader_of(model), **how)
    if (draft := Model(arguments.draft)).tokenizer.pieces != model.tokenizer.pieces:
        raise UsageError(
            f"{draft.files} has other tokens than {model.files}, so cannot draft for it."
        )
    large, small = (chances_of(reader_of(one)) for one in (model, draft))
    return partial(speculate, large, small, ahead=AHEAD, choose=choose)


def typed() -> Iterator[str]:
    if is_live := sys.stdin.isatty():
        print("Type a message. /new starts afresh, Ctrl-C cuts an answer short, and /quit leaves.")
    while True:
        try:
            line = input("> " if is_live else "")
        except EOFError:
            return
        except UnicodeDecodeError as error:
            raise UsageError(f"The input is not text in {sys.stdin.encoding}: {error}.") from None
        if line.strip() == "/quit":
            return
        if line.strip():
            yield line.removeprefix("\ufeff").removesuffix("\r")


def as_text(typed: str) -> str:
    """Bytes that the terminal's encoding could not read become U+FFFD."""
    return typed.encode(errors="surrogateescape").decode(errors="replace")


def printable(text: str) -> str:
    """A model's words must not move the cursor, or give the terminal orders."""
    return "".join(x for x in text if x in "\n\t" or not (x < " " or "\x7f" <= x <= "\x9f"))


def talk(arguments: argparse.Namespace) -> None:
    runs.start_framework("cpu", arguments.seed)
    from bowdrill.chatting.models import Model
    from module4_nn.chat import Conversation, TooLong

    model, times = Model(arguments.model), list[float]()
    context = arguments.context or min(model.config.context, LONGEST_CONTEXT)
    if context > model.config.context:
        raise UsageError(f"{model.files} takes a --context of {model.config.context:,} at most.")
    template, write = model.template, writer(model, context, arguments)

    def timed(prompt: list[int]) -> Iterator[int]:
        times[:] = [time.perf_counter()]
        for token in write(prompt):
            times.append(time.perf_counter())
            yield token

    conversation = Conversation(model.tokenizer, template, timed, model.stops, context)
    opening = [{"role": "system", "content": as_text(arguments.system)}] if arguments.system else []
    conversation.messages = list(opening)
    for text in typed() if arguments.prompt is None else [arguments.prompt]:
        if arguments.prompt is None and text.strip() == "/new":
            conversation.messages = list(opening)
            continue
        try:
            answer(conversation, as_text(text), times, arguments)
        except TooLong as error:
            advice = "Say less, or give a longer --context"
            problem = f"The conversation is past the context: {error}. {advice}"
            if arguments.prompt is not None or not sys.stdin.isatty():
                raise UsageError(f"{problem}.") from None
            print(f"{problem}, or start afresh with /new.", file=sys.stderr)


def steady_rate(times: list[float], in_bursts: bool = False) -> float | None:
    """Return tokens a second, leaving out the prompt, and the pauses in which `jit` captures."""
    gaps = [later - earlier for earlier, later in zip(times[1:], times[2:])]
    if not gaps:
        return None
    usual = sorted(gaps)[len(gaps) * 9 // 10 - 1 if in_bursts else len(gaps) // 2]
    pauses = [n for n, gap in enumerate(gaps) if gap > 5 * usual]
    steady = gaps[max(pauses, default=-1) + 1 :] or gaps[: pauses[0]] or gaps
    return len(steady) / sum(steady)


def answer(conversation: Any, text: str, times: list[float], arguments: argparse.Namespace) -> None:
    pieces = []
    try:
        for piece in conversation.say(text, arguments.tokens):
            pieces.append(piece)
            if not arguments.json:
                print(printable(piece), end="", flush=True)
    except KeyboardInterrupt:
        if arguments.prompt is not None or not sys.stdin.isatty():
            raise
    rate, count = steady_rate(times, in_bursts=bool(arguments.draft)), max(0, len(times) - 1)
    if arguments.json:
        first = times[1] - times[0] if count else None
        facts = {"tokens": count, "tokens_per_second": rate, "first_token_seconds": first}
        print(json.dumps({"text": "".join(pieces), **facts}), flush=True)
    else:
        print(flush=True)
        print(f"[{count} tokens{f', {rate:.0f} a second' if rate else ''}]", file=sys.stderr)
