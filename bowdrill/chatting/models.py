"""A published model with its tokenizer, checked before the slow part begins."""

from functools import cached_property

import psutil

from bowdrill import console
from bowdrill.chatting import adapters
from bowdrill.chatting.files import Files
from bowdrill.chatting.settings import read_config
from bowdrill.chatting.template import SETTINGS, Template, named_tokens
from bowdrill.chatting.weights import PublishedParts
from bowdrill.errors import UsageError
from module4_nn.byte_pairs import Tokenizer
from module4_nn.given.inference import tokenizers
from module4_nn.modern_block import Llama

TOKENIZER = "tokenizer.json"
SPARE_BYTES = 300 << 20  # For the compiler, and for a prompt's signals.


class Model:
    """`name` is a folder, a name on the hub, or the folder of a run of `train lora`."""

    def __init__(self, name: str) -> None:
        adapter = adapters.read_adapter(name) if adapters.is_run(name) else None
        self.changes = adapter.changes if adapter else {}
        self.files = Files(adapter.base if adapter else name)
        self.config = read_config(self.files)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        file = self.files.json(TOKENIZER)
        try:
            tokenizer = tokenizers.published(file)
        except tokenizers.Unsupported as error:
            raise UsageError(
                f"The tokenizer of {self.files} is not supported: {error}. Choose another model."
            ) from None
        except (AttributeError, KeyError, TypeError, ValueError, tokenizers.regex.error) as error:
            raise self.files.damaged(TOKENIZER, repr(error)) from error
        if (spare := self.config.vocabulary - len(tokenizer.pieces)) < 0:
            raise UsageError(f"In {self.files}, {TOKENIZER} belongs to a larger model.")
        tokenizer.pieces = [*tokenizer.pieces, *[b""] * spare]  # A table is often padded.
        return tokenizer

    @cached_property
    def template(self) -> Template:
        return Template(self.files, self.tokenizer)

    @cached_property
    def stops(self) -> set[int]:
        """The tokens that end an answer. Each of three files may name some."""
        names = [
            name for name in ("config.json", "generation_config.json") if self.files.find(name)
        ]
        found = [self.files.json(name).get("eos_token_id") for name in names]
        found += [
            self.tokenizer.special.get(named_tokens(self.files.json(SETTINGS)).get("eos_token", ""))
        ]
        listed = (token for x in found for token in (x if isinstance(x, list) else [x]))
        return {token for token in listed if isinstance(token, int)}

    def _require_memory(self, weights: int, bits: int, room: int) -> None:
        config, free = self.config, psutil.virtual_memory().available
        cache = room * config.depth * 2 * config.groups * config.size * 4
        needed = weights * (5 if bits == 4 else bits) // 8 + cache + SPARE_BYTES
        if needed > free:
            raise UsageError(
                f"{self.files} needs about {needed / 1e9:.1f} GB at {bits} bits, of which "
                f"{cache / 1e9:.1f} is for {room:,} tokens, and {free / 1e9:.1f} GB is free. "
                "Use fewer --bits, a shorter --context, or a smaller model."
            )

    def load(self, bits: int, room: int = 0) -> Llama:
        """Return the model, if there is memory for it and for a cache of `room` tokens."""
        with console.progress_bar() as bar:
            parts = PublishedParts(self.files, bits, self.changes, lambda n: bar.advance(task, n))
            self._require_memory(parts.count(), bits, room)
            task = bar.add_task(f"loading at {bits} bits", total=parts.count())
            llama = Llama(self.config, parts)
        parts.require_all_used()
        if not self.changes.keys() <= dict(llama.named_modules()).keys():
            raise UsageError(adapters.MISFIT)
        return llama
