"""A transpose does no arithmetic, so its speed is all in how it touches memory.

The 32 threads of a *warp* make their accesses together. Global memory serves them well only if they
ask for neighbours, and shared memory only if they ask different banks. The obvious transpose cannot
both read and write neighbours. One that turns each tile round in shared memory can.
"""

from functools import cache

import numpy as np
from numba import cuda

from module3_fast.given.gpu import WARP, Kernel, Launch, Number, blocks_for

TILE, BAND = WARP, 8  # A block has TILE x BAND threads.
PADDED = TILE + 1  # The compiler does no sums in the shape of a shared array.


@cuda.jit(device=True)
def my_corner(columns: int) -> tuple[int, int]:
    """Return the first row and the first column of this block's tile."""
    across = (columns + TILE - 1) // TILE
    return cuda.blockIdx.x // across * TILE, cuda.blockIdx.x % across * TILE


@cache
def transpose_kernel(number: Number) -> Kernel:
    @cuda.jit
    def kernel(out: np.ndarray, x: np.ndarray, rows: int, columns: int) -> None:
        """Set `out[j * rows + i]` to `x[i * columns + j]`, for one tile of TILE x TILE.

        This block's tile of `x` begins at `my_corner`, and may hang over either edge. Read and
        write each element once. No warp may cause more transactions than its bytes need, nor any
        bank conflict.
        """
        # SOLUTION
        top, left = my_corner(columns)
        tile, lane = cuda.shared.array((TILE, PADDED), number), cuda.threadIdx.x
        for i in range(cuda.threadIdx.y, TILE, BAND):
            if top + i < rows and left + lane < columns:
                tile[i, lane] = x[(top + i) * columns + left + lane]
        cuda.syncthreads()
        for j in range(cuda.threadIdx.y, TILE, BAND):
            if top + lane < rows and left + j < columns:
                out[(left + j) * rows + top + lane] = tile[lane, j]

    return kernel


def transpose(launch: Launch, out: np.ndarray, x: np.ndarray, rows: int, columns: int) -> None:
    """Transpose a contiguous matrix, from one flat buffer to another. This is done for you.

    >>> from bowdrill.kernelcheck import launch
    >>> out = np.zeros(6)
    >>> transpose(launch, out, np.arange(6.0), 2, 3)
    >>> out.tolist()
    [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]
    """
    tiles = blocks_for(rows, TILE) * blocks_for(columns, TILE)
    number: Number = out.dtype.type
    launch(transpose_kernel(number), tiles, (TILE, BAND), out, x, rows, columns)
