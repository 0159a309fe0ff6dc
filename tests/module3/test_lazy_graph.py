import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.nodes import F64, PLUS, formula_of, needed, values_of
from bowdrill.testing.operands import maps, reductions
from bowdrill.testing.views import Sample, numbers, shapes, stored
from module0_operators.given.expression import constant, expr
from module2_tensors.given.view import View
from module2_tensors.layout import Layout
from module3_fast.given.graph import input_number
from module3_fast.lazy_graph import LazyGraph

MINUS, SAME = formula_of("sub", 2), input_number(0, F64)
SHAPES = shapes(min_size=1)


def held(graph, view):
    """Return what a view's whole buffer would hold, if the graph were run."""
    node = graph.contents.get(view.buffer)
    expect(node.size, view.buffer.size, "a node's size is that of its whole buffer")
    for part in needed([node]):
        assert type(part.reads) is tuple, "a node's reads must be a tuple"
        for read in part.reads:
            expect(part.write.shape, read.layout.shape, "a node's layouts must share one shape")
    return values_of([node], graph.contents.inputs)[0]


@given(maps(SHAPES, 2))
def test_a_map_is_recorded_and_not_run(case):
    graph, out = LazyGraph(), case.out.view()
    graph.map(MINUS, out, [sample.view() for sample in case.inputs])
    case.out.expect_unchanged(out.buffer)
    case.out.expect_holds(held(graph, out), case.arrays[0] - case.arrays[1])


@given(maps(SHAPES, 2, overlap=True))
def test_a_map_can_add_even_where_its_output_overlaps_itself(case):
    graph, out = LazyGraph(), case.out.view()
    graph.map(MINUS, out, [sample.view() for sample in case.inputs], add=True)
    case.out.expect_holds(held(graph, out), case.out.plus(case.arrays[0] - case.arrays[1]))


def test_windows_that_have_as_many_elements_as_their_buffer_keep_its_old_values():
    graph, out = LazyGraph(), View(np.ones(4), Layout((2, 2), (1, 1)))
    graph.map(SAME, out, [View(np.arange(4.0), stored((2, 2)))], add=True)
    expect(held(graph, out), [1, 4, 4, 1])


def test_a_write_that_misses_a_position_keeps_the_old_values_however_many_elements_it_has():
    graph, out = LazyGraph(), View(np.ones(4), Layout((4,), (0,)))
    old = graph.contents.get(out.buffer)
    graph.write("map", out, out.layout)
    assert graph.contents.get(out.buffer).previous is old, "this write does not fill its buffer"


def test_a_node_that_adds_keeps_the_old_values_even_if_it_reaches_them_all():
    graph, out = LazyGraph(), View(np.ones(4), stored((4,)))
    old = graph.contents.get(out.buffer)
    graph.write("scatter", out, Layout((4,), (0,)), keeps=True, stride=3)
    node = graph.contents.get(out.buffer)
    assert node.previous is old, "with `keeps`, `previous` is what the buffer held"
    expect((node.kind, node.write, node.stride), ("scatter", Layout((4,), (0,)), 3))


@given(reductions(SHAPES))
def test_a_reduction(case):
    graph, out = LazyGraph(), case.out.view()
    graph.reduce(formula_of("mul", 2), constant(1, F64), out, case.source.view())
    case.out.expect_holds(held(graph, out), case.folded(np.multiply, 1))


def test_what_is_wholly_overwritten_is_forgotten():
    graph, x = LazyGraph(), View(np.ones(6), stored((2, 3), (1, 0)))
    graph.map(SAME, x, [View(np.ones(6), stored((2, 3)))])
    total = View(np.ones(2), stored((2, 1)))
    graph.reduce(PLUS, constant(0, F64), total, x)
    for view in x, total:
        assert graph.contents.get(view.buffer).previous is None, (
            "no old value is left, so `previous` must be None"
        )


def test_adding_without_overlap_is_still_a_map_so_that_it_can_be_fused():
    graph, x = LazyGraph(), View(np.ones(3, np.float32), stored((3,)))
    graph.map(input_number(0, x.dtype), x, [x], add=True)
    node = graph.contents.get(x.buffer)
    expect((node.kind, node.dtype, node.formula.dtype), ("map", x.dtype, x.dtype))


@given(st.lists(st.tuples(*[st.integers(0, 1), st.integers(0, 2)] * 2, st.booleans()), max_size=8))
def test_updates_in_place_keep_their_order(updates):
    graph, samples = LazyGraph(), [Sample(numbers((4,), seed=n)) for n in (1, 2)]
    buffers, twins = ([sample.memory.copy() for sample in samples] for _ in range(2))
    for target, i, origin, j, add in updates:
        out, x = (
            View(buffers[target], stored((2,), offset=i)),
            View(buffers[origin], stored((2,), offset=j)),
        )
        graph.map(expr("neg", F64, SAME), out, [x], add)
        twins[target][i : i + 2] = twins[target][i : i + 2] * add - twins[origin][j : j + 2]
    for buffer, twin in zip(buffers, twins):
        expect(held(graph, View(buffer, stored((4,)))), twin)
