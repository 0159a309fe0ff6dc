import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.interpreter import Interpreter, interpret
from bowdrill.testing.nodes import (
    apply,
    copied,
    folded,
    graphs,
    needed,
    product,
    source,
    transposed,
    values_of,
)
from bowdrill.testing.rewriting import counting, expect_same_values
from module3_fast.given.fused import Kernel, kernel_for
from module3_fast.given.slots import locate
from module3_fast.pipeline import optimised, partition, plan
from module3_fast.traces import trace_of

COSTS = Interpreter.costs


def test_results_keep_their_slots_and_their_values():
    x = source(2, 2)
    results = {5: apply("neg", x).node, 3: product(x, x).node, 4: apply("neg", x).node}
    found = optimised(dict(results), COSTS)
    expect(sorted(found), [3, 4, 5], "the slots")
    for slot in results:
        expect_same_values(found[slot], results[slot], f"the node for slot {slot}")
    assert found[4] is found[5], "slots 4 and 5 both hold -x, which is to be worked out once"


def test_work_that_a_rewrite_has_made_equal_is_shared():
    x = source(2, 2)
    found = optimised({1: apply("neg", x).node, 2: apply("neg", copied(x)).node}, COSTS)
    assert found[1] is found[2], "once the copy is skipped, -x and -x.clone() are the same work"


@given(graphs(), st.integers(0, 8))
def test_the_first_part_is_just_what_a_node_needs(graph, which):
    work = [node for node in graph.nodes if node.kind != "input"]
    wanted = work[which % len(work)]
    parts = partition([kernel_for(node) for node in work], [wanted])
    names = [[graph.names[kernel.root] for kernel in part] for part in parts]
    first = [graph.names[node] for node in work if node in needed([wanted])]
    others = [graph.names[node] for node in work if graph.names[node] not in first]
    expect(names, [first, others], f"the kernels that {graph.names[wanted]} needs, and the others")


def test_a_node_may_be_stored_on_the_way_to_another():
    x = source(2)
    first, second = apply("neg", x).node, apply("abs", x).node
    kernel = Kernel((x,), kernel_for(first).stores + kernel_for(second).stores)
    expect(list(map(len, partition([kernel], {first}))), [1, 0], "the sizes of the two parts")


class Run:
    """Plans a step, and runs its parts on slots that are no larger than the plan says."""

    def __init__(self, outputs, verdicts=(), updates=None):
        inputs = counting(outputs)
        self.wanted = values_of(outputs, inputs)
        self.buffers = [inputs.get((updates or {}).get(x), np.zeros(x.size)) for x in outputs]
        trace, windows = trace_of(list(zip(self.buffers, outputs)), inputs, {})
        slots = {id(window.buffer): slot for slot, window in enumerate(windows)}
        trace = trace._replace(verdicts=tuple(slots[id(self.buffers[n])] for n in verdicts))
        self.plan = plan(trace, COSTS)
        *own, scratch = self.plan.slots
        wanted = [(8 * b.size, any(b is x for x in inputs.values())) for b, _ in windows]
        expect(own, wanted, "the slots before the last: their bytes, and whether each is an input")
        expect(bool(scratch.is_input), True, "whether the scratch slot counts as an input")
        self.memory = [buffer for buffer, _ in windows] + [np.zeros(scratch.bytes // 8)]

    def do(self, steps):
        for nest in steps:
            interpret(nest, self.at)
        return self

    def at(self, operand):
        slot, offset = locate(operand.address)
        assert 0 <= slot < len(self.memory), f"the address {operand.address} is in no slot"
        assert offset < self.memory[slot].nbytes, f"slot {slot} has no byte {offset}"
        return self.memory[slot][offset // 8 :]


@settings(max_examples=60)
@given(graphs(), st.booleans())
def test_any_graph_is_compiled_to_steps_that_compute_it(graph, first_is_a_verdict):
    run = Run(graph.outputs, [0] * first_is_a_verdict)
    run.do(run.plan.trial)
    for n, (found, wanted) in enumerate(zip(run.buffers, run.wanted)):
        if n == 0 and first_is_a_verdict:
            expect(found, wanted, "the verdict, after the trial")
        else:
            expect(found, np.zeros(9), f"output {n} was zeros, and the trial must leave it alone")
    expect(run.do(run.plan.rest).buffers, run.wanted, "the outputs, after the rest")
    expect(len(run.plan.nodes), len(graph.nodes), "the number of the plan's `nodes`")


def test_a_weight_is_not_changed_until_the_verdict_is_in():
    w = source(2, 2)
    new = apply("tanh", transposed(w))
    run = Run([new.node, folded(new, 0).node], [1], {new.node: w.node})
    expect(run.do(run.plan.trial).buffers, [[1, 2, 3, 4], run.wanted[1]], "w, and the verdict")
    expect(run.do(run.plan.rest).buffers, run.wanted, "the same, after the rest")


def test_a_layer_and_its_update_are_fused():
    x, w = source(2, 2), source(2, 2)
    layer = apply("tanh", product(x, w))
    new = apply("sub", w, apply("neg", apply("abs", x)))
    run = Run([layer.node, new.node], updates={new.node: w.node})
    counts = len(run.plan.kernels), len(run.plan.trial), len(run.plan.rest)
    expect(counts, (2, 0, 2), "the kernels, and the steps of the trial and of the rest")
    expect(run.do(run.plan.rest).buffers, run.wanted)
