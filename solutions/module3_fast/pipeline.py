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
    # SOLUTION
    better = rewrite(list(results.values()), costs)
    results = {slot: better[node] for slot, node in results.items()}
    shared = share_common(live_nodes(list(results.values())))
    return {slot: shared[node] for slot, node in results.items()}


def partition(
    kernels: Sequence[Kernel], wanted: Collection[Node]
) -> tuple[list[Kernel], list[Kernel]]:
    """Return the kernels that must run before some nodes are in memory, and the others.

    Both keep their order. A kernel may store more nodes than its root.
    """
    # SOLUTION
    needed, others, wanted = [], [], set(wanted)
    for kernel in reversed(kernels):
        if any(store.node in wanted for store in kernel.stores):
            needed.append(kernel)
            wanted.update(kernel.sources)
        else:
            others.append(kernel)
    return needed[::-1], others[::-1]


def plan(trace: Trace, costs: Costs) -> Plan:
    """Compile a trace, as if the memory of each slot began at `slot_address(slot)`.

    The plan's slots are the trace's, each with its size in bytes, and then one more for scratch
    memory. That one counts as an input, since the trial may leave values there for the rest.
    `steps_for(kernels, address)` lowers kernels.
    """
    # SOLUTION
    nodes = nodes_of(trace)
    inputs = [node for node in nodes if node.kind == "input"]
    results = {slot: nodes[line] for line, slot in trace.results}
    made = [results[slot] for slot in sorted(results) if slot >= len(inputs)]
    slots = [Slot(node.size * node.itemsize, node.kind == "input") for node in inputs + made]

    results = optimised(results, costs)
    outputs = set(results.values())
    kernels = schedule(live_nodes(outputs), outputs)
    trial, rest = partition(kernels, {results[slot] for slot in trace.verdicts})

    places = {node: slot_address(slot) for slot, node in enumerate(inputs)}
    homes = [Output(node, slot_address(slot)) for slot, node in results.items()]
    verdicts = {slot_address(slot) for slot in trace.verdicts}
    planner = Planner(trial + rest, places, homes, scratch=slot_address(len(slots)))
    placed_trial = planner.place(trial, may_change=verdicts)
    placed_rest = planner.place(rest, may_change={home for _, home in homes} - verdicts)
    slots.append(Slot(planner.arena.size, is_input=True))

    trial_steps = steps_for(placed_trial, planner.address)
    return Plan(nodes, trial + rest, slots, trial_steps, steps_for(placed_rest, planner.address))
