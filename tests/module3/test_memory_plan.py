import string
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.nodes import (
    apply,
    folded,
    graphs,
    needed,
    negated_in_place,
    product,
    source,
    transposed,
)
from module3_fast.given.fused import Kernel, Store, kernel_for
from module3_fast.given.graph import Read
from module3_fast.memory_plan import Output, Planner, may_overwrite

SCRATCH = 100_000


class Plan:
    """Plans a kernel for each node, and follows whose values lie where.

    Inputs lie at 1000, 2000... An output's home is the place of an input, if `updates` names one.
    """

    def __init__(self, outputs, updates=None):
        nodes = needed([*outputs, *(updates or {}).values()])
        self.names = dict(zip(nodes, string.ascii_letters))
        inputs = [node for node in nodes if node.kind == "input"]
        self.inputs = {node: 1000 * n for n, node in enumerate(inputs, 1)}
        self.outputs = [
            Output(node, self.inputs.get((updates or {}).get(node), 1000 * n))
            for n, node in enumerate(outputs, 50)
        ]
        self.kernels = [kernel_for(node) for node in nodes if node.kind != "input"]
        self.planner = Planner(self.kernels, self.inputs, self.outputs, SCRATCH)
        self.held = {place: node for node, place in self.inputs.items()}
        self.copies = 0

    def run(self, kernels=None, may_change=None):
        kernels = self.kernels if kernels is None else kernels
        may_change = {home for _, home in self.outputs} if may_change is None else may_change
        work = self.planner.place(kernels, may_change)
        assert [k for k in work if k in kernels] == kernels, "every kernel must come back, in order"
        for kernel in work:
            self.follow(kernel, may_change, is_a_copy=kernel not in kernels)
        for node, home in self.outputs:
            if home in may_change:
                self.expect_at(home, node, "at the end, its home")
        return self

    def expect_at(self, place, node, when):
        found = self.names.get(self.held.get(place), "nothing of use")
        assert self.held.get(place) is node, f"{when} should hold {self.names[node]}, not {found}"

    def follow(self, kernel, may_change, is_a_copy):
        address, root = self.planner.address, kernel.root
        made = kernel.reads[0].node if is_a_copy else root
        name, place = self.names[made], address[root]
        doing = f"when {name} is {'copied' if is_a_copy else 'computed'}"
        assert place >= SCRATCH or place in may_change, f"{name} goes to {place}, which is not free"
        if root.previous:
            self.expect_at(place, root.previous, f"{doing}, its own place")
        for node, layout in kernel.loads:
            self.expect_at(address[node], node, f"{doing}, the address {address[node]}")
            is_in_step = address[node] == place and layout == root.write and root.kind == "map"
            is_over = overlap(address[node], node, place, root) and not is_in_step
            assert not is_over, f"{name} is stored over {self.names[node]} while that is being read"
        self.held = {at: x for at, x in self.held.items() if not overlap(at, x, place, root)}
        self.held[place] = made
        self.copies += is_a_copy


def overlap(start, node, other_start, other):
    return start < other_start + 8 * other.size and other_start < start + 8 * node.size


def first_in_its_buffer(node):
    return first_in_its_buffer(node.previous) if node.previous else node


@settings(max_examples=200)
@given(graphs(), st.booleans())
def test_no_value_is_lost_while_it_is_needed(graph, updates_the_inputs):
    inputs = [node for node in graph.nodes if node.kind == "input"]
    updates = {}
    for node in reversed(graph.outputs):
        if (first := first_in_its_buffer(node)) in inputs:
            updates[node] = inputs.pop(inputs.index(first))
    others = [node for node in graph.outputs if first_in_its_buffer(node).kind != "input"]
    updates |= dict(zip(others, inputs if updates_the_inputs else []))
    Plan([*updates, *(node for node in others if node not in updates)], updates).run()


def test_an_output_is_stored_straight_in_its_home():
    plan = Plan([apply("neg", source(2, 2)).node]).run()
    expect((plan.copies, plan.planner.arena.size), (0, 0), "the copies, and the bytes of scratch")


def test_an_update_is_made_in_place_if_nothing_needs_the_old_values():
    w = source(2, 2)
    for text, new in (
        ("w = w - g", apply("sub", w, source(2, 2))),
        ("w[1:] *= -1", negated_in_place(w)),
    ):
        plan = Plan([new.node], {new.node: w.node}).run()
        expect((plan.copies, plan.planner.arena.size), (0, 0), f"copies and scratch, for {text}")


