from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.interpreter import interpret
from bowdrill.testing.nodes import F64, PLUS, apply, graphs, product, source, values_of
from bowdrill.testing.rewriting import counting
from bowdrill.testing.views import layouts, positions, shapes
from module0_operators.given.expression import expr
from module2_tensors.layout import Layout
from module3_fast.given.fused import Kernel, Store, kernel_for
from module3_fast.given.graph import Node, Read, input_number
from module3_fast.given.nest import Lookup
from module3_fast.lowering import lower, operand


@given(layouts(shapes(min_size=1)), st.sampled_from(["float64", "float32", "bool"]))
def test_an_operand_reaches_the_same_bytes(layout, dtype):
    found, width = operand(Node("input", dtype, 99), layout, 1000), np.dtype(dtype).itemsize
    expect((found.dtype, found.layout.offset), (dtype, 0), "its dtype, and its layout's offset")
    bytes_reached = found.address + positions(found.layout) * width
    expect(bytes_reached, 1000 + positions(layout) * width, "the addresses, in a buffer at 1000")


def test_two_ways_to_the_same_elements_are_one_operand():
    x = source(6).node
    expect(operand(x, Layout((1, 3), (3, 1)), 8), operand(x, Layout((1, 3), (7, 1)), 8))


def run(kernel, address):
    """Run a kernel's nest on one flat memory, and check what it stores. Return the nest."""
    made = [store.node for store in kernel.stores]
    inputs, memory = counting(made), np.zeros(200)
    for node, values in zip(kernel.sources, values_of(kernel.sources, inputs)):
        memory[address[node] // 8 :][: node.size] = values
    nest = lower(kernel, address)
    interpret(nest, lambda one: memory[one.address // 8 :])
    for node, wanted in zip(made, values_of(made, inputs)):
        found = memory[address[node] // 8 :][: node.size]
        expect(found, wanted, f"{nest} stores other values, on inputs that count from 1, 11...")
    return nest


@given(graphs())
def test_each_kernel_of_any_graph_does_the_same_work_as_a_nest(graph):
    for node in graph.nodes:
        if node.kind != "input":
            address = {x: 80 * n for n, x in enumerate([node, *node.sources], 1)}
            address[node] = address.get(node.previous, address[node])
            run(kernel_for(node), address)


def test_what_is_updated_in_place_is_one_operand():
    g, w = source(2, 2), source(2, 2)
    new = apply("sub", g, w).node
    nest = run(kernel_for(new), {g.node: 80, w.node: 160, new: 160})
    expect([one.address for one in nest.operands], [80, 160], "the operands of w = g - w")


def test_formulas_are_renumbered_when_two_reads_become_one():
    x, y = source(2), source(2)
    formula = expr("sub", F64, input_number(1, F64), input_number(2, F64))
    new = replace(apply("neg", x).node, reads=(x, x, y), formula=formula)
    nest = run(kernel_for(new), {x.node: 80, y.node: 160, new: 240})
    expect([one.address for one in nest.operands], [80, 160, 240], "the operands")


def test_every_store_is_kept_in_order():
    x = source(2)
    first, second = apply("neg", x).node, apply("abs", x).node
    kernel = Kernel((x,), kernel_for(first).stores + kernel_for(second).stores)
    nest = run(kernel, {x.node: 80, first: 160, second: 80})
    expect([n for n, _ in nest.stores], [1, 0], "the operands that are stored to")


def test_a_product_that_is_finished_at_once_has_no_memory():
    matmul, bias = product(source(2, 3), source(3, 2)), source(2, 2)
    out, write = apply("sub", matmul, bias).node, matmul.node.write
    reads = Read(matmul.node, write), Read(bias.node, write)
    kernel = Kernel(reads, (Store(out, write, out.formula),), matmul.node)
    nest = run(kernel, {node: 80 * n for n, node in enumerate([*kernel.sources, out], 1)})
    expect([one.address for one in nest.factors], [80, 160], "the factors")
    expect([one.address for one in nest.operands], [0, 240, 320], "the operands")


def test_a_lookup_moves_the_table_or_the_target():
    values, index = source(2), source(2)
    base = replace(apply("add", values, index).node, formula=input_number(0, F64), stride=3)
    for kind, combine, moved in ("gather", None, 0), ("scatter", PLUS, 2):
        node = replace(base, kind=kind, combine=combine)
        nest = lower(kernel_for(node), {values.node: 80, index.node: 160, node: 240})
        expect(nest.lookup, Lookup(moved, 1, 3), f"the lookup of a {kind}")
        expect((nest.stores[0][0], nest.combine), (2, combine), "its store, and its combine")
        nest = lower(kernel_for(node), {values.node: 80, index.node: 80, node: 240})
        expect(len(nest.operands), 3, f"the operands of a {kind} whose two reads are the same")
