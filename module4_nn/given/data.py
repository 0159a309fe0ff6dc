"""`utils.data`: data sets, and a loader built on `loader.py`."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from random import Random
from typing import Any, Generic, TypeVar

import numpy as np

from module2_tensors.given.creation import tensor
from module2_tensors.given.joining import stack
from module2_tensors.given.randomness import Generator, default_generator
from module2_tensors.given.tensor import Tensor
from module4_nn.loader import in_batches, shuffled

__all__ = ["DataLoader", "Dataset", "Subset", "TensorDataset", "default_collate", "random_split"]

Example = TypeVar("Example")


class Dataset(Generic[Example]):
    """Subclasses give `__len__` and `__getitem__`."""


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    def __init__(self, *tensors: Tensor) -> None:
        if len({len(x) for x in tensors}) != 1:
            raise ValueError(
                f"TensorDataset: the lengths {[len(x) for x in tensors]} must be equal"
            )
        self.tensors = tensors

    def __len__(self) -> int:
        return len(self.tensors[0])

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(x[index] for x in self.tensors)


class Subset(Dataset[Example]):
    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: int) -> Example:
        return self.dataset[int(self.indices[index])]


def _random_order(count: int, generator: Generator | None) -> list[int]:
    return shuffled(count, Random((generator or default_generator).next_key()))


def random_split(
    dataset: Any, lengths: Sequence[float], generator: Generator | None = None
) -> list[Subset[Any]]:
    """The lengths are counts, or fractions that sum to 1."""
    sizes = [int(length) for length in lengths]
    if math.isclose(sum(lengths), 1):
        sizes = [math.floor(len(dataset) * fraction) for fraction in lengths]
        sizes = [size + (n < len(dataset) - sum(sizes)) for n, size in enumerate(sizes)]
    if sum(sizes) != len(dataset) or min(sizes) < 0:
        raise ValueError(f"random_split: {list(lengths)} must sum to 1, or to {len(dataset)}")
    order = iter(_random_order(len(dataset), generator))
    return [Subset(dataset, list(itertools.islice(order, size))) for size in sizes]


def default_collate(batch: Sequence[Any]) -> Any:
    """Turn a list of examples into one example, in which every tensor has a new first axis."""
    first = batch[0]
    if isinstance(first, Tensor):
        return stack(list(batch))
    if isinstance(first, np.ndarray | np.generic | float):
        return tensor(np.array(batch))
    if isinstance(first, int):
        return tensor(list(batch))
    if isinstance(first, Mapping):
        return {key: default_collate([example[key] for example in batch]) for key in first}
    if isinstance(first, tuple | list):
        return [default_collate(column) for column in zip(*batch, strict=True)]
    if isinstance(first, str):
        return batch
    raise TypeError(f"default_collate: cannot batch a {type(first).__name__}; give a collate_fn")


@dataclass(eq=False)
class DataLoader:
    """Batches are made in this process, so the last three settings change nothing."""

    dataset: Any
    batch_size: int = 1
    shuffle: bool | None = None
    sampler: Any = None
    _: KW_ONLY
    collate_fn: Callable[[list[Any]], Any] | None = None
    drop_last: bool = False
    generator: Generator | None = None
    num_workers: int = 0
    pin_memory: bool = False
    persistent_workers: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.batch_size, int) or self.batch_size < 1:
            raise ValueError(f"DataLoader: batch_size must be 1 or more, not {self.batch_size}")
        if self.shuffle and self.sampler is not None:
            raise ValueError("DataLoader: give either shuffle or a sampler")

    def __len__(self) -> int:
        count = len(self.dataset if self.sampler is None else self.sampler)
        return count // self.batch_size if self.drop_last else math.ceil(count / self.batch_size)

    def __iter__(self) -> Iterator[Any]:
        order = list(range(len(self.dataset)) if self.sampler is None else self.sampler)
        if self.shuffle:
            order = _random_order(len(order), self.generator)
        for rows in in_batches(order, self.batch_size, self.drop_last):
            dataset = self.dataset
            while type(dataset) is Subset:
                dataset, rows = dataset.dataset, [int(dataset.indices[row]) for row in rows]
            if type(dataset) is TensorDataset and not self.collate_fn:  # All rows in one look-up.
                yield [x[tensor(rows, device=x.device)] for x in dataset.tensors]
            else:
                yield (self.collate_fn or default_collate)([dataset[row] for row in rows])
