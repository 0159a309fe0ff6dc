"""PyTorch's random functions, from `randomness`. The numbers are our own, not PyTorch's."""

from collections.abc import Callable
from functools import partial
from typing import Any

from module0_operators.given.dtypes import DType
from module2_tensors.given import creation, randomness
from module2_tensors.given.errors import DomainError, DTypeError, ShapeError
from module2_tensors.given.indices import demand
from module2_tensors.given.tensor import Tensor, as_device

Generator = randomness.Generator | None


def _floats(
    draw: Callable[..., Tensor], *sizes: Any, size: Any = (), generator: Generator = None,
    dtype: DType | None = None, device: str | None = None, requires_grad: bool = False,
) -> Tensor:  # fmt: skip
    if not (dtype := dtype or DType.float32).is_floating_point:
        raise DTypeError(f"rand, randn: cannot draw {dtype}; use randint")
    out = draw(creation.checked_shape(sizes or size), dtype, as_device(device), generator)
    return out.requires_grad_(requires_grad)


rand, randn = partial(_floats, randomness.uniform), partial(_floats, randomness.normal)
rand_like, randn_like = creation.like(rand), creation.like(randn)


def randint(
    low: Any = 0, high: Any = None, size: Any = None, *, generator: Generator = None,
    dtype: DType | None = None, device: str | None = None,
) -> Tensor:  # fmt: skip
    """Draw from `low` up to but not including `high`. `randint(high, size)` starts at 0."""
    low, high, size = (0, low, high) if size is None else (low, high, size)
    low, high = (0, int(low)) if high is None else (int(low), int(high))
    if low >= high:
        raise DomainError(f"randint: there are no integers from {low} up to {high}")
    shape, device = creation.checked_shape(size), as_device(device)
    bits = randomness.bits(shape, device=device, generator=generator)
    return (bits % (high - low) + low).to(dtype)


def randperm(n: int, *, dtype: DType | None = None, **options: Any) -> Tensor:
    return randint(2**62, (n,), **options).argsort().to(dtype)


def normal(mean: Any = 0.0, std: Any = 1.0, size: Any = None, **options: Any) -> Tensor:
    requires_grad = options.pop("requires_grad", False)
    noise = randn_like(mean + std, **options) if size is None else randn(size, **options)
    return (noise * std + mean).detach().requires_grad_(requires_grad)


def bernoulli(x: Tensor, *, generator: Generator = None) -> Tensor:
    demand((x >= 0) & (x <= 1), DomainError, "bernoulli: probabilities must be from 0 to 1")
    return (rand_like(x, generator=generator) < x).to(x.dtype)


def multinomial(
    x: Tensor, num_samples: int, replacement: bool = False, *, generator: Generator = None
) -> Tensor:
    """Draw indices along the last axis, each as often as its weight says."""
    if x.ndim not in (1, 2) or num_samples < 1 or (num_samples > x.size(-1) and not replacement):
        raise ShapeError(f"multinomial: cannot draw {num_samples} from weights of shape {x.shape}")
    x, classes = x.detach(), x.size(-1)
    is_valid = (x >= 0) & x.isfinite() & (x.amax(-1, keepdim=True) > 0)
    demand(is_valid, DomainError, "multinomial: weights must be finite, at least 0, and not all 0")
    if num_samples == 1 or not replacement:  # A race, in which each waits an exponential time.
        speeds = x / (2.0**-25 - (-rand_like(x, generator=generator)).log1p())
        return speeds.argmax(-1, True) if num_samples == 1 else speeds.topk(num_samples).indices
    # A race for every sample would be too large, so search the running totals by halving.
    totals, shape = x.double().cumsum(-1), (*x.shape[:-1], num_samples)
    targets = rand(shape, generator=generator, device=x.device) * totals[..., -1:]
    found = x.new_zeros(shape, dtype=DType.int64)
    for bit in reversed(range((classes - 1).bit_length())):
        further = (found + (1 << bit)).clamp(max=classes - 1)
        found = further.where(totals.gather(-1, further - 1) <= targets, found)
    return found


def uniform_(x: Tensor, a: float = 0, b: float = 1, *, generator: Generator = None) -> Tensor:
    return x.copy_(rand_like(x, generator=generator) * (b - a) + a)


def normal_(x: Tensor, mean: float = 0, std: float = 1, *, generator: Generator = None) -> Tensor:
    return x.copy_(randn_like(x, generator=generator) * std + mean)


def bernoulli_(x: Tensor, p: Any = 0.5, *, generator: Generator = None) -> Tensor:
    return x.copy_(bernoulli(x.new_zeros(x.shape, dtype=DType.float32) + p, generator=generator))
