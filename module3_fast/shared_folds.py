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
    raise NotImplementedError("choose_sharing")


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
    raise NotImplementedError("render_shared")
