"""A model that scores the next token can write: choose one, append it, and ask again.

Always choosing the best soon goes round in circles, so draw by softmax's probabilities instead.
That needs no softmax. Add independent noise of just the right shape, Gumbel's, to every logit, and
take the largest: each wins exactly as often as softmax says. Use no NumPy, and no `multinomial`.
"""

import math
from collections.abc import Callable, Iterator

from module0_operators.given.primitives import log
from module2_tensors.given import compute, randomness
from module2_tensors.given.joining import cat
from module2_tensors.given.tensor import Tensor
from module2_tensors.recording import no_grad


def gumbel(noise: float) -> float:
    """Turn uniform noise into Gumbel's: -log(-log(noise)). This is a scalar operator.

    The noise is a multiple of 2**-24 that is below 1, but may be 0. Take that as 2**-25: a result
    of -inf would make the only token that is allowed lose to those that are not.

    >>> round(gumbel(0.5), 4), round(gumbel(0.0), 4)
    (0.3665, -2.8524)
    """
    raise NotImplementedError("gumbel")


def keep_top(logits: Tensor, k: int) -> Tensor:
    """Set to -inf every logit that is less than the k-th largest along the last axis.

    Thousands of absurd tokens add up to a real chance of nonsense, and this removes it. `k` is at
    least 1, and may be more than there are logits. `x.topk(k).values` holds the k largest along the
    last axis, largest first, and `x.masked_fill(mask, value)` returns a copy with `value` wherever
    the mask is true.

    >>> from module2_tensors.given.creation import tensor
    >>> keep_top(tensor([[-1.0, -3.0, -2.0]]), 2).tolist()
    [[-1.0, -inf, -2.0]]
    """
    raise NotImplementedError("keep_top")


def sample(logits: Tensor, temperature: float = 1.0, top_k: int | None = None) -> Tensor:
    """Draw a token from each row of logits (batch, vocabulary), and return them as (batch,).

    The chances are softmax(logits / temperature), among the `top_k` best if that is given. A
    temperature of 0 means the best, or the first of equals. Every logit needs noise of its own,
    from `randomness.uniform(shape, dtype, device)`. `x.argmax(axis)` says where the largest is.
    Leave `logits` as it is.

    >>> from module2_tensors.given.creation import tensor
    >>> sample(tensor([[0.0, 1.0], [100.0, 0.0]]), temperature=0).tolist()
    [1, 0]
    """
    raise NotImplementedError("sample")


def generate(
    model: Callable[[Tensor], Tensor], tokens: Tensor, context: int, temperature: float = 1.0,
    top_k: int | None = None,
) -> Iterator[Tensor]:  # fmt: skip
    """Continue tokens (batch, length) for ever, and yield each new one as (batch,).

    The model maps tokens to logits (batch, length, vocabulary), of which only the last position's
    are news. Never show it more than the latest `context` tokens, and record no history. Yield
    outside `no_grad`, or gradients will stay off for the caller too. `cat(tensors, axis)` joins
    tensors end to end. Run the model once a token.

    >>> from module2_tensors.given.creation import eye, tensor
    >>> writer = generate(lambda tokens: eye(3)[(tokens + 1) % 3], tensor([[0]]), 8, temperature=0)
    >>> [next(writer).item() for _ in range(4)]
    [1, 2, 0, 1]
    """
    raise NotImplementedError("generate")
