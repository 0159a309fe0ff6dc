from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.nodes import (
    apply,
    graphs,
    needed,
    negated_in_place,
    source,
    values_of,
)
from bowdrill.testing.rewriting import counting
from bowdrill.testing.views import layouts, positions, shapes
from module2_tensors.layout import Layout
from module3_fast.given.graph import Read
from module3_fast.simplify import with_sources
from module3_fast.traces import nodes_of, parts_used, trace_of


def captured(*outputs):
    inputs = counting(outputs)
    results = [(np.zeros(node.size), node) for node in outputs]
    return *trace_of(results, inputs, {}), inputs, results


def rerun(trace, windows):
    """Do what a program does: work the trace out on the windows, and store its results."""
    nodes = nodes_of(trace)
    inputs = [node for node in nodes if node.kind == "input"]
    memory = {x: buffer[start : start + x.size] for x, (buffer, start) in zip(inputs, windows)}
    found = values_of([nodes[line] for line, _ in trace.results], memory)
    for (_, slot), values in zip(trace.results, found):
        windows[slot].buffer[:] = values


@given(st.lists(layouts(shapes(0, 2, 1, 3)), min_size=1, max_size=2))
def test_the_part_that_is_used_runs_from_the_first_element_to_the_last(reads):
    x = source(99).node
    users = [apply("neg", Read(x, layout)).node for layout in reads]
    used = np.concatenate([positions(layout).ravel() for layout in reads])
    found = parts_used([x, *users, apply("neg", Read(users[0], users[0].write)).node], {})
    expect(found, {x: range(used.min(), used.max() + 1)})


def test_a_gather_may_use_all_of_its_table_and_a_write_all_that_was_there():
    table, index = source(99).node, source(9).node
    reads = Read(table, Layout((2,), (0,), 10)), Read(index, Layout((2,), (1,), 3))
    gather = replace(apply("add", *reads).node, kind="gather")
    found = parts_used([table, index, gather], {gather: Layout((5,), (2,), 10)})
    expect(
        [found[table], found[index]], [range(10, 19), range(3, 5)], "of the table, and the index"
    )
    x = source(3, 2)
    write = negated_in_place(x).node
    expect(parts_used([x.node, write], {}), {x.node: range(6)}, "of x, after x[1:] *= -1")


@given(graphs())
def test_a_trace_and_its_windows_are_enough_to_do_the_work(graph):
    trace, windows, inputs, results = captured(*graph.outputs)
    expect(len(trace.lines), len(graph.nodes), "the number of lines")
    rerun(trace, windows)
    for (buffer, node), wanted in zip(results, values_of(graph.outputs, inputs)):
        expect(buffer, wanted, f"what is stored for {graph.names[node]}")


@given(graphs())
def test_two_runs_of_one_step_have_one_trace_in_whatever_order_the_results_come(graph):
    again = {}
    for node in graph.nodes:
        again[node] = with_sources(node, again)
    first = captured(*graph.outputs)[0]
    second = captured(*(again[node] for node in reversed(graph.outputs)))[0]
    assert first == second, "the graphs are alike but for their nodes, so the traces must be equal"
    assert hash(first) == hash(second), "a trace must do as a key"


def test_every_field_of_a_node_comes_back():
    x = source(3, 2)
    formula = apply("add", x, x).node.formula
    node = replace(negated_in_place(x).node, kind="scatter", combine=formula, stride=7)
    node = replace(node, start=formula.args[0])
    first, second = nodes_of(captured(node)[0])
    wanted = replace(node, reads=(Read(first, node.reads[0].layout),), previous=first)
    for field in vars(node).keys() - {"number"}:
        expect(getattr(second, field), getattr(wanted, field), f"the node's {field}")


def batch(start, size=10):
    """The step is `x[start : start + 2] - x[start + 1 : start + 3]`."""
    x = source(size).node
    return apply("sub", *(Read(x, Layout((2,), (1,), start + n)) for n in (0, 1))).node


@given(st.integers(0, 7), st.integers(10, 11))
def test_slices_from_anywhere_in_any_buffer_have_one_trace(start, size):
    trace, windows, _, [(result, _)] = captured(batch(start, size))
    expect((trace.lines[0].size, windows[0].start), (3, start), "the input's size and start")
    assert trace == captured(batch(0))[0], "only the window may say where the slice lies"
    rerun(trace, windows)
    expect(result, [-1, -1], "the result")


def test_a_buffer_that_is_read_and_written_is_whole_and_has_one_slot():
    x, y = source(2), source(2)
    new = apply("sub", y, Read(x.node, Layout((2,), (0,), 1))).node
    inputs = {x.node: np.array([1.0, 2.0]), y.node: np.array([1.0, 2.0])}
    trace, windows = trace_of([(inputs[x.node], new)], inputs, {})
    expect([start for _, start in windows], [0, 0], "where each window starts, for x[:] = y - x[1]")
    expect(trace.results, ((2, 0),), "the result's line and slot")
    rerun(trace, windows)
    expect(list(inputs.values()), [[-1, 0], [1, 2]], "x and y afterwards")


def test_work_that_leads_to_no_result_is_left_out():
    x = source(2)
    unused, used = apply("tanh", source(2)).node, apply("neg", x).node
    inputs = {node: np.zeros(2) for node in needed([unused, used]) if node.kind == "input"}
    trace, windows = trace_of([(np.zeros(2), used)], inputs, {})
    expect((len(trace.lines), len(windows)), (2, 2), "the numbers of lines and of slots")
