"""What a back end works on: flat memory, and the layout through which to read it."""

from typing import Any, NamedTuple

import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.layout import Layout

# Flat memory. A back end's buffers have NumPy's `dtype` and `size`, and on the CPU they are 1-D
# NumPy arrays. The plain Python primitives need only `buffer[position]`, so a list will do.
Buffer = Any

_DTYPES = {np.dtype(dtype): dtype for dtype in DType}


class View(NamedTuple):
    buffer: Buffer
    layout: Layout

    @property
    def shape(self) -> tuple[int, ...]:
        return self.layout.shape

    @property
    def dtype(self) -> DType:
        return _DTYPES[self.buffer.dtype]
