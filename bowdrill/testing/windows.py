"""Windows that slide over the last axes of an array, worked out with NumPy."""

from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st


class Slide(NamedTuple):
    """Each field has one number for each of the axes."""

    shape: tuple[int, ...]
    size: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]

    @property
    def inside(self) -> tuple[int, ...]:
        """The axes of `windows` that run inside a window."""
        return tuple(range(-len(self.size), 0))

    def windows(self, x: np.ndarray, border: float = 0.0) -> np.ndarray:
        widths = [(0, 0)] * (x.ndim - len(self.size)) + [(n, n) for n in self.padding]
        padded = np.pad(x, widths, constant_values=border)
        every: Any = np.lib.stride_tricks.sliding_window_view(padded, self.size, self.inside)
        steps = [slice(None, None, step) for step in self.stride]
        return every[(..., *steps, *[slice(None)] * len(steps))]


@st.composite
def slides(draw: st.DrawFn, axes: int, padded: bool = True) -> Slide:
    """Draw windows that may overlap, leave gaps, or stop short of the end."""
    numbers = []
    for _ in range(axes):
        size = draw(st.sampled_from([2, 1, 3]))
        padding = draw(st.integers(0, size // 2)) if padded else 0
        length = draw(st.integers(max(size - 2 * padding, 1), 4))
        numbers.append((length, size, draw(st.sampled_from([1, 2, 3])), padding))
    return Slide(*zip(*numbers))
