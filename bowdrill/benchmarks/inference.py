"""`bench --chat`: a published model's tokens, prompts, batches, start-up, memory and perplexity."""

import importlib
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import bowdrill as torch
from bowdrill.benchmarks import timing
from bowdrill.benchmarks.contenders import Runner
from bowdrill.benchmarks.session import Disagreement
from bowdrill.chatting.models import Model
from bowdrill.course.lessons import CHAPTERS
from module4_nn.given.inference.engine import PATIENCE, Engine
from module4_nn.given.inference.requests import Work

Row = dict[str, Any]

PLACE, PROMPT, REQUESTS, STRETCHES = 128, 512, 8, 16
ROOM = 2048
LEAST_CORRELATION = {32: 0.999, 16: 0.999, 8: 0.99, 4: 0.8}  # Of our logits with a peer's.


def held_out(model: Model) -> list[int]:
    """The course's own chapters, which are newer than the default model."""
    texts = (file.read_text("utf-8") for file in sorted(CHAPTERS.glob("*.md")))
    return model.tokenizer.encode("\n".join(texts))[: STRETCHES * PROMPT]


def perplexity(llama: Any, tokens: list[int]) -> float:
    """Each stretch is read afresh, and every token but its first is scored."""
    reader, losses = Engine(llama, PROMPT, compiles=False).reader(), []
    for start in range(0, len(tokens) - PROMPT + 1, PROMPT):
        stretch = tokens[start : start + PROMPT]
        logits, targets = reader(stretch[:-1], PROMPT - 1), torch.tensor(stretch[1:])
        losses.append(torch.nn.functional.cross_entropy(logits, targets).item())
    return math.exp(sum(losses) / len(losses))


def _race(name: str, ways: dict[str, Callable[[], Any]], rounds: int, least: float = -1) -> Row:
    """The first way is ours. The second, if there is one, must give logits like ours."""
    runners = {who: Runner(way, lambda x: np.array(x).ravel()) for who, way in ways.items()}
    for _ in range(PATIENCE):
        first_calls = {who: timing.call(runner)[0] for who, runner in runners.items()}
    ours, *others = (timing.warm_up(runner)[1][-1] for runner in runners.values())
    us, peer = [*ways, None][:2]
    if any(np.corrcoef(ours[: len(other)], other)[0, 1] < least for other in others):
        raise Disagreement(f"On {name}, the result differs from that of {peer}.")
    times = timing.race(runners, first_calls, rounds)
    row: Row = {"name": name, "peer": peer}
    for prefix, who in ("", us), ("peer_", peer):
        found = times.get(who or "")
        facts = {"seconds": found and found.seconds, "spread": found and found.spread}
        facts |= {"first_call_seconds": None, "peak_bytes": None}
        row |= {prefix + field: value for field, value in facts.items()}
    return row


def _token(model: Model, llama: Any, bits: int, text: list[int], threads: int, rounds: int) -> Row:
    reader, tokens = Engine(llama, ROOM).reader(), text[: PLACE + 1]
    ways: dict[str, Callable[[], Any]] = {"bowdrill": lambda: reader(tokens)}
    with ExitStack() as stack:
        if "llama_cpp" in sys.modules and bits != 16:
            peer = importlib.import_module("bowdrill.benchmarks.in_llama_cpp")
            file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "model.gguf")
            peer.write_gguf(model, bits, file)
            theirs = peer.LlamaCpp(file, model.config.vocabulary, ROOM, threads)
            stack.callback(theirs.close)
            theirs(tokens, 0)
            ways["llama.cpp"] = lambda: theirs(tokens, PLACE)
        return _race(f"token-{bits}", ways, rounds, LEAST_CORRELATION[bits])


