"""Random numbers as a map: each is a hash of the seed, a count of the draws, and its own index.

With no state inside a kernel, any thread can work out any element, and every back end draws the
same numbers.
"""

import math
import secrets
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from module0_operators.given.dtypes import DType
from module0_operators.given.primitives import cos, log, sqrt
from module0_operators.given.tracing import Operator
from module2_tensors.given import compute, replay
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Shape, contiguous

LOW = 0xFFFFFFFF
SALT = 0x5BD1E995 << 32  # Makes a second key from a first.


def _mix(bits: int) -> int:
    """Scramble 32 bits. The multipliers come from the hash-prospector project's search."""
    bits = ((bits ^ bits >> 16) * 0x21F0AAAD) & LOW
    bits = ((bits ^ bits >> 15) * 0x735A2D97) & LOW
    return bits ^ bits >> 15


@dataclass
class Generator(replay.Declaring):
    """A stream of random numbers. It serves every device alike, whichever one it names."""

    seed: int = 0
    draws: int = 0
    device: str = field(default="cpu", kw_only=True)

    declared = "manual_seed", "draw_key", "bookmark", "go_to"

    def manual_seed(self, seed: int) -> "Generator":
        """Start the stream afresh, from a seed."""
        replay.every_step(lambda: vars(self).update(seed=int(seed), draws=0), vars(self))
        return self

    def initial_seed(self) -> int:
        """Return the seed."""
        return self.seed

    def bookmark(self) -> dict[str, int]:
        """Return the place that the stream has reached, for `go_to` and nothing else."""
        place: dict[str, int] = {}
        replay.every_step(lambda: place.update(seed=self.seed, draws=self.draws), vars(self))
        return place

    def go_to(self, bookmark: dict[str, int]) -> None:
        """Go back, or forward, to a place in the stream."""
        replay.every_step(lambda: vars(self).update(bookmark), vars(self))

    def get_state(self) -> Tensor:
        """Return the place that the stream has reached, as a tensor that can be saved."""
        words = np.array([self.seed % 2**64, self.draws], "<u8")
        return compute.upload(words.view(np.uint8), "cpu")

    def set_state(self, new_state: Tensor) -> "Generator":
        """Go to the place that `get_state` gave."""
        if new_state.shape != (16,) or new_state.dtype is not DType.uint8:
            raise ValueError("set_state: this is not the state of one of Bowdrill's generators")
        self.seed, self.draws = new_state.numpy().copy().view("<u8").tolist()
        return self

    def next_key(self) -> int:
        """Return 63 bits that differ from one draw to the next, and from one seed to another."""
        self.draws += 1
        low = _mix(_mix(self.seed & LOW) + self.draws & LOW)
        high = _mix(low ^ _mix((self.seed >> 32) + self.draws & LOW))
        return (high >> 1) << 32 | low

    def draw_key(self, device: str) -> Tensor:
        """Return the next key as a tensor, which `jit` draws afresh for each replay."""
        drawn: dict[str, int] = {}
        replay.every_step(lambda: drawn.update(key=self.next_key()), vars(self))
        return compute.live(lambda: drawn["key"], DType.int64, device)


default_generator = Generator(secrets.randbits(63))
manual_seed, initial_seed = default_generator.manual_seed, default_generator.initial_seed
get_rng_state, set_rng_state = default_generator.get_state, default_generator.set_state


def _hash(key: int, place: int) -> int:
    return _mix(_mix((place + key) & LOW) ^ key >> 32)


def _bits(key: int, row: int, width: int, column: int) -> int:
    place = row * width + column
    return (_hash(key, place) >> 1) << 32 | _hash(key ^ SALT, place)


def _uniform(key: int, row: int, width: int, column: int) -> float:
    return (_hash(key, row * width + column) >> 8) * 2.0**-24


def _normal(key: int, row: int, width: int, column: int) -> float:
    radius = sqrt(-2.0 * log(1.0 - _uniform(key, row, width, column)))
    return radius * cos(2.0 * math.pi * _uniform(key ^ SALT, row, width, column))


def _draw(
    operator: Operator, shape: Shape, dtype: DType = DType.float32, device: str = "cpu",
    generator: Generator | None = None,
) -> Tensor:  # fmt: skip
    shape = tuple(map(int, shape))  # NumPy's integers would spread to every layout made from it.
    key = (generator or default_generator).draw_key(device)
    rows = compute.counting((*shape[:-1], 1) if shape else (), device)
    columns = compute.counting(shape[-1:], device)
    width = compute.scalar(columns.layout.size, DType.int64, device)
    out = compute.allocate(contiguous(shape), dtype, device)
    return compute.map(operator, key, rows, width, columns, out=out)


# Each takes the arguments of `_draw` from `shape` on.
uniform = partial(_draw, _uniform)  # Multiples of 2**-24, from 0 up to but not including 1.
normal = partial(_draw, _normal)  # With mean 0 and variance 1.
bits = partial(_draw, _bits, dtype=DType.int64)  # Integers of 63 random bits.
