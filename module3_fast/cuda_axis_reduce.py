"""Many folds at once: the sum of each row, or the largest value in each window.

One thread for each result leaves most of a GPU idle when there are few results. One block for each
wastes most of the block when the folds are short. So give each result a group of threads, as wide
as its fold deserves, and fit as many groups in a block as there is room for.
"""

from functools import cache

from numba import cuda

from module2_tensors.given.view import View
from module2_tensors.layout import Layout
from module3_fast.cuda_block_reduce import tree_fold
from module3_fast.cuda_map import locate
from module3_fast.given.gpu import THREADS, DeviceFunction, Kernel, Launch, Number, blocks_for


def group_width(length: int) -> int:
    """Return a power of two that gives each thread two to four elements, if a block is enough.

    >>> [group_width(length) for length in (1, 4, 10, 100_000)]
    [1, 2, 4, 256]
    """
    return min(THREADS, 1 << max(length.bit_length() - 2, 0))


@cache
def axis_reduce_kernel(operator: DeviceFunction, number: Number) -> Kernel:
    fold = tree_fold(operator, number)

    @cuda.jit
    def kernel(
        out: View, firsts: View, along: Layout, results: int, length: int, width: int, start: float
    ) -> None:
        """Let group n, which is `width` neighbouring threads, work out element n of `out`.

        `out` has `results` elements, and each folds `length`. Element n of `firsts` is the first
        of those for result n, and number k lies `locate(along, k)` further on in that buffer.

        The group's threads must share that work evenly. Memory is fastest when neighbouring threads
        read neighbouring elements. The last block may have groups with no result, and `fold` has
        barriers in it.
        """
        raise NotImplementedError("kernel")

    return kernel


def reduce_on_gpu(
    launch: Launch, operator: DeviceFunction, start: float, out: View, source: View
) -> None:
    """Do module 2's reduce in one launch: fold along every axis on which the two sizes differ.

    Both views have at least one axis, no 0 in their shapes, one dtype, and any strides. `start` is
    the operator's neutral element. Pass it as `number(start)`, where `number` is
    `out.buffer.dtype.type`, or the kernel would do float32 sums in float64, which is far slower.
    `blocks_for(size, THREADS)` is the number of blocks for `size` threads, rounded up.

    >>> import numpy as np
    >>> from bowdrill.kernelcheck import launch
    >>> out = View(np.zeros(2), Layout((2, 1), (1, 1)))
    >>> source = View(np.arange(6.0), Layout((2, 3), (3, 1)))
    >>> reduce_on_gpu(launch, cuda.jit(device=True)(lambda a, b: a + b), 0, out, source)
    >>> out.buffer.tolist()
    [3.0, 12.0]
    """
    raise NotImplementedError("reduce_on_gpu")
