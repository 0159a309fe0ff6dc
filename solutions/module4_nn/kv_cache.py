"""To write its thousandth token, `generate` reads the first 999 again. It need not.

No token sees a later one, so a token's keys and values never change once they are made. Keep them,
and a new token goes through the model alone. Use no NumPy.
"""

from collections.abc import Callable, Sequence

from module2_tensors.given.creation import zeros
from module2_tensors.given.tensor import Tensor
from module4_nn.modern_block import grouped_attention

# From some new tokens, the place of the first, and a count, to the logits of the last so many.
Run = Callable[[list[int], int, int], Tensor]


class Cache:
    """For each layer, the keys and the values of places 0 up to `room`: (groups, room, size)."""

    def __init__(self, depth: int, groups: int, room: int, size: int, device: str = "cpu") -> None:
        self.keys = [zeros(groups, room, size, device=device) for _ in range(depth)]
        self.values = [zeros(groups, room, size, device=device) for _ in range(depth)]

    def attend(
        self, places: Tensor, number: int, query: Tensor, key: Tensor, value: Tensor
    ) -> Tensor:
        """Store a layer's new keys and values (groups, length, size) at `places`, and answer.

        What lies at later places is stale but finite, and must have no effect.
        `x.scatter_(axis, index, new)` stores in place. The trap is `jit`: it can replay a token
        only if every place runs the same operations on the same shapes. So never read the value of
        `places`, even to slice by it.
        """
        # SOLUTION
        index = places.view(1, -1, 1).expand(key.shape)
        self.keys[number].scatter_(1, index, key)
        self.values[number].scatter_(1, index, value)
        return grouped_attention(query, self.keys[number], self.values[number], places)


class Reader:
    """Lets a model with a cache be asked about whole texts. `seen` is the text in its cache."""

    def __init__(self, run: Run) -> None:
        self.run, self.seen = run, list[int]()

    def __call__(self, tokens: Sequence[int], count: int = 1) -> Tensor:
        """Return the logits (count, vocabulary) after each of a text's last `count` tokens.

        Call `run` once, on as few tokens as will do. The text may go on from the last, part from it
        half way, or be just the same: no logits are kept. The caller may change its list later. If
        `run` raises, as on Ctrl-C, the cache may be spoilt from the place that it began at.

        >>> reader = Reader(lambda tokens, start, count: (tokens, start))
        >>> reader([5, 6, 7]), reader([5, 6, 7, 8]), reader([5, 9])
        (([5, 6, 7], 0), ([8], 3), ([9], 1))
        """
        # SOLUTION
        shared, most = 0, min(len(self.seen), len(tokens) - count)
        while shared < most and self.seen[shared] == tokens[shared]:
            shared += 1
        del self.seen[shared:]
        logits = self.run(list(tokens[shared:]), shared, count)
        self.seen = list(tokens)
        return logits
