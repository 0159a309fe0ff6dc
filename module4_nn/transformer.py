"""The Transformer: attention carries news between positions, and a small network thinks at each.

Neither replaces the signal. Each reads a normalised copy of it, and adds its result back, so that
the gradient has a clear road from the loss to the first layer, however many there are.

This is exactly GPT-2. The layers are made for you, so that published weights can be loaded into
them by name: once you have also done `sampling`, try `python drill.py generate "Once upon"`.
Use no NumPy, and loop over nothing but blocks.
"""

from module2_tensors.given import compute
from module2_tensors.given.tensor import Tensor
from module4_nn.attention import SelfAttention
from module4_nn.given.layers.activations import GELU
from module4_nn.given.layers.basic import Embedding
from module4_nn.given.layers.containers import ModuleList, Sequential
from module4_nn.given.layers.norms import LayerNorm
from module4_nn.given.module import Module
from module4_nn.linear import Linear, linear


class Block(Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attention_norm, self.attention = LayerNorm(width), SelfAttention(width, heads)
        self.feed_norm = LayerNorm(width)
        self.feed = Sequential(Linear(width, 4 * width), GELU("tanh"), Linear(4 * width, width))

    def forward(self, x: Tensor) -> Tensor:
        """Add the `attention` of the normalised signal to it. Then do the same with `feed`.

        Each has its own norm, which is applied on the way in: never to the signal that is kept.

        >>> from module2_tensors.given.creation import ones
        >>> Block(4, heads=2)(ones(1, 3, 4)).shape
        (1, 3, 4)
        """
        raise NotImplementedError("forward")


class GPT(Module):
    """Scores every token of a vocabulary as the next one, after up to `context` tokens."""

    def __init__(self, vocabulary: int, context: int, width: int, heads: int, depth: int) -> None:
        super().__init__()
        self.context = context
        self.tokens, self.positions = Embedding(vocabulary, width), Embedding(context, width)
        self.blocks = ModuleList(Block(width, heads) for _ in range(depth))
        self.norm = LayerNorm(width)
        for table in self.tokens, self.positions:  # So that the first scores are not too certain.
            table.weight.data.mul_(width**-0.5)

    def forward(self, tokens: Tensor) -> Tensor:
        """Map tokens (batch, length) to logits (batch, length, vocabulary), for each next token.

        Attention cannot tell which key came first. So begin with each token's embedding plus that
        of its position, from `compute.counting((length,), device)`. Go through the blocks, and the
        last `norm`. There is no output layer: a token's score is the dot product with its own
        embedding, so use `self.tokens.weight` again, as the weight of `linear`.

        >>> from module2_tensors.given.creation import tensor
        >>> GPT(vocabulary=5, context=8, width=4, heads=2, depth=1)(tensor([[3, 1]])).shape
        (1, 2, 5)
        """
        raise NotImplementedError("forward")
