"""A model's chat template is a program from a stranger, so it runs in Jinja's sandbox."""

import json
import re
import secrets
import time
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from bowdrill.chatting.files import Files
from bowdrill.errors import UsageError
from module4_nn.byte_pairs import Tokenizer

SETTINGS, OWN_FILE = "tokenizer_config.json", "chat_template.jinja"


def _refuse(message: str) -> None:
    raise TemplateError(message)


def named_tokens(settings: dict[str, Any]) -> dict[str, str]:
    """Return such strings as `eos_token`, which a file may write alone or inside an object."""
    found = {name: x for name, x in settings.items() if name.endswith("_token")}
    found = {name: x.get("content") if isinstance(x, dict) else x for name, x in found.items()}
    return {name: text for name, text in found.items() if isinstance(text, str)}


def _source(files: Files) -> str:
    source = files.json(SETTINGS).get("chat_template")
    if isinstance(source, list):
        usual = (x for x in source if isinstance(x, dict) and x.get("name") == "default")
        source = next(usual, {}).get("template")
    if source is None and (file := files.find(OWN_FILE)):
        source = file.read_text(encoding="utf-8-sig", errors="replace")
    if not isinstance(source, str):
        raise UsageError(f"{files} has no chat template. Choose a model that was trained to chat.")
    return source


class Template:
    """Turns messages into tokens. Text in a message that looks like a special token stays text."""

    def __init__(self, files: Files, tokenizer: Tokenizer) -> None:
        self.files, self.tokenizer = files, tokenizer
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        sandbox.filters["tojson"] = lambda x, **how: json.dumps(x, **{"ensure_ascii": False} | how)
        sandbox.globals |= {"raise_exception": _refuse, "strftime_now": time.strftime}
        try:
            self.template = sandbox.from_string(_source(files), named_tokens(files.json(SETTINGS)))
        except (TemplateError, RecursionError) as error:
            raise self._unusable(error) from error

    def _unusable(self, error: Exception) -> UsageError:
        return UsageError(f"The chat template of {self.files} cannot be used: {error}")

    def __call__(self, messages: Sequence[dict[str, str]], invites: bool = True) -> list[int]:
        """With `invites`, end where the assistant's next message begins."""
        mark, pieces = secrets.token_hex(8), self.tokenizer.pieces

        def hidden(text: str) -> str:
            parts = self.tokenizer.parts(text)
            return "".join(f"{mark}{x}{mark}" if isinstance(x, int) else x for x in parts)

        def shown(text: str) -> str:
            return re.sub(rf"{mark}(\d+){mark}", lambda found: pieces[int(found[1])].decode(), text)

        safe = [message | {"content": hidden(message["content"])} for message in messages]
        try:
            text = self.template.render(messages=safe, add_generation_prompt=invites)
            text.encode()
        except Exception as error:  # A template can raise whatever Python's operators do.
            raise self._unusable(error) from error
        if not text:
            raise self._unusable(ValueError("it writes nothing"))
        parts = self.tokenizer.parts(text)
        return self.tokenizer.encode_parts([shown(x) if isinstance(x, str) else x for x in parts])
