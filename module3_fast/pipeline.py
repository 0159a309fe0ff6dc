"""Your stages, put together: the whole way from a trace to steps on addresses.

Each stage makes new nodes, so whoever holds an old one is looking at a graph that no longer runs.
The work here is to keep track of which node each slot must come to hold.

A step may also have *verdicts*: results, such as whether every index was in range, that must be
looked at before anything is changed. So a plan has two parts.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from module3_fast.given.compiler.rewrites import rewrite
from module3_fast.given.compiler.runtime import Costs
from module3_fast.given.compiler.steps import Step, steps_for
from module3_fast.given.fused import Kernel
from module3_fast.given.graph import Node
from module3_fast.given.slots import Slot, Trace, slot_address
from module3_fast.memory_plan import Output, Planner
from module3_fast.schedule import schedule
from module3_fast.simplify import live_nodes, share_common
from module3_fast.traces import nodes_of


class Plan(NamedTuple):
    nodes: list[Node]  # The trace's graph, before any stage.
    kernels: list[Kernel]  # The trial's and then the rest's, without the planner's copies.
    slots: list[Slot]
    trial: list[Step]  # Does just enough to fill the verdicts' slots, and changes no other.
    rest: list[Step]  # Does all else, afterwards.


def optimised(results: dict[int, Node], costs: Costs) -> dict[int, Node]:
    """Return, by slot, nodes that hold the same values, rewritten and with no work done twice.

    `rewrite(outputs, costs)` applies your rewrites, and returns the node that now stands for each
    old one. Those rewrites leave dead nodes behind, and may make equal ones.
    """
    raise NotImplementedError("optimised")


def partition(
    kernels: Sequence[Kernel], wanted: Collection[Node]
) -> tuple[list[Kernel], list[Kernel]]:
    """Return the kernels that must run before some nodes are in memory, and the others.

    Both keep their order. A kernel may store more nodes than its root.
    """
    raise NotImplementedError("partition")


def plan(trace: Trace, costs: Costs) -> Plan:
    """Compile a trace, as if the memory of each slot began at `slot_address(slot)`.

    The plan's slots are the trace's, each with its size in bytes, and then one more for scratch
    memory. That one counts as an input, since the trial may leave values there for the rest.
    `steps_for(kernels, address)` lowers kernels.
    """
    raise NotImplementedError("plan")