def _prompt(model: Model, llama: Any, bits: int, text: list[int], rounds: int) -> Row:
    engine, table = Engine(llama, ROOM), list[int]()
    engine.pages.resize(table, PROMPT)
    work = [Work(text[:PROMPT], 0, table, wanted=1)]
    ways: dict[str, Callable[[], Any]] = {"bowdrill": lambda: engine(work)}
    if "transformers" in sys.modules:
        pytorch, models = sys.modules["torch"], sys.modules["transformers"].AutoModelForCausalLM
        folder = model.files.path("config.json").parent
        theirs = models.from_pretrained(folder, dtype="float32", use_kernels=False)
        tokens = pytorch.tensor([text[:PROMPT]])
        ways["transformers"] = pytorch.no_grad()(lambda: theirs(tokens, logits_to_keep=1).logits)
    return _race(f"prompt-{bits}", ways, rounds, LEAST_CORRELATION[bits])


def _batch(llama: Any, bits: int, text: list[int], rounds: int) -> Row:
    """Beside one request alone. So the tokens a second grow by REQUESTS over this row's ratio."""
    engine, batch = Engine(llama, ROOM), []
    for n in range(REQUESTS):
        tokens, table = text[n * PLACE :][: PLACE + 1], list[int]()
        engine.pages.resize(table, len(tokens))
        engine([Work(tokens[:-1], 0, table, wanted=0)])
        batch.append(Work(tokens[-1:], PLACE, table, wanted=1))
    ways = {"bowdrill": lambda: engine(batch), "one request": lambda: engine(batch[:1])}
    return _race(f"{REQUESTS}-requests-{bits}", ways, rounds, 0.999)


def _command(name: str, bits: int, prompt: str, tokens: int) -> tuple[float, int]:
    """Return the seconds that `chat` takes in all, and the most memory that it was seen to have."""
    words = ["--model", name, f"--bits={bits}", f"--prompt={prompt}", f"--tokens={tokens}"]
    command, began, peak = [sys.executable, "-P", "-m", "bowdrill", "chat", *words], time.time(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    if process.returncode:
        raise Disagreement(f"`chat` failed, at {bits} bits.")
    return time.time() - began, peak


def _whole(model: Model, name: str, llama: Any, bits: int, text: list[int]) -> Row:
    long = model.tokenizer.decode(text[:PROMPT])
    _command(name, bits, "Hello", 1)  # Each first run fills the cache of kernels.
    _command(name, bits, long, 32)
    config, weights = model.config, llama.state_dict().values()
    return {
        "name": f"command-{bits}",
        "first_token_seconds": _command(name, bits, "Hello", 1)[0],
        "peak_bytes": _command(name, bits, long, 32)[1],
        "weight_bytes": sum(x.numel() * x.element_size() for x in weights),
        "cache_bytes": (PROMPT + 64) * config.depth * 2 * config.groups * config.size * 4,
    }


def measure(name: str, prefixes: Sequence[str], threads: int, rounds: int) -> Iterator[Row]:
    """Yield the rows whose names begin with any of the prefixes, or all of them."""
    model = Model(name)
    text = held_out(model)
    for bits in 32, 16, 8, 4:
        kinds = "token", "prompt", f"{REQUESTS}-requests", "command", "perplexity"
        wanted = [x for x in kinds if f"{x}-{bits}".startswith((*prefixes,) or "")]
        llama = model.load(bits) if wanted else None
        if "token" in wanted:
            yield _token(model, llama, bits, text, threads, rounds)
        if "prompt" in wanted:
            yield _prompt(model, llama, bits, text, rounds)
        if f"{REQUESTS}-requests" in wanted:
            yield _batch(llama, bits, text, rounds)
        if "command" in wanted:
            yield _whole(model, name, llama, bits, text)
        if "perplexity" in wanted:
            yield {"name": f"perplexity-{bits}", "perplexity": perplexity(llama, text)}


def line(row: Row) -> str:
    """Show a row that is not a race."""
    if "perplexity" in row:
        return f"{row['name']:23}{row['perplexity']:.3f}"
    sizes = (row[f"{part}_bytes"] / 1e6 for part in ("peak", "weight", "cache"))
    memory = "{:.0f} MB at the peak, with {:.0f} of weights and {:.0f} of cache".format(*sizes)
    return f"{row['name']:23}first token after {row['first_token_seconds']:.1f} s; {memory}"
