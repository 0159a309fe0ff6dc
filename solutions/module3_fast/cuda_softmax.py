"""A softmax in one kernel, with a block for each row.

    out[j] = exp(x[j] - highest) / total        where total is the sum of those powers

As five operations it reads a row five times, and writes it three times. And if one thread walks
each row, then a warp's 32 reads are a whole row apart. Here the block shares the row, neighbours
read neighbours, and nothing is written but the answer.
"""

import math
from functools import cache

import numpy as np
from numba import cuda

from module3_fast.cuda_warp_reduce import block_fold
from module3_fast.given.gpu import THREADS, Kernel, Launch, Number


@cuda.jit(device=True)
def _plus(a: float, b: float) -> float:
    return a + b


@cuda.jit(device=True)
def _larger(a: float, b: float) -> float:
    return a if a > b else b


@cache
def softmax_kernel(number: Number) -> Kernel:
    block_sum, block_max = block_fold(_plus, number), block_fold(_larger, number)

    @cuda.jit
    def kernel(out: np.ndarray, x: np.ndarray, width: int, lowest: float) -> None:
        """Write the softmax of the row of `width` numbers that begins at `blockIdx.x * width`.

        Read each element at most twice, write it once, and waste no transaction. A row may be far
        longer or shorter than THREADS. A score may be huge, or -inf. `lowest` is the lowest finite
        number. Make each constant a `number`, or a GPU will do the sums in float64: the checker
        cannot see that mistake.
        """
        # SOLUTION
        begin = cuda.blockIdx.x * width
        highest, total = lowest, number(0)
        for j in range(cuda.threadIdx.x, width, THREADS):
            score = x[begin + j]
            new = _larger(highest, score)
            highest, total = new, total * math.exp(highest - new) + math.exp(score - new)
        overall = block_max(highest, lowest)
        total = block_sum(total * math.exp(highest - overall), number(0))
        for j in range(cuda.threadIdx.x, width, THREADS):
            out[begin + j] = math.exp(x[begin + j] - overall) / total

    return kernel


def softmax_rows(launch: Launch, out: np.ndarray, x: np.ndarray, width: int) -> None:
    """Take the softmax of each `width` numbers of a flat buffer. This is done for you.

    >>> from bowdrill.kernelcheck import launch
    >>> out = np.zeros(4)
    >>> softmax_rows(launch, out, np.array([900.0, 900.0, -np.inf, 0.0]), 2)
    >>> out.tolist()
    [0.5, 0.5, 0.0, 1.0]
    """
    number: Number = x.dtype.type
    launch(softmax_kernel(number), x.size // width, THREADS, out, x, width, np.finfo(number).min)
