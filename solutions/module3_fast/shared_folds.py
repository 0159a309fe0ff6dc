"""Generated reductions in which several threads of a block share each fold.

Your `render` gives each result to one thread. If that thread walks along a row, then a warp's 32
reads are a whole row apart. If there are few results, most of the GPU is idle. And one long sum
needs a float64 total, which most cards add many times more slowly. Sharing the fold mends all
three. A GPU uses this file as soon as it is written.

A block of THREADS threads works out `THREADS // sharers` neighbouring results. The `sharers`
threads of one result are `spacing` apart. Both are powers of two. With 8 threads and 2 sharers:

    spacing 1:  thread  0 1 2 3 4 5 6 7        spacing 4:  thread  0 1 2 3 4 5 6 7
                result  0 0 1 1 2 2 3 3                    result  0 1 2 3 0 1 2 3
                part    0 1 0 1 0 1 0 1                    part    0 0 0 0 1 1 1 1
"""

import math

from module3_fast.given.gpu_text import MOST_TERMS, THREADS, WARP, Sharing, count, element
from module3_fast.given.nest import Nest
from module3_fast.given.source import indented
from module3_fast.render_c import statements, unravel


def choose_sharing(nest: Nest) -> Sharing:
    """Return how to share the folds of a nest, whose last axis is the one that runs through memory.

    If that axis is folded, the sharers are neighbours. Take the fewest that leave no thread with
    over `MOST_TERMS`, but at least a warp of them; or, for a shorter fold, the fewest that cover
    it.

    If it is kept, the results are neighbours, and the sharers are as far apart as they can be. Take
    the fewest that leave no thread with over `MOST_TERMS`. There are never more than THREADS.
    """
    # SOLUTION
    terms, sharers = math.prod(nest.shape[axis] for axis in nest.folded), 1
    is_along_memory = len(nest.shape) - 1 in nest.folded
    fewest = min(WARP, terms) if is_along_memory else 1
    while sharers < THREADS and (sharers < fewest or terms > sharers * MOST_TERMS):
        sharers *= 2
    return Sharing(sharers, 1 if is_along_memory else THREADS // sharers)


def render_shared(nest: Nest) -> list[str]:
    """Return what one thread does, for a nest with a `start`.

    `sharers` and `spacing` are C variables, and `spacing` is either 1 or `THREADS / sharers`. Count
    through the folded axes with one number, of which part p takes p, p + sharers, and so on. Run
    the `statements` at each, into a `Total total`. Then combine the parts by a tree, through an
    array of `__shared__ Total`, and store each result once. Count in the type `Index`, which has
    32 bits wherever that is enough.

    The trap is the last block, whose spare threads must touch no operand, and yet must come to
    every `__syncthreads()`.
    """
    # SOLUTION
    assert nest.start
    kept = [axis for axis in range(len(nest.shape)) if axis not in nest.folded]
    step = [*unravel("term", nest.folded), *statements(nest)]
    return [
        f"__shared__ Total totals[{THREADS}];",
        "int me = threadIdx.x, apart = spacing, group = sharers, part = me / apart % group;",
        f"Index result = (Index)blockIdx.x * ({THREADS} / group);",
        "result += apart == 1 ? me / group : me % apart;",
        f"bool is_wanted = result < {count(kept)};",
        *unravel("result", kept),
        f"Total total = {nest.start.value};",
        f"for (Index term = part; is_wanted && term < {count(nest.folded)}; term += group) {{",
        *indented(step),
        "}",
        "for (int reach = group / 2; reach > 0; reach /= 2) {",
        "    if (part < 2 * reach) totals[me] = total;",
        "    __syncthreads();",
        "    if (part < reach) total = combine(total, totals[me + reach * apart]);",
        "}",
        f"if (is_wanted && part == 0) {element(nest, nest.stores[-1][0])} = total;",
    ]
