"""The lanes of a warp can read each other's registers, with no memory and no barrier.

`cuda.shfl_xor_sync(EVERY_LANE, value, n)` returns the `value` of the lane whose number differs from
yours in the bits of n. All 32 lanes must make the call together. Your tree in shared memory took
eight barriers to fold a block. With shuffles it takes two, and every thread gets the answer.
"""

from functools import cache

import numpy as np
from numba import cuda

from module3_fast.given.gpu import (
    EVERY_LANE,
    THREADS,
    WARP,
    WARPS,
    DeviceFunction,
    Kernel,
    Launch,
    Number,
)


@cache
def warp_fold(operator: DeviceFunction) -> DeviceFunction:
    @cuda.jit(device=True)
    def fold(value: float) -> float:
        """Return, to every lane, the fold of all 32 lanes' values.

        The operator is commutative. Use five shuffles, and no memory. No lane may sit a step out.
        """
        # SOLUTION
        reach = WARP // 2
        while reach > 0:
            value = operator(value, cuda.shfl_xor_sync(EVERY_LANE, value, reach))
            reach //= 2
        return value

    return fold


@cache
def block_fold(operator: DeviceFunction, number: Number) -> DeviceFunction:
    within_warp = warp_fold(operator)

    @cuda.jit(device=True)
    def fold(value: float, start: float) -> float:
        """Return, to each of a block's THREADS threads, the fold of all their values.

        `start` is the operator's neutral element. Only one number from each of the WARPS warps may
        go into shared memory. The trap is that a kernel may call this again at once, and gets the
        same shared array. Two barriers are enough.
        """
        # SOLUTION
        totals = cuda.shared.array(WARPS, number)
        warp, lane = cuda.threadIdx.x // WARP, cuda.threadIdx.x % WARP
        value = within_warp(value)
        if lane == 0:
            totals[warp] = value
        cuda.syncthreads()
        value = totals[lane] if lane < WARPS else start
        cuda.syncthreads()
        return within_warp(value)

    return fold


@cache
def _kernel(operator: DeviceFunction, number: Number) -> Kernel:
    fold = block_fold(operator, number)

    @cuda.jit
    def kernel(out: np.ndarray, x: np.ndarray, runs: int, start: float) -> None:
        for run in range(runs):
            at = run * THREADS + cuda.threadIdx.x
            out[at] = fold(x[at], start)

    return kernel


def fold_runs(
    launch: Launch, operator: DeviceFunction, start: float, out: np.ndarray, x: np.ndarray
) -> None:
    """Let one block fill each THREADS elements of `out` with their fold. This is done for you.

    >>> from bowdrill.kernelcheck import launch
    >>> out = np.zeros(THREADS)
    >>> fold_runs(launch, cuda.jit(device=True)(lambda a, b: a + b), 0, out, np.ones(THREADS))
    >>> set(out.tolist())
    {256.0}
    """
    number: Number = x.dtype.type
    launch(_kernel(operator, number), 1, THREADS, out, x, x.size // THREADS, number(start))
