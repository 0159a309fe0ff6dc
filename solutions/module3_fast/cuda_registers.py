"""The third matmul: each thread keeps many results in registers, the fastest memory of all.

The tiled kernel still makes two shared reads for each product. A thread that owns 8 x 8 results
needs only 8 numbers from each operand to make 64 products. Its block then covers 128 x 128, which
cuts the global reads again too. `cuda.local.array(shape, number)` is an array of a thread's own;
when its loops have constant bounds, the compiler unrolls them and keeps it in registers.
"""

from functools import cache

from numba import cuda

from module2_tensors.given.view import View
from module3_fast.cuda_matmul import place
from module3_fast.cuda_tiles import count_tiles, my_tile
from module3_fast.given.gpu import Kernel, Launch, Number

DEPTH = 8  # How much of the inner axis is in shared memory at a time.


@cache
def register_kernel(number: Number, side: int, each: int) -> Kernel:
    """Return the kernel for blocks of `side` x `side` threads with `each` x `each` results each."""
    span = side * each

    @cuda.jit(device=True)
    def fetch(view: View, batch: int, row: int, column: int) -> float:
        """Return an element, or zero beyond the matrix's edge. This is done for you."""
        if row < view.layout.shape[1] and column < view.layout.shape[2]:
            return view.buffer[place(view, batch, row, column)]
        return number(0)

    @cuda.jit
    def kernel(out: View, left: View, right: View) -> None:
        """Let a block work out `my_tile(out, span)`.

        A block reads each operand's elements at most once, DEPTH steps of the inner axis at a time,
        and its threads share that work evenly. A thread has `each` x `each` results, but for each k
        may read only `each` shared numbers of either operand. A local array holds junk until you
        fill it. It is fastest for thread (x, y) to own rows y, y + side... and columns x, x +
        side..., so that neighbours touch neighbouring memory.
        """
        # SOLUTION
        left_tile = cuda.shared.array((span, DEPTH), number)
        right_tile = cuda.shared.array((DEPTH, span), number)
        totals = cuda.local.array((each, each), number)
        right_row = cuda.local.array(each, number)
        batch, top, first_column = my_tile(out, span)
        y, x = cuda.threadIdx.y, cuda.threadIdx.x
        for i in range(each):
            for j in range(each):
                totals[i, j] = 0

        for start in range(0, left.layout.shape[2], DEPTH):
            for n in range(y * side + x, span * DEPTH, side * side):
                row, k = n // DEPTH, n % DEPTH
                left_tile[row, k] = fetch(left, batch, top + row, start + k)
                k, column = n // span, n % span
                right_tile[k, column] = fetch(right, batch, start + k, first_column + column)
            cuda.syncthreads()
            for k in range(DEPTH):
                for j in range(each):
                    right_row[j] = right_tile[k, x + j * side]
                for i in range(each):
                    a = left_tile[y + i * side, k]
                    for j in range(each):
                        totals[i, j] += a * right_row[j]
            cuda.syncthreads()

        for i in range(each):
            for j in range(each):
                row, column = top + y + i * side, first_column + x + j * side
                if row < out.layout.shape[1] and column < out.layout.shape[2]:
                    out.buffer[place(out, batch, row, column)] = totals[i, j]

    return kernel


def register_matmul(
    launch: Launch, out: View, left: View, right: View, side: int = 16, each: int = 8
) -> None:
    """Do what `naive_matmul` does, with a block for each large tile. This is done for you.

    >>> import numpy as np
    >>> from bowdrill.kernelcheck import Checker
    >>> from module2_tensors.layout import contiguous
    >>> out, x = (View(np.ones(256), contiguous((1, 16, 16))) for _ in range(2))
    >>> checker = Checker()
    >>> register_matmul(checker.launch, out, x, x, side=4, each=4)
    >>> float(out.buffer[0]), checker.counts.shared_reads  # The tiled kernel makes 8192.
    (16.0, 2048)
    """
    kernel = register_kernel(out.buffer.dtype.type, side, each)
    launch(kernel, count_tiles(out, side * each), (side, side), out, left, right)
