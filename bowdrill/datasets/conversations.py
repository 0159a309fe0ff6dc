"""A user's text, or their conversations: one to a line, as `{"messages": [...]}` in JSON."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from bowdrill.errors import UsageError

EXAMPLE = (
    '{"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Ho"}]}'
)


class Message(BaseModel):
    role: Literal["system", "user", "assistant"]
    content: str


class Line(BaseModel):
    messages: list[Message]


def read_text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UsageError(
            f"Cannot read {file}: {error}. It must be text, saved as UTF-8."
        ) from error


def read(file: Path) -> Iterator[tuple[int, list[dict[str, str]]]]:
    """Yield each conversation, after the number of its line."""
    for number, text in enumerate(read_text(file).split("\n"), 1):
        if not text.strip():
            continue
        try:
            messages = Line.model_validate_json(text).messages
            fault = "" if "assistant" in [x.role for x in messages[1:]] else "it has no answer"
        except ValidationError as error:
            first = error.errors()[0]
            fault = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
        if fault:
            raise UsageError(
                f"Cannot use line {number} of {file}: {fault}. Write each as {EXAMPLE}"
            )
        yield number, [message.model_dump() for message in messages]
