"""`utils.data`: data sets, and a loader built on `loader.py`."""

import bisect
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.given import creation, joining, randomness
from module2_tensors.given.tensor import Tensor
from module4_nn import loader
from module4_nn.given import checks
from module4_nn.given.samplers import BatchSampler, random_order

Example = TypeVar("Example")


class Dataset(Generic[Example]):
    """Subclasses give `__len__` and `__getitem__`."""

    def __add__(self, other: Any) -> "ConcatDataset":
        return ConcatDataset([self, other])


class IterableDataset(Dataset[Example]):
    """Subclasses give `__iter__`."""


class ConcatDataset(Dataset[Any]):
    """Several data sets, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]

    def __getitem__(self, index: int) -> Any:
        index = range(len(self))[index]
        part = bisect.bisect(self.cumulative_sizes, index)
        return self.datasets[part][index - [0, *self.cumulative_sizes][part]]


def get_worker_info() -> None:
    """Return None, since batches are made in the calling process."""


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Examples that are the rows of some tensors."""

    def __init__(self, *tensors: Tensor) -> None:
        self.tensors, lengths = tensors, [len(x) for x in tensors]
        checks.require(len(set(lengths)) == 1, f"TensorDataset: the {lengths=} must be equal")

    def __len__(self) -> int:
        return len(self.tensors[0])

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(x[index] for x in self.tensors)


class Subset(Dataset[Example]):
    """Some of the examples of another data set."""

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: Any) -> Example:
        if isinstance(index, list):
            return self.dataset[[self.indices[n] for n in index]]
        return self.dataset[self.indices[index]]


def random_split(dataset: Any, lengths: Sequence[Any], generator: Any = None) -> list[Subset[Any]]:
    """The lengths are counts, or fractions that sum to 1."""
    count, sizes = len(dataset), list(lengths)
    if math.isclose(sum(lengths), 1):
        sizes = [math.floor(count * fraction) for fraction in lengths]
        sizes = [size + (n < count - sum(sizes)) for n, size in enumerate(sizes)]
    fits = sum(sizes) == count and min(sizes) >= 0
    checks.require(fits, f"random_split: {list(lengths)} must sum to 1, or to {count}")
    order = iter(random_order(count, generator))
    return [Subset(dataset, list(itertools.islice(order, int(size)))) for size in sizes]


def default_collate(batch: Sequence[Any]) -> Any:
    """Turn a list of examples into one example, in which every tensor has a new first axis."""
    first = batch[0]
    if isinstance(first, Tensor):
        return joining.stack(list(batch))
    if isinstance(first, np.ndarray | np.generic | int):
        return creation.tensor(batch)
    if isinstance(first, float):
        return creation.tensor(batch, DType.float64)
    if isinstance(first, Mapping):
        return {key: default_collate([example[key] for example in batch]) for key in first}
    if isinstance(first, tuple | list):
        columns = [default_collate(column) for column in zip(*batch, strict=True)]
        return type(first)(*columns) if hasattr(first, "_fields") else columns  # A named tuple.
    if isinstance(first, str):
        return batch
    raise TypeError(f"default_collate: cannot batch a {type(first).__name__}; give a collate_fn")


def _with_tensors(example: Any) -> Any:
    if isinstance(example, Mapping):
        return {key: _with_tensors(part) for key, part in example.items()}
    if type(example) in (tuple, list):
        return [_with_tensors(part) for part in example]
    return creation.tensor(example) if isinstance(example, np.ndarray | np.generic) else example


@dataclass(eq=False)
class DataLoader:
    """Batches are made in this process, so the settings for workers and memory change nothing."""

    dataset: Any
    batch_size: Any = 1
    shuffle: bool | None = None
    sampler: Any = None
    batch_sampler: Any = None
    num_workers: int = 0
    collate_fn: Callable[[Any], Any] | None = None
    pin_memory: bool = False
    drop_last: bool = False
    _: KW_ONLY
    worker_init_fn: Any = None
    generator: randomness.Generator | None = None
    prefetch_factor: int | None = None
    persistent_workers: bool = False

    def __post_init__(self) -> None:
        if self.batch_size is not None:
            checks.sizes("DataLoader: batch_size", self.batch_size, 1)
        orders = self.shuffle or None, self.sampler, self.batch_sampler
        if sum(order is not None for order in orders) + self._is_a_stream() > 1:
            fault = "give only one of shuffle, a sampler, a batch_sampler and an IterableDataset"
            raise ValueError(f"DataLoader: {fault}")

    def _is_a_stream(self) -> bool:
        return isinstance(self.dataset, IterableDataset)

    def __len__(self) -> int:
        if self.batch_sampler is not None:
            return len(self.batch_sampler)
        count, size = len(self.dataset if self.sampler is None else self.sampler), self.batch_size
        return count // (size or 1) if self.drop_last else math.ceil(count / (size or 1))

    def _batches_of_rows(self) -> Iterator[Sequence[Any]]:
        """Yield the numbers of each batch's examples, or from a stream, the examples."""
        size = self.batch_size or 1
        if self.batch_sampler is not None:
            yield from self.batch_sampler
        elif self.sampler is None and not self._is_a_stream():
            count = len(self.dataset)
            order = random_order(count, self.generator) if self.shuffle else list(range(count))
            yield from loader.in_batches(order, size, self.drop_last)
        else:  # It may be endless, or choose by how training is going: ask for a batch at a time.
            choices = self.dataset if self.sampler is None else self.sampler
            yield from BatchSampler(choices, size, self.drop_last)

    def __iter__(self) -> Iterator[Any]:
        for rows in self._batches_of_rows():
            dataset, collate = self.dataset, self.collate_fn or default_collate
            if self.batch_size is None and self.batch_sampler is None:  # Each example is a batch.
                example = rows[0] if self._is_a_stream() else dataset[rows[0]]
                yield (self.collate_fn or _with_tensors)(example)
                continue
            if self._is_a_stream():
                yield collate(rows)
                continue
            while type(dataset) is Subset:
                dataset, rows = dataset.dataset, [dataset.indices[row] for row in rows]
            are_numbers = all(getattr(row, "ndim", 1) == 0 or type(row) is int for row in rows)
            if type(dataset) is TensorDataset and are_numbers and collate is default_collate:
                yield list(dataset[list(map(operator.index, rows))])  # All in one look-up.
            elif hasattr(dataset, "__getitems__"):
                yield collate(dataset.__getitems__(rows))
            else:
                yield collate([dataset[row] for row in rows])
