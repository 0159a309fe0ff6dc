"""What a server is asked for, and what it asks of a model."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(eq=False)
class Request:
    """A prompt to be continued, for `most` tokens or until one of the `stops` has been written."""

    prompt: list[int]
    most: int
    stops: Collection[int] = ()
    answer: list[int] = field(default_factory=list)
    table: list[int] = field(default_factory=list)  # Its pages.
    cached: int = 0  # How many of its tokens have their keys and values in those.

    @property
    def tokens(self) -> list[int]:
        return self.prompt + self.answer

    @property
    def is_done(self) -> bool:
        return len(self.answer) >= self.most or any(n in self.stops for n in self.answer[-1:])


class Work(NamedTuple):
    """Some new tokens of one text, the first of which is at the place `start`."""

    tokens: list[int]
    start: int
    table: list[int]  # The text's pages, which hold all the places before, and have room for these.
    wanted: int  # The logits of the last so many tokens are wanted.
