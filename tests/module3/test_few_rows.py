"""Each kernel runs first as plain Python, where a slip raises an error, and then compiled."""

import functools
from collections import OrderedDict

import numpy as np
import pytest

from bowdrill.testing import expect
from bowdrill.testing.views import GUARD
from bowdrill.testing.watching import Watch, with_stand_ins
from module3_fast.few_rows import dot_products, weighted_rows
from module3_fast.given.compiling import compiled
from module3_fast.given.vector import WIDTH, fma

prepared = {"plain": lambda function: function, "compiled": functools.cache(compiled)}
SIZES = [(1, 1, 1), (2, 3, 2), (1, WIDTH, WIDTH), (3, WIDTH + 1, 5), (2, 5, 2 * WIDTH + 3)]
SIZES += [(5, 3 * WIDTH - 1, WIDTH + 7)]


def operands(kernel, height, depth, width):
    """Return a kernel's arguments, and the product. Whatever need not be in order is shuffled."""
    random = np.random.default_rng(depth)
    left, right = (np.float32(random.integers(-4, 5, depth * size)) for size in (height, width))
    block, rows = np.full(height * width + 2, GUARD, "float32"), random.permutation(height)
    block[:-2] = np.nan  # What it held must not matter.
    if kernel is dot_products:
        rows, columns = rows * depth, random.permutation(width) * depth
        across = down = np.arange(depth)
        arguments = [block[:-2], left, rows, right, columns, depth]
    else:
        across, down = random.permutation(depth) * height, random.permutation(depth) * width
        columns = np.arange(width)
        arguments = [block[:-2], left, rows, across, right, down, width]
    return arguments, left[np.add.outer(rows, across)] @ right[np.add.outer(down, columns)]


@pytest.mark.parametrize(("height", "depth", "width"), SIZES)
@pytest.mark.parametrize("kernel", [dot_products, weighted_rows])
def test_the_block_holds_the_product(kernel, height, depth, width):
    for how in prepared.values():
        arguments, product = operands(kernel, height, depth, width)
        how(kernel)(*arguments)
        expect(arguments[0].reshape(height, width), product, "the block is wrong (it began as NaN)")
        expect(arguments[0].base[-2:], [GUARD, GUARD], "something was written past the block")


def watched(kernel, height, depth, width):
    """Return the addresses read in each factor, in order, and the number of calls of `fma`."""
    (arguments, _), watch, calls = operands(kernel, height, depth, width), Watch(), []
    places = 1, 3 if kernel is dot_products else 4
    factors = [arguments[n] for n in places]
    for n in places:
        arguments[n] = watch.array(arguments[n])
    with_stand_ins(kernel, {fma: lambda *vectors: calls.append(1) or fma(*vectors)})(*arguments)
    return *([one.address for one in watch.of(x, is_write=False)] for x in factors), len(calls)


def fetches(lines, room):
    """Count the misses of a cache that keeps the lines that were used last."""
    cache, misses = OrderedDict(), 0
    for line in lines:
        misses += cache.pop(line, 1)
        cache[line] = 0
        if len(cache) > room:
            cache.popitem(last=False)
    return misses


@pytest.mark.parametrize(
    ("kernel", "depth", "width"), [(dot_products, 3 * WIDTH, 24), (weighted_rows, 24, 3 * WIDTH)]
)
def test_each_weight_is_fetched_once_and_multiplied_in_a_vector(kernel, depth, width):
    _, reads, calls = watched(kernel, 3, depth, width)
    first = min(reads)
    runs = [(address - first) // (4 * 3 * WIDTH) for address in reads]
    kind = "column" if kernel is dot_products else "row"
    expect(fetches(runs, 8) / 24, 1, f"fetches of each {kind} of `right`, if a cache holds eight")
    assert calls >= 3 * depth * width // WIDTH, f"only {calls} calls of `fma`: use it on vectors"


def test_a_vector_of_left_serves_several_columns():
    reads, _, _ = watched(dot_products, 1, 2 * WIDTH, 24)
    each = len(reads) / (2 * WIDTH)
    assert each <= 12, f"each element of `left` is read {each:g} times, for 24 columns"
