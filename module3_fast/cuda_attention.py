"""Causal attention in one kernel, which never stores a score.

    out[q] = the average of value[k] for k from 0 to q, weighed by softmax(query[q] . key[k])

Each thread has one query, and keeps it in registers, with its running softmax and its running
answer. Every query wants the same keys and values, so the block takes those through shared memory,
a tile at a time. The queries are scaled already.
"""

import math
from functools import cache

import numpy as np
from numba import cuda

from module3_fast.given.gpu import WARP, Kernel, Launch, blocks_for

TILE = WARP  # A block has so many queries, and takes so many keys at a time.
LOWEST = np.finfo(np.float32).min


@cuda.jit(device=True)
def fill(tile: np.ndarray, matrix: np.ndarray, first: int, length: int, size: int) -> None:
    """Let the block copy TILE rows of a flat matrix, from row `first`, with zeros after its end.

    Every thread calls this. Neighbours must read neighbours. It has no barrier.
    """
    raise NotImplementedError("fill")


@cache
def attention_kernel(size: int) -> Kernel:
    """Return the kernel for queries, keys and values of `size` float32s each."""
    padded = size + 1  # A shared array's size must be a plain name.

    @cuda.jit
    def kernel(
        out: np.ndarray, query: np.ndarray, key: np.ndarray, value: np.ndarray, length: int
    ) -> None:
        """Answer the TILE queries from number `blockIdx.x * TILE`. All four arrays are flat.

        A block may read each element only once, and no tile that lies wholly in its future. It may
        waste no transaction, even on the queries and the answers, and have no bank conflict. A
        score may be huge. The trap is the last block, whose spare threads must still help.
        """
        raise NotImplementedError("kernel")

    return kernel


def causal_attention(
    launch: Launch, out: np.ndarray, query: np.ndarray, key: np.ndarray, value: np.ndarray
) -> None:
    """Work out one head, from contiguous float32 matrices of one shape. This is done for you.

    >>> from bowdrill.kernelcheck import launch
    >>> out, query, key = (np.zeros((2, 1), "float32") for _ in range(3))
    >>> causal_attention(launch, out, query, key, np.float32([[2], [4]]))
    >>> out.tolist()
    [[2.0], [3.0]]
    """
    (length, size), flat = query.shape, (x.reshape(-1) for x in (out, query, key, value))
    launch(attention_kernel(size), blocks_for(length, TILE), TILE, *flat, length)
