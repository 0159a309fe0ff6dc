"""`utils.data`: the orders in which a loader can take its examples."""

import itertools
from collections.abc import Iterator, Sequence, Sized
from dataclasses import dataclass
from random import Random
from typing import Any, Generic, TypeVar

from module0_operators.given.dtypes import DType
from module2_tensors.given import creation, randomness
from module4_nn import loader
from module4_nn.given import checks
from module4_nn.given.distributed import world

__all__ = [
    *("BatchSampler", "DistributedSampler", "RandomSampler", "Sampler", "SequentialSampler"),
    *("SubsetRandomSampler", "WeightedRandomSampler"),
]

Choice = TypeVar("Choice")


def _chance(generator: Any) -> Random:
    return Random((generator or randomness.default_generator).next_key())


def random_order(count: int, generator: Any) -> list[int]:
    return loader.shuffled(count, _chance(generator))


class Sampler(Generic[Choice]):
    """Subclasses give `__iter__`, which yields the numbers of examples."""

    def __init__(self, data_source: Sized | None = None) -> None: ...


@dataclass(eq=False)
class SequentialSampler(Sampler[int]):
    """Every example, in order."""

    data_source: Sized

    def __len__(self) -> int:
        return len(self.data_source)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))


@dataclass(eq=False)
class RandomSampler(Sampler[int]):
    """Examples at random. They are drawn as they are wanted, so there may be any number."""

    data_source: Sized
    replacement: bool = False
    num_samples: int | None = None
    generator: Any = None

    def __post_init__(self) -> None:
        checks.require(len(self.data_source) and len(self) > 0, "RandomSampler: nothing to draw")

    def __len__(self) -> int:
        return len(self.data_source) if self.num_samples is None else self.num_samples

    def __iter__(self) -> Iterator[int]:
        chance, count = _chance(self.generator), len(self.data_source)
        if self.replacement:
            return (chance.randrange(count) for _ in range(len(self)))
        rounds = (loader.shuffled(count, chance) for _ in itertools.count())
        return itertools.islice(itertools.chain.from_iterable(rounds), len(self))


@dataclass(eq=False)
class SubsetRandomSampler(Sampler[int]):
    """Some of the examples, in a random order."""

    indices: Sequence[int]
    generator: Any = None

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[int]:
        return (self.indices[n] for n in random_order(len(self), self.generator))


@dataclass(eq=False)
class WeightedRandomSampler(Sampler[int]):
    """Examples at random, each as often as its weight says."""

    weights: Any
    num_samples: int
    replacement: bool = True
    generator: Any = None

    def __len__(self) -> int:
        return self.num_samples

    def __iter__(self) -> Iterator[int]:
        weights = creation.as_tensor(self.weights, DType.float64)
        drawn = weights.multinomial(len(self), self.replacement, generator=self.generator)
        return iter(drawn.tolist())


@dataclass(eq=False)
class BatchSampler(Sampler[list[int]]):
    """Another sampler's choices, in lists."""

    sampler: Any
    batch_size: int
    drop_last: bool

    def __len__(self) -> int:
        return (
            len(self.sampler) + (0 if self.drop_last else self.batch_size - 1)
        ) // self.batch_size

    def __iter__(self) -> Iterator[Sequence[int]]:
        choices = iter(self.sampler)
        while rows := list(itertools.islice(choices, self.batch_size)):
            yield from loader.in_batches(rows, self.batch_size, self.drop_last)


class DistributedSampler(Sampler[int]):
    """One rank's share of an order that all agree on. Call `set_epoch` for a new one.

    So that every rank takes equally many steps, a few examples come twice, or with `drop_last`, not
    at all.
    """

    def __init__(
        self, dataset: Sized, num_replicas: int | None = None, rank: int | None = None,
        shuffle: bool = True, seed: int = 0, drop_last: bool = False,
    ) -> None:  # fmt: skip
        self.num_replicas = world.group().size if num_replicas is None else num_replicas
        self.rank = world.group().rank if rank is None else rank
        checks.within("DistributedSampler: rank", self.rank, 0, self.num_replicas - 1)
        self.dataset, self.shuffle, self.seed, self.epoch = dataset, shuffle, seed, 0
        spare = 0 if drop_last else self.num_replicas - 1
        self.num_samples = (len(dataset) + spare) // self.num_replicas

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.num_samples

    def __iter__(self) -> Iterator[int]:
        count, ranks = len(self.dataset), self.num_replicas
        chance = Random(self.seed + self.epoch)
        order = loader.shuffled(count, chance) if self.shuffle else range(count)
        return itertools.islice(itertools.cycle(order), self.rank, len(self) * ranks, ranks)
