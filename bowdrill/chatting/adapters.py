"""What `train lora` has learned, read from its run's checkpoint."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import bowdrill as torch
from bowdrill.chatting.weights import Change
from bowdrill.errors import UsageError
from module4_nn.lora import merged

CHECKPOINT, VERSION = "checkpoint.safetensors", 1
MISFIT = "This run does not fit its model, which must have changed. Train again."


class Adapter(NamedTuple):
    base: str  # The model that it changes.
    changes: dict[str, Change]


def is_run(model: str) -> bool:
    folder = Path(model).expanduser()
    return (folder / CHECKPOINT).is_file() and not (folder / "config.json").exists()


def _changed(first: Any, second: Any, scale: float, rows: Any, start: int) -> Any:
    if len(first) != rows.shape[1] or second.shape[1] < start + len(rows):
        raise UsageError(MISFIT)
    return merged(rows, first, second[:, start : start + len(rows)], scale)


def read_adapter(run: str) -> Adapter:
    file = Path(run).expanduser() / CHECKPOINT
    try:
        state = torch.load(file)
        settings, learned = state["settings"], state["model"]
        if state["version"] != VERSION or settings["recipe"] != "lora":
            raise ValueError(f"it is not from `train lora`, of version {VERSION}")
        scale = settings["alpha"] / settings["rank"]
        changes: dict[str, Change] = {
            name: partial(_changed, learned[f"{name}.U"], learned[f"{name}.V"], scale)
            for name in (key.removesuffix(".U") for key in learned if key.endswith(".U"))
        }
        return Adapter(settings["model"], changes)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise UsageError(f"Cannot use {file}: {error}. Name a model, or a run of lora.") from error