def test_an_update_waits_in_scratch_if_something_does():
    w = source(2, 2)
    for text, outputs, copies in [
        ("w = -w.T", [apply("neg", transposed(w))], 1),
        ("w = w @ w", [product(w, w)], 1),
        ("w = -w, and later old_w * w", [new := apply("neg", w), apply("mul", w, new)], 1),
        ("w[1:] *= -1, and later old_w * w", [new := negated_in_place(w), apply("mul", w, new)], 2),
    ]:
        nodes = [x.node for x in outputs]
        expect(Plan(nodes, {nodes[0]: w.node}).run().copies, copies, f"the copies for {text}")


def test_two_tensors_can_be_swapped():
    a, b = source(2), source(2)
    new_a, new_b = apply("neg", b).node, apply("neg", a).node
    expect(Plan([new_a, new_b], {new_a: a.node, new_b: b.node}).run().copies, 1, "the copies")


def test_one_node_can_have_two_homes():
    node = apply("neg", source(2)).node
    expect(Plan([node, node]).run().copies, 1, "the copies")


def test_a_long_chain_needs_two_buffers():
    x = source(2, 2)
    for _ in range(10):
        x = apply("neg", transposed(x))
    expect(Plan([x.node]).run().planner.arena.size, 128, "the bytes of scratch, at 64 a buffer")


def test_memory_that_a_node_has_taken_over_is_not_given_back():
    part = negated_in_place(apply("neg", source(2, 2)))
    plan = Plan([apply("mul", apply("tanh", transposed(part)), part).node]).run()
    expect((plan.copies, plan.planner.arena.size), (0, 128), "the copies, and the bytes of scratch")


def test_a_home_that_may_not_change_yet_is_filled_by_a_later_call():
    w = source(2)
    new = apply("neg", w)
    plan = Plan([new.node, folded(new, 0).node], {new.node: w.node})
    plan.run(plan.kernels, {plan.outputs[1].home})
    plan.expect_at(plan.inputs[w.node], w.node, "a home that may not change")
    plan.run([], {plan.outputs[0].home})


def test_every_store_of_a_kernel_gets_a_place():
    x = source(2)
    first, second = apply("neg", x).node, apply("tanh", x).node
    kernel = Kernel((x,), kernel_for(first).stores + kernel_for(second).stores)
    planner = Planner([kernel], {x.node: 0}, [Output(first, 0), Output(second, 1000)], SCRATCH)
    expect(len(planner.place([kernel], {0, 1000})), 1, "the number of kernels")
    expect([planner.address.get(first), planner.address.get(second)], [0, 1000], "the addresses")


def test_when_a_store_may_go_over_what_its_kernel_needs():
    x, y = source(2, 2), source(2, 2)
    total = folded(x, 1).node
    for text, node, answer in [
        ("x = x + y", apply("add", x, y).node, True),
        ("x = y + x.T", apply("add", y, transposed(x)).node, False),
        ("x = x + x.T", apply("add", x, transposed(x)).node, False),
        ("x[1:] = -y[1:]", replace(negated_in_place(y).node, previous=x.node), True),
        ("a sum that loads x by its own layout", replace(total, write=x.layout), False),
    ]:
        kernel = kernel_for(node)
        expect(bool(may_overwrite(kernel, kernel.stores[0], x.node)), answer, text)


def test_a_store_beside_the_root_spares_the_roots_old_values_and_a_matmuls_factors():
    x, y = source(2, 2), source(2, 2)
    root = kernel_for(replace(negated_in_place(y).node, previous=x.node))
    extra = Store(apply("neg", y).node, y.layout, root.stores[0].formula)
    found = may_overwrite(Kernel(root.reads, (extra, *root.stores)), extra, x.node)
    expect(bool(found), False, "the root is going to start from x")
    matmul = product(x, y).node
    finish = extra._replace(layout=matmul.reads[0].layout)
    kernel = Kernel((Read(matmul, matmul.write),), (finish,), matmul)
    expect(bool(may_overwrite(kernel, finish, x.node)), False, "x = -(x @ y), in one kernel")
