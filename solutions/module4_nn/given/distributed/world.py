"""Which ranks there are. `run --ranks` says, or else the checker."""

from dataclasses import dataclass

import numpy as np

from module4_nn.given.distributed.group import Group, Wire


class Alone(Wire):
    """A process that nobody started as a rank is rank 0 of 1."""

    def send(self, values: np.ndarray, to: int, label: str) -> None:
        raise ValueError("there is no other rank")

    receive = send  # type: ignore[assignment]


@dataclass
class World:
    wire: Wire | None = None
    default: Group | None = None  # Set by `init_process_group`.
    backend: str = ""


state = World()


def everyone() -> Group:
    """Return the group of all the ranks."""
    return Group(state.wire or Alone(0, 1))


def group() -> Group:
    if state.default is None:
        raise RuntimeError("there is no process group: call init_process_group first")
    return state.default
