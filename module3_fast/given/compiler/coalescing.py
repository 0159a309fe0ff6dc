"""Orders a nest's axes for a GPU, choosing among your `proposals` if its operands disagree."""

import math
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from module3_fast.given import loops
from module3_fast.given.gpu_text import MOST_TERMS, THREADS, WARP, Sharing
from module3_fast.given.nest import Nest
from module3_fast.given.orders import order_of
from module3_fast.given.written import is_written
from module3_fast.merge_axes import merge_axes

IN_PATCHES = Sharing(sharers=THREADS // 8, spacing=8)  # A warp has 4 terms of each of 8 results.
REUSED = 16  # An operand whose elements are each used so often is in the cache, or is small.
SAMPLE = 61  # Warps. It is a prime, so that they do not all meet the rows in the same way.


class Arrangement(NamedTuple):
    nest: Nest
    sharing: Sharing | None


def _cost(patches: Any, arrangement: Arrangement) -> float:
    """Estimate a whole launch's transactions, from the first turn of some of its warps."""
    nest, (sharers, spacing) = arrangement.nest, arrangement.sharing or (1, 1)
    kept = [axis for axis in range(len(nest.shape)) if axis not in nest.folded]
    results = math.prod(nest.shape[axis] for axis in kept)
    terms, warps = math.prod(nest.shape) // results, math.ceil(results * sharers / WARP)
    sampled = np.arange(SAMPLE) * warps // SAMPLE
    block, me = np.divmod(sampled[:, None] * WARP + np.arange(WARP), THREADS)
    result = block * (THREADS // sharers) + (me // sharers if spacing == 1 else me % spacing)
    result, part = np.minimum(result, results - 1), np.minimum(me // spacing % sharers, terms - 1)
    total = 0
    for n, operand in enumerate(nest.operands):
        layout = operand.layout
        if math.prod(layout.shape[axis] for axis in order_of(layout)) * REUSED <= layout.size:
            continue
        at = patches.offsets(result, layout, kept) + patches.offsets(part, layout, nest.folded)
        turns = 1 if nest.start and n == nest.stores[-1][0] else math.ceil(terms / sharers)
        total += turns * patches.transactions(operand.address + at * operand.itemsize)
    return total * warps / SAMPLE


def arranged(nest: Nest, share: Callable[[Nest], Sharing | None]) -> Arrangement:
    """Return the order, and the sharing of any folds, that needs the fewest transactions."""
    leader = max(nest.layouts[::-1], key=lambda layout: np.count_nonzero(layout.strides))
    nest = nest.with_layouts(loops.in_memory_order([leader, *nest.layouts])[1:])
    plain = Arrangement(nest, share(nest))
    fastest = {order[-1] for layout in nest.layouts if len(order := order_of(layout)) > 1}
    if fastest <= {len(nest.shape) - 1} or not is_written("warp_patches"):
        return plain
    patches = import_module("module3_fast.warp_patches")
    nests = [nest.with_layouts(merge_axes(layouts)) for layouts in patches.proposals(nest.layouts)]
    others = [Arrangement(other, share(other)) for other in nests]
    terms = math.prod(nest.shape[axis] for axis in nest.folded)
    if plain.sharing and IN_PATCHES.sharers <= terms <= IN_PATCHES.sharers * MOST_TERMS:
        others += [Arrangement(other, IN_PATCHES) for other in nests]
    return min([plain, *others], key=lambda one: _cost(patches, one))
