"""Fine-tune a published language model on your own text, by LoRA, for `chat` to load."""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from bowdrill import console
from bowdrill.chatting.files import DEFAULT
from bowdrill.errors import UsageError
from bowdrill.recipes.support import runs

EPOCHS = 1
IGNORED = -1  # A target that is not to be learned.


def model_name(text: str) -> str:
    """An argparse type. The run must find a folder again, from wherever `chat` is started."""
    folder = Path(text).expanduser()
    return str(folder.resolve()) if folder.is_dir() else text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", metavar="FILE", required=True, help="any text, or conversations in a .jsonl")
    add("--model", type=model_name, default=DEFAULT, help=f"as for chat (default: {DEFAULT})")
    add("--rank", type=runs.count, default=8, help="default: 8")
    add("--alpha", type=console.positive, default=16, help="a change is scaled by alpha / rank")
    add("--context", type=runs.count, default=128, help="tokens seen at once (default: 128)")
    add("--batch-size", type=runs.count, default=2, help="default: 2")
    add("--lr", type=console.positive, default=0.001, help="default: 0.001")


def tasks(arguments: argparse.Namespace) -> list[str]:
    return ["chat"]


def _from_text(model: Any, text: str, context: int) -> list[list[tuple[int, int]]]:
    tokens = model.tokenizer.encode_parts([text])
    pairs = list(zip(tokens, tokens[1:]))
    return [pairs[start : start + context] for start in range(0, len(pairs), context)]


def _from_conversation(model: Any, messages: list[dict[str, str]]) -> list[tuple[int, int]]:
    """Only the assistant's tokens are to be learned."""
    tokens = model.template(messages, invites=False)
    targets = [IGNORED] * len(tokens)
    for n, message in enumerate(messages):
        if message["role"] == "assistant":
            prompt, whole = model.template(messages[:n]), model.template(messages[: n + 1], False)
            shared = next((k for k, (a, b) in enumerate(zip(prompt, whole)) if a != b), len(prompt))
            targets[shared : len(whole)] = tokens[shared : len(whole)]
    return list(zip(tokens, targets[1:]))


def examples(model: Any, file: Path, context: int) -> Any:
    """Return (examples, length, 2): each token, and the target after it."""
    import numpy as np

    from bowdrill.datasets import conversations

    if file.suffix.lower() != ".jsonl":
        rows = _from_text(model, conversations.read_text(file), context)
    else:
        rows = []
        for number, messages in conversations.read(file):
            rows.append(_from_conversation(model, messages))
            if len(rows[-1]) > context:
                raise UsageError(
                    f"Line {number} of {file} has {len(rows[-1])} tokens. Give a longer --context."
                )
    if len(rows) < 2:
        advice = "Give more, or for plain text a shorter --context"
        raise UsageError(f"{file} has too little both to learn from and to test on. {advice}.")
    length = max(map(len, rows))
    return np.array([row + [(0, IGNORED)] * (length - len(row)) for row in rows])


def prepare(arguments: argparse.Namespace) -> runs.Job:
    import bowdrill as torch
    from bowdrill.chatting.models import Model
    from module4_nn.chat import teach
    from module4_nn.lora import adapt

    published, size = Model(arguments.model), arguments.batch_size
    if published.changes:
        raise UsageError(f"{arguments.model} is a run. Add --resume to go on with it, as --out.")
    if arguments.device != "cpu":
        raise UsageError("A published model's matrices are packed for the CPU: leave out --device.")
    rows = examples(published, Path(arguments.data).expanduser(), arguments.context)
    held_out = max(1, len(rows) // 10)
    train, test = rows[:-held_out], rows[-held_out:]
    model = published.load(bits=32, room=3 * size * rows.shape[1] * published.config.heads)
    learned = torch.nn.Module()  # The changes alone, so that a run's files are small.
    vars(learned).update(adapt(model, arguments.rank, arguments.alpha))
    optimiser, size = torch.optim.Adam(learned.parameters(), arguments.lr), min(size, len(train))

    def tensors(batch: Any) -> tuple[Any, Any]:
        return torch.tensor(batch[..., 0]), torch.tensor(batch[..., 1])

    def epoch(random: Random) -> Iterator[tuple[Any, Any]]:
        order = random.sample(range(len(train)), len(train))
        return (tensors(train[order[n * size :][:size]]) for n in range(len(train) // size))

    def evaluate() -> dict[str, float]:
        loss = partial(torch.nn.functional.cross_entropy, ignore_index=IGNORED, reduction="sum")
        with torch.no_grad():
            total = sum(loss(model(x), y).item() for x, y in map(tensors, test))
        return {"test_loss": total / (test[..., 1] != IGNORED).sum()}

    before = evaluate()["test_loss"]
    return runs.Job(
        learned,
        optimiser,
        batches=epoch,
        steps=len(train) // size,
        evaluate=lambda: evaluate() | {"test_loss_before": before},
        data=runs.checksum(rows),
        summary=f"{len(train):,} examples to learn from, and the last {len(test):,} to test on",
        step=partial(teach, model, optimiser),
        show=lambda: "To talk to it, give this run's folder to `chat` as its --model.",
    )
