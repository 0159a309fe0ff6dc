"""The switches that programs set before they begin."""

import numba

from module0_operators.given.dtypes import DType


def get_default_dtype() -> DType:
    """Return float32."""
    return DType.float32


def set_default_dtype(d: DType) -> None:
    """Accept only float32."""
    if d is not DType.float32:
        raise NotImplementedError(f"set_default_dtype: {d!r} is not supported; use .to({d!r})")


def get_num_threads() -> int:
    """Return how many threads the CPU's kernels use."""
    return int(numba.get_num_threads())


def set_num_threads(count: int) -> None:
    """Have the CPU's kernels use so many threads, or all that there are."""
    numba.set_num_threads(min(count, numba.config.NUMBA_NUM_THREADS))
