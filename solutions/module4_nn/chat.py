"""Milestone: talk to a language model, on your own tokenizer, layers, cache and kernels.

A chat model only continues text. A *template* writes the conversation out as a text that ends just
where the answer should begin, and the model has learned to write a special token when it is done.
Here you write that loop, and the one that teaches a model to say something new.

Afterwards, `python drill.py chat` runs a published model through this file. Use no NumPy.
"""

import codecs
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

from module2_tensors.given.tensor import Tensor
from module4_nn.byte_pairs import Tokenizer
from module4_nn.cross_entropy import cross_entropy
from module4_nn.kv_cache import Reader
from module4_nn.sampling import sample

Message = dict[str, str]  # A "role", which is "system", "user" or "assistant", and its "content".
Writer = Callable[[list[int]], Iterator[int]]  # Continues some tokens, for ever.


class TooLong(Exception):
    """A conversation leaves the model no room to answer."""


def continued(
    reader: Reader, prompt: Sequence[int], temperature: float, top_k: int | None = None
) -> Iterator[int]:
    """Continue a prompt for ever, by your `sample`. Run the model only when a token is wanted."""
    # SOLUTION
    tokens = list(prompt)
    while True:
        tokens.append(sample(reader(tokens), temperature, top_k).item())
        yield tokens[-1]


def streamed(tokenizer: Tokenizer, tokens: Iterable[int]) -> Iterator[str]:
    """Yield text as soon as it is certain, which joins to `decode(tokens)`. None of it is empty.

    The trap is a letter whose bytes lie in several tokens.

    >>> list(streamed(Tokenizer([b"a\\xc3", b"\\xa9"], {}, {}), [0, 1]))
    ['a', 'é']
    """
    # SOLUTION
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    for token in tokens:
        if text := decoder.decode(tokenizer.pieces[token]):
            yield text
    if text := decoder.decode(b"", final=True):
        yield text


class Conversation:
    """`template(messages)` gives the prompt's tokens. An answer ends at any token of `stops`."""

    def __init__(
        self, tokenizer: Tokenizer, template: Callable[[list[Message]], list[int]], write: Writer,
        stops: Collection[int], context: int,
    ) -> None:  # fmt: skip
        self.tokenizer, self.template, self.write = tokenizer, template, write
        self.stops, self.context, self.messages = stops, context, list[Message]()

    def say(self, text: str, most: int) -> Iterator[str]:
        """Yield the answer to a user's text as it comes, and add both to `messages`.

        The answer has at most `most` tokens, and with its prompt at most `context`. Ask the writer
        for no more. A stop is no part of it. If there is no room for even one token, raise TooLong
        and keep nothing. If the caller stops listening, keep what it has heard.
        """
        # SOLUTION
        question = {"role": "user", "content": text}
        prompt = self.template([*self.messages, question])
        if len(prompt) >= self.context:
            raise TooLong(f"it has {len(prompt):,} tokens, and there is room for {self.context:,}")

        def tokens() -> Iterator[int]:
            for _, token in zip(range(min(most, self.context - len(prompt))), self.write(prompt)):
                if token in self.stops:
                    return
                yield token

        self.messages += question, (answer := {"role": "assistant", "content": ""})
        for piece in streamed(self.tokenizer, tokens()):
            answer["content"] += piece
            yield piece


def teach(model: Any, optimiser: Any, inputs: Tensor, targets: Tensor) -> Tensor:
    """Take one step towards `targets`, and return the loss before it, with no history.

    Both are (batch, length). A target of -1 is not to be learned, as it is padding or the user's
    own words. The loss is the mean over the others. Read no tensor's value, so that `jit` can
    replay this.
    """
    # SOLUTION
    optimiser.zero_grad()
    counts = (targets >= 0).flatten()
    each = cross_entropy(model(inputs).flatten(0, 1), targets.flatten().clamp(min=0))
    mean = (each * counts).sum() / counts.sum()
    mean.backward()
    optimiser.step()
    return mean.detach()
