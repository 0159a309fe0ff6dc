"""The Transformer as it is built today, in Llama and its many relations.

It has GPT-2's outline, and four changes. The norm is simpler, and the small network has a gate.
Position is not added at the start, but turns the queries and the keys. And several heads share one
key and value, which saves most of what must be remembered of each token.

`given/inference/parts.py` has the sizes and the layers. Use no NumPy; loop over nothing but blocks.
"""

from collections.abc import Callable

from module2_tensors.given import compute
from module2_tensors.given.joining import cat
from module2_tensors.given.tensor import Tensor
from module4_nn.attention import attention_weights, merge_heads, penalty, split_heads
from module4_nn.given.inference.parts import Config, Parts, RandomParts
from module4_nn.given.layers.containers import ModuleList
from module4_nn.given.module import Module

# From a layer's number, and its queries, keys and values for some tokens, to their answers.
Attend = Callable[[int, Tensor, Tensor, Tensor], Tensor]


def rms_norm(x: Tensor, gain: Tensor, eps: float) -> Tensor:
    """Return `gain * x / sqrt(mean(x**2) + eps)` along the last axis. No mean is subtracted.

    >>> from module2_tensors.given.creation import tensor
    >>> rms_norm(tensor([2.0, 2.0]), tensor([1.0, 3.0]), eps=0.0).tolist()
    [1.0, 3.0]
    """
    raise NotImplementedError("rms_norm")


def swiglu(x: Tensor) -> Tensor:
    """Cut the last axis into a gate and then a signal. Return `gate * sigmoid(gate) * signal`.

    >>> from module2_tensors.given.creation import tensor
    >>> swiglu(tensor([100.0, 0.0, 2.0, 5.0])).tolist()
    [200.0, 0.0]
    """
    raise NotImplementedError("swiglu")


def rotated(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Take the last axis of `x` as points in a plane, and turn each anticlockwise by its angle.

    The first half holds the points' first coordinates, and the second half their second: that is
    how published weights expect it, and not as neighbours. `cos` and `sin` are half as long.

    >>> from module2_tensors.given.creation import tensor
    >>> rotated(tensor([1.0, 2.0, 3.0, 4.0]), tensor([1.0, 0.0]), tensor([0.0, 1.0])).tolist()
    [1.0, -4.0, 3.0, 2.0]
    """
    raise NotImplementedError("rotated")


def grouped_attention(query: Tensor, key: Tensor, value: Tensor, places: Tensor) -> Tensor:
    """Return the answers for `query` (..., heads, queries, size), in the same shape.

    `key` and `value` are (..., groups, keys, size), and key k is that of place k. Neighbouring
    heads share a group. Query q is at `places[q]`, and may see no later key. Do not repeat the keys
    for each head: that would undo the saving.
    """
    raise NotImplementedError("grouped_attention")


class Block(Module):
    def __init__(self, config: Config, parts: Parts, number: int) -> None:
        super().__init__()
        self.config, self.number, name = config, number, f"blocks.{number}"
        width, size, heads, groups = config.width, config.size, config.heads, config.groups
        self.attention_gain = parts.gain(f"{name}.attention_gain", width)
        self.project = parts.matrix(f"{name}.project", width, (heads + 2 * groups) * size)
        self.combine = parts.matrix(f"{name}.combine", heads * size, width)
        self.feed_gain = parts.gain(f"{name}.feed_gain", width)
        self.expand = parts.matrix(f"{name}.expand", width, 2 * config.hidden)
        self.contract = parts.matrix(f"{name}.contract", config.hidden, width)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor, attend: Attend) -> Tensor:
        """Add to `x` (..., length, width) its attention, and then its gated network.

        Each reads its own norm of the signal. `project` gives all the query heads, then the keys,
        and then the values. Turn the queries and keys, but not the values, and pass them to
        `attend`, after this block's number. The network is `expand`, `swiglu` and `contract`.
        """
        raise NotImplementedError("forward")


class Llama(Module):
    """`rates` has the angle by which each of a head's points turns from one place to the next."""

    def __init__(self, config: Config, parts: Parts | None = None) -> None:
        super().__init__()
        self.config, parts = config, parts or RandomParts()
        self.table = parts.matrix("table", config.width, config.vocabulary)
        self.blocks = ModuleList(Block(config, parts, n) for n in range(config.depth))
        self.gain = parts.gain("gain", config.width)
        self.head = (
            None if config.is_tied else parts.matrix("head", config.width, config.vocabulary)
        )
        self.register_buffer("rates", config.rates(), persistent=False)

    def read(self, tokens: Tensor, places: Tensor, attend: Attend) -> Tensor:
        """Return the signal after the last block, for tokens (..., length) at places (length,).

        `self.table.rows(tokens)` is their embedding. Work out the angles once, for all the blocks.
        """
        raise NotImplementedError("read")

    def scores(self, x: Tensor) -> Tensor:
        """Return the logits for such a signal. This is done for you."""
        return (self.head or self.table)(rms_norm(x, self.gain, self.config.eps))

    def forward(self, tokens: Tensor) -> Tensor:
        """Map texts (..., length) to logits (..., length, vocabulary). This is done for you."""
        places = compute.counting(tokens.shape[-1:], tokens.device)

        def attend(number: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            return grouped_attention(query, key, value, places)

        return self.scores(self.read(tokens, places, attend))
