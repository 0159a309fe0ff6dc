from collections import Counter
from random import Random

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import tensor_of
from bowdrill.testing.views import samples, shapes
from module4_nn import loader as task
from module4_nn.loader import batches, in_batches, shuffled

seeds = st.integers(0, 999)


class Dice:
    """A source of chance that can do nothing but `randrange`."""

    def __init__(self, seed):
        self.randrange = Random(seed).randrange


@given(st.integers(0, 30), seeds)
@example(0, 0)
@example(100_000, 0)
def test_a_shuffle_has_every_number_once_and_its_seed_repeats_it(count, seed):
    order = shuffled(count, Dice(seed))
    expect(np.sort(order), np.arange(count), "every number must appear once")
    assert order == shuffled(count, Dice(seed)), "draw only from the `random` that you are given"


def test_every_order_is_equally_likely():
    dice = Dice(0)
    counts = Counter(tuple(shuffled(3, dice)) for _ in range(30_000))
    expect(len(counts), 6, "some orders of three items never come up")
    why = "in 30,000 shuffles of three items, each order should come up about 5,000 times"
    expect(sorted(counts.values()), [5000.0] * 6, why, atol=350)


@given(st.lists(st.integers(0, 99), max_size=12), st.integers(1, 5), st.booleans())
@example([1, 2, 3, 4], 2, True)  # nothing is left over, so nothing is dropped
@example([1, 2, 3, 4], 2, False)  # and there is no empty batch
@example([1], 2, True)
def test_batches_are_full_except_perhaps_the_last(order, size, drop_last):
    runs = in_batches(list(order), size, drop_last)
    full, left = divmod(len(order), size)
    sizes = [size] * full + [left] * (left > 0 and not drop_last)
    expect([len(run) for run in runs], sizes, "the sizes of the batches")
    expect([item for run in runs for item in run], order[: sum(sizes)])


@settings(max_examples=20)
@given(samples(shapes(min_axes=1, min_size=1, max_size=5, max_axes=2)), st.integers(1, 4), seeds)
def test_an_epoch_has_every_example_once_with_its_own_target(inputs, size, seed):
    count = inputs.shape[0]
    epoch = list(batches(tensor_of(inputs), tensor_of(np.arange(count)), size, Random(seed)))
    expect([len(y) for _, y in epoch], [min(size, count - n) for n in range(0, count, size)])
    expect(sorted(row for _, y in epoch for row in y.tolist()), list(range(count)))
    for x, y in epoch:
        expect(x, inputs.array[y.numpy()], "an input has lost its target")


def test_each_epoch_mixes_the_examples_anew():
    rows, random = tensor_of(np.arange(40)), Random(0)
    first, second = [[y.tolist() for _, y in batches(rows, rows, 10, random)] for _ in range(2)]
    assert sorted(map(sorted, first)) != sorted(map(sorted, second)), "the batches are the same"
    again = [y.tolist() for _, y in batches(rows, rows, 10, Random(0))]
    expect(again, first, "draw only from the `random` that you are given")


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
