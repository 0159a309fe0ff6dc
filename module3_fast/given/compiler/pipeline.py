"""The compiler's stages, in order. `plan` is the whole way from a graph to steps on addresses."""

from collections.abc import Sequence
from typing import NamedTuple

from module3_fast.given.compiler.rewrites import rewrite
from module3_fast.given.compiler.runtime import Costs
from module3_fast.given.compiler.steps import Step, step_for
from module3_fast.given.fused import Kernel
from module3_fast.given.graph import Node
from module3_fast.given.slots import Slot, Trace, slot_address
from module3_fast.memory_plan import Output, Planner
from module3_fast.schedule import schedule
from module3_fast.simplify import live_nodes, share_common
from module3_fast.traces import nodes_of


class Plan(NamedTuple):
    """The *trial* works out the verdicts, such as whether every index is in range, and changes
    nothing. The *rest* does all else. The last slot is scratch memory, which both use.
    """

    nodes: list[Node]
    kernels: list[Kernel]
    slots: list[Slot]
    trial: list[Step]
    rest: list[Step]


def plan(trace: Trace, costs: Costs) -> Plan:
    # 1. The graph. Its inputs fill the first slots, and each result has a slot to end up in.
    nodes = nodes_of(trace)
    inputs = [node for node in nodes if node.kind == "input"]
    results = {slot: nodes[line] for line, slot in trace.results}
    made = [results[slot] for slot in sorted(results) if slot >= len(inputs)]
    slots = [Slot(node.size * node.itemsize, node.kind == "input") for node in inputs + made]

    # 2. Choose better orders in which to store, and to add up: your `storage_order`, and others.
    better = rewrite(list(results.values()), costs)
    results = {slot: better[node] for slot, node in results.items()}

    # 3. Drop what is not needed, and do equal work once: your `simplify`.
    shared = share_common(live_nodes(list(results.values())))
    results = {slot: shared[node] for slot, node in results.items()}

    # 4. Fuse nodes into kernels: your `schedule`.
    outputs = set(results.values())
    kernels = schedule(live_nodes(outputs), outputs)
    trial, rest = _partition(kernels, {results[slot] for slot in trace.verdicts})

    # 5. Give each stored node an address: your `memory_plan`.
    places = {node: slot_address(slot) for slot, node in enumerate(inputs)}
    homes = [Output(node, slot_address(slot)) for slot, node in results.items()]
    planner = Planner(trial + rest, places, homes, scratch=slot_address(len(slots)))
    verdicts = {slot_address(slot) for slot in trace.verdicts}
    placed_trial = planner.place(trial, may_change=verdicts)
    placed_rest = planner.place(rest, may_change={home for _, home in homes} - verdicts)
    slots.append(Slot(planner.arena.size, is_input=True))

    # 6. Make a nest of each kernel: your `lowering`. The runtime has your `render` make their code.
    trial_steps = _lowered(placed_trial, planner.address)
    other_steps = _lowered(placed_rest, planner.address)
    return Plan(nodes, trial + rest, slots, trial_steps, other_steps)


def _partition(kernels: Sequence[Kernel], nodes: set[Node]) -> tuple[list[Kernel], list[Kernel]]:
    """Return the kernels that must run before some nodes are known, and the others, in order."""
    needed, others, wanted = [], [], set(nodes)
    for kernel in reversed(kernels):
        if any(store.node in wanted for store in kernel.stores):
            needed.append(kernel)
            wanted.update(kernel.sources)
        else:
            others.append(kernel)
    return needed[::-1], others[::-1]


def _lowered(kernels: Sequence[Kernel], address: dict[Node, int]) -> list[Step]:
    steps = (step_for(kernel, address) for kernel in kernels)
    return [step for step in steps if step is not None]
