"""A published model's files: in a folder, or on the Hugging Face hub, whence they come once."""

import importlib.util
import json
import sys
from pathlib import Path
from typing import Any

from bowdrill import console
from bowdrill.errors import UsageError

DEFAULT = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Files:
    def __init__(self, model: str) -> None:
        self.model, folder = model, Path(model).expanduser()
        self.folder = folder if folder.is_dir() else None
        if self.folder is None and (folder.exists() or model.startswith((".", "/", "~"))):
            raise UsageError(f"{model} is not a folder. Name the folder that holds config.json.")

    def __str__(self) -> str:
        return self.model

    def find(self, name: str) -> Path | None:
        """Return a file, or None if the model has none of that name."""
        if Path(name).name != name:
            raise UsageError(f"{self} names the file {name!r}, which is not in its own folder.")
        if self.folder:
            return self.folder / name if (self.folder / name).is_file() else None
        if not importlib.util.find_spec("huggingface_hub"):
            install = console.quote(sys.executable, "-m", "pip", "install", "huggingface_hub")
            raise UsageError(f"{self} is not a folder. To fetch it from the hub, first: {install}")
        import huggingface_hub as hub

        try:
            known = hub.try_to_load_from_cache(self.model, name)  # This needs no network.
            if known is not None:
                return Path(known) if isinstance(known, str) else None
            return Path(hub.hf_hub_download(self.model, name))
        except Exception as error:  # The hub's client raises errors of many unrelated kinds.
            is_absent = isinstance(error, hub.errors.EntryNotFoundError)
            if is_absent and not isinstance(error, hub.errors.LocalEntryNotFoundError):
                return None
            raise UsageError(
                f"{self} is not a folder, and its {name} cannot be fetched from the Hugging Face "
                f"hub: {str(error).partition(chr(10))[0]}\n"
                "Check the name and the connection, or name a folder that holds the model."
            ) from error

    def path(self, name: str) -> Path:
        if (found := self.find(name)) is None:
            raise UsageError(f"{self} has no {name}. Fetch the whole model, or choose another.")
        return found

    def damaged(self, name: str, why: object) -> UsageError:
        return UsageError(f"{self.path(name)} is damaged: {why}. Delete it, and fetch it again.")

    def json(self, name: str) -> dict[str, Any]:
        try:
            found = json.loads(self.path(name).read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise self.damaged(name, error) from error
        if not isinstance(found, dict):
            raise self.damaged(name, "it does not hold a JSON object")
        return found
