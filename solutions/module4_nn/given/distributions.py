"""`torch.distributions`: the few that policies and latent variables are usually drawn from."""

import math
from collections.abc import Sequence
from typing import Any

from module0_operators.given.dtypes import FLOAT_BITS
from module2_tensors.given import creation
from module2_tensors.given.arranging import broadcast_tensors
from module2_tensors.given.errors import DomainError
from module2_tensors.given.indices import demand
from module2_tensors.given.tensor import Size, Tensor
from module4_nn.given.layers.activations import softmax, softplus

HALF_LOG_TAU = math.log(math.tau) / 2


def _tensors(*values: Any) -> tuple[Tensor, ...]:
    like = next((x for x in values if isinstance(x, Tensor)), creation.zeros(()))
    return broadcast_tensors(*(x if isinstance(x, Tensor) else like.new_tensor(x) for x in values))


def _inside(probs: Tensor) -> Tensor:
    """Keep probabilities off 0 and 1, where their logarithms are infinite."""
    eps = 2.0 ** -FLOAT_BITS[probs.dtype][1]
    return probs.clamp(eps, 1 - eps)


class Distribution:
    """Subclasses give `log_prob` and `entropy`, and `rsample` or `sample`."""

    batch_shape: Size
    event_shape = Size()

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draw so that a gradient can pass back through the draw."""
        raise TypeError(f"{type(self).__name__} has no rsample: its draws have no slope")

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draw, with no history."""
        return self.rsample(sample_shape).detach()


class Normal(Distribution):
    """The bell curve."""

    def __init__(self, loc: Any, scale: Any, validate_args: bool | None = None) -> None:
        self.loc, self.scale = self.mean, self.stddev = _tensors(loc, scale)
        self.batch_shape = self.loc.shape
        if validate_args is not False:
            holds = (self.scale > 0) & ~self.loc.isnan()
            demand(holds, DomainError, "Normal: the scale must be above 0, and loc not NaN")

    @property
    def variance(self) -> Tensor:
        return self.scale**2

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.loc + self.scale * self.loc.new_empty(*sample_shape, *self.loc.shape).normal_()

    def log_prob(self, value: Tensor) -> Tensor:
        return -((value - self.loc) ** 2) / (2 * self.variance) - self.scale.log() - HALF_LOG_TAU

    def cdf(self, value: Tensor) -> Tensor:
        return (1 + ((value - self.loc) / self.scale / math.sqrt(2)).erf()) / 2

    def entropy(self) -> Tensor:
        return 0.5 + HALF_LOG_TAU + self.scale.log()


class Uniform(Distribution):
    """Evenly from `low` up to `high`."""

    def __init__(self, low: Any, high: Any, validate_args: bool | None = None) -> None:
        self.low, self.high = _tensors(low, high)
        self.batch_shape = self.low.shape
        if validate_args is not False:
            demand(self.low < self.high, DomainError, "Uniform: low must be below high")

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        even = self.low.new_empty(*sample_shape, *self.low.shape).uniform_()
        return self.low + even * (self.high - self.low)

    def log_prob(self, value: Tensor) -> Tensor:
        return ((self.low <= value) & (value < self.high)).to(self.low).log() - self.entropy()

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()


def _require_one(name: str, probs: Any, logits: Any) -> None:
    if (probs is None) == (logits is None):
        raise ValueError(f"{name}: give either probs or logits")


class Categorical(Distribution):
    """One of the classes along the last axis."""

    def __init__(
        self, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        _require_one("Categorical", probs, logits)
        if logits is None:
            self.probs = probs / probs.sum(-1, keepdim=True)
            self.logits = _inside(self.probs).log()
        else:
            self.logits = logits - logits.logsumexp(-1, keepdim=True)
            self.probs = softmax(self.logits, -1)
        self.batch_shape = Size(self.probs.shape[:-1])
        if validate_args is not False:
            demand(self.probs >= 0, DomainError, "Categorical: a probability is negative, or NaN")

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        rows = self.probs.reshape(-1, self.probs.size(-1))
        drawn = rows.multinomial(math.prod(sample_shape), replacement=True)
        return drawn.T.reshape((*sample_shape, *self.batch_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        chosen, logits = broadcast_tensors(value.long().unsqueeze(-1), self.logits)
        return logits.gather(-1, chosen[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        return -(self.probs * self.logits.masked_fill(self.logits.isinf(), 0)).sum(-1)


class Bernoulli(Distribution):
    """1 with some probability, and otherwise 0."""

    def __init__(
        self, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        _require_one("Bernoulli", probs, logits)
        (given,) = _tensors(probs if logits is None else logits)
        self.probs = given if logits is None else given.sigmoid()
        self.logits = _inside(given).logit() if logits is None else given
        self.batch_shape = given.shape
        if validate_args is not False:
            holds = (self.probs >= 0) & (self.probs <= 1)
            demand(holds, DomainError, "Bernoulli: a probability is from 0 to 1")

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.probs.detach().expand(*sample_shape, *self.batch_shape).bernoulli()

    def log_prob(self, value: Tensor) -> Tensor:
        return -value * softplus(-self.logits) - (1 - value) * softplus(self.logits)

    def entropy(self) -> Tensor:
        return -self.log_prob(self.probs)


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """Return how far `q` is from `p`, for two that are both Normal or both Categorical."""
    if isinstance(p, Normal) and isinstance(q, Normal):
        ratio = p.variance / q.variance
        return (ratio + ((p.loc - q.loc) / q.scale) ** 2 - 1 - ratio.log()) / 2
    if isinstance(p, Categorical) and isinstance(q, Categorical):
        terms = (p.probs * (p.logits - q.logits)).masked_fill(q.probs == 0, math.inf)
        return terms.masked_fill(p.probs == 0, 0).sum(-1)
    names = f"{type(p).__name__} and {type(q).__name__}"
    raise NotImplementedError(f"kl_divergence of {names} is not supported")
