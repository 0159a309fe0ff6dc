"""Opaque kernels that are compiled, so that a replay calls them by address, with no Python between.

A language model's token calls some two hundred of them. From Python, that alone would take as long
as reading its weights.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np

from module0_operators.given.dtypes import DType
from module2_tensors.given.opaque import Opaque, Settings
from module2_tensors.given.view import View
from module2_tensors.layout import Layout
from module3_fast.given import source
from module3_fast.given.compiling import callback
from module3_fast.given.cpu.pointers import launch_all, pointer_maker
from module3_fast.given.devices import is_compiled

THREADS = numba.config.NUMBA_NUM_THREADS


class Call(NamedTuple):
    code: int
    words: list[int]  # Those that come after the operands' addresses.
    parts: int


@cache
def _entry_point(body: Callable[..., None], dtypes: tuple[DType, ...], settings: int) -> Any:
    count = len(dtypes)
    makers = {f"make{n}": pointer_maker(dtype, 0) for n, dtype in enumerate(dtypes)}
    arrays = [f"carray(make{n}(words[{n}]), words[{count + n}])" for n in range(count)]
    numbers = [f"words[{2 * count + n}]" for n in range(settings)]
    call = f"body({', '.join(arrays + numbers)}, part, words[{2 * count + settings}])"
    text = f"def kernel(words, part, _):\n    {call}\n"
    return callback(source.define("kernel", text, {"body": body, "carray": numba.carray, **makers}))


class Native(Opaque):
    """Each thread calls `body(*arrays, *settings, part, parts)`, to do its own part of the work.

    The tensors must be contiguous, and come as flat arrays. The settings are whole numbers.
    """

    def __init__(self, name: str, body: Callable[..., None], parts: int = THREADS, **options: Any):
        super().__init__(name, cpu=body, **options)
        self.body, self.parts = body, parts

    def call(self, dtypes: Sequence[DType], layouts: Sequence[Layout], settings: Any) -> Call:
        code = _entry_point(self.body, tuple(dtypes), len(settings)).address
        return Call(code, [*(layout.size for layout in layouts), *settings, self.parts], self.parts)

    def run(self, backend: Any, views: Sequence[View], settings: Settings) -> None:
        arrays = [buffer[layout.offset : layout.offset + layout.size] for buffer, layout in views]
        if not is_compiled():
            return self.body(*arrays, *settings, 0, 1)
        code, rest, parts = self.call([x.dtype for x in views], [x.layout for x in views], settings)
        words = np.array([*(array.ctypes.data for array in arrays), *rest], np.int64)
        launch_all(np.array([[code, words.ctypes.data, parts, parts]], np.int64))
