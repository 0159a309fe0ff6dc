"""What a framework can run, once certain tasks work."""

from collections.abc import Collection
from typing import NamedTuple

from bowdrill.course import manifest


class Ability(NamedTuple):
    does: str
    words: str  # of the command that shows it
    needs: str  # tasks, their prerequisites aside


TRAINING = "loader training cpu-reduce cpu-matmul"
GRAPH = Ability("differentiate a formula of scalars", "show graph", "scalar")
BOUNDARY = Ability("train a network of scalars", "show boundary", "scalar-network")
STORAGE = Ability("view a tensor without copying it", "show storage", "view-gradients")
DIGITS = Ability("learn to read handwritten digits", "train mnist", f"cnn {TRAINING}")
FUSION = Ability("fuse and replay a training step", "show fusion", "jit")
ATTENTION = Ability("attend to a sequence", "show attention", "attention")
ABILITIES = (
    GRAPH,
    BOUNDARY,
    STORAGE,
    Ability("train a network of tensors", "train points", "loader training"),
    DIGITS,
    FUSION,
    ATTENTION,
    Ability(
        "learn to write like Shakespeare", "train characters", f"transformer sampling {TRAINING}"
    ),
    Ability("hold a conversation", "chat", "chat"),
)


def within_reach(working: Collection[str]) -> list[Ability]:
    """Return, in learning order, the abilities of a framework in which the tasks named work."""
    tasks = manifest.load()

    def works(ability: Ability) -> bool:
        names = ability.needs.split()
        if not all(name in tasks for name in names):
            return False
        needed = manifest.with_prerequisites([tasks[name] for name in names])
        return all(task.name in working for task in needed)

    return list(filter(works, ABILITIES))
