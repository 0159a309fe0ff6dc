"""A kernel of one's own: work that is none of the five primitives. `launching.py` runs one."""

from collections.abc import Callable, Sequence
from typing import Any

from module2_tensors.given.view import View, as_array

Settings = tuple[object, ...]


class Opaque:
    """A name, and a function for each device. Nothing looks inside those, so they must keep to
    what is declared: write only the tensors that the call names as written, and depend on nothing
    but their arguments. With `keeps`, they may also read those, or leave parts of them alone.

    `cpu(*writes, *reads, *settings)` is given NumPy arrays, with any strides. A GPU's function is
    given its back end, whose `launch` starts a kernel, and then a `View` in place of each array.
    `flops(shapes, *settings)` counts its arithmetic, for a profile.
    """

    def __init__(
        self, name: str, *, keeps: bool = False, flops: Callable[..., int] = lambda *_: 0,
        **devices: Callable[..., object],
    ) -> None:  # fmt: skip
        self.name, self.keeps, self.flops, self.devices = name, keeps, flops, devices

    def __repr__(self) -> str:
        return f"Opaque({self.name!r})"

    def run(self, backend: Any, views: Sequence[View], settings: Settings) -> None:
        """Call the function for a back end's device."""
        function = self.devices[backend.device]
        if backend.device == "cpu":
            function(*map(as_array, views), *settings)
        else:
            function(backend, *views, *settings)
