"""The fourth matmul: it asks memory for the next tiles before it multiplies these.

A global read takes hundreds of cycles to come back. A thread goes on meanwhile, and stops only when
it needs the value. The last kernel needed it at once, to store it in shared memory, and then the
whole block waited at a barrier. Here a value waits in a register while there is arithmetic to do.
With two copies of each tile, one can also be filled while other threads still read the other.

`load_four(array, index)` reads four neighbouring float32s in one instruction.
"""

import numpy as np
from numba import cuda

from module3_fast.given.gpu import Launch
from module3_fast.given.wide import load_four

SIDE, EACH = 8, 4  # A block has SIDE x SIDE threads, and each has EACH x EACH results.
TILE, DEPTH = SIDE * EACH, 8  # So a tile of either factor has four numbers for each thread.
PADDED = TILE + 4


@cuda.jit
def kernel(out: np.ndarray, left: np.ndarray, right: np.ndarray, inner: int, columns: int) -> None:
    """Work out the TILE x TILE results that begin at (`blockIdx.y`, `blockIdx.x`) times TILE.

    The three matrices are flat and row by row. Their sizes are whole numbers of tiles.

    For each DEPTH of the inner axis, a thread may make one wide load from each factor, and pass one
    barrier. Only its first loads may be stored straight away: for the rest, it must do the last
    tiles' arithmetic first. The trap is the last step, which has nothing further to load.
    """
    raise NotImplementedError("kernel")


def buffered_matmul(launch: Launch, out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """Multiply two contiguous matrices of float32s. This is done for you.

    >>> from bowdrill.kernelcheck import launch
    >>> out, x = np.zeros((TILE, TILE), "float32"), np.ones((TILE, DEPTH), "float32")
    >>> buffered_matmul(launch, out, x, x.T.copy())
    >>> float(out[0, 0])
    8.0
    """
    (rows, inner), columns = left.shape, right.shape[1]
    if rows % TILE or columns % TILE or inner % DEPTH or not inner:
        raise ValueError(f"pad the rows and columns to {TILE}s, and the inner axis to {DEPTH}s")
    grid, flat = (columns // TILE, rows // TILE), (x.reshape(-1) for x in (out, left, right))
    launch(kernel, grid, (SIDE, SIDE), *flat, inner, columns)
