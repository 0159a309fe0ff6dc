import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.nodes import F64, PLUS
from bowdrill.testing.views import layouts, positions, shapes, stored
from module0_operators.given.expression import constant
from module2_tensors.layout import Layout
from module3_fast.given.graph import input_number
from module3_fast.given.nest import Lookup, Nest, Operand
from module3_fast.loop_order import arranged, can_share, with_unit_axis


def nest_of(kind, source, out):
    """A "map" stores, a "sum" folds from 0, and "windows" and a "scatter" add to what is there."""
    operands = Operand(0, F64, source), Operand(8000, F64, out)
    start, lookup = constant(0, F64) if kind == "sum" else None, None
    if kind == "scatter":
        lookup = Lookup(1, 0, 1)
    return Nest(
        operands, ((1, input_number(0, F64)),), None if kind == "map" else PLUS, start, lookup
    )


@st.composite
def work(draw):
    kind, shape = draw(st.sampled_from(["map", "sum", "windows"])), draw(shapes(1, 3, 2, 5))
    out = draw(layouts(shape, overlap=kind == "windows"))
    if kind == "sum":
        out = out._replace(strides=tuple(draw(st.sampled_from([0, s])) for s in out.strides))
    return kind, draw(layouts(shape))._replace(offset=0), out._replace(offset=0)


def meets_itself(nest, axis):
    places = np.moveaxis(positions(nest.layouts[-1]), axis, 0)
    return sum(len(np.unique(part)) for part in places) > len(np.unique(places))


def pairs(nest):
    return sorted(zip(*(positions(layout).ravel().tolist() for layout in nest.layouts)))


@settings(max_examples=200)
@given(work())
@example(("sum", stored((4,)), Layout((4,), (0,))))
@example(("windows", stored((3, 2)), Layout((3, 2), (1, 1))))
def test_the_same_work_is_done_and_no_two_threads_store_to_one_place(kind_source_out):
    old = nest_of(*kind_source_out)
    new = arranged(old)
    expect(pairs(new), pairs(old), "each position that is read, with the one that it goes to")
    assert not meets_itself(new, 0), f"two threads would meet along axis 0 of {new.layouts[-1]}"
    assert 0 not in new.folded, f"axis 0 of {new.layouts[-1]} must not be folded"


def test_which_axes_can_be_shared():
    source = stored((3, 2))
    for kind, strides, answers in [
        ("map", (2, 1), [True, True]),
        ("sum", (1, 0), [True, False]),
        ("sum", (0, 1), [False, True]),
        ("scatter", (2, 1), [False, False]),
        ("windows", (1, 1), [False, False]),
        ("windows", (2, 1), [True, False]),
        ("windows", (1, 3), [False, True]),
        ("windows", (0, 1), [False, True]),
    ]:
        nest = nest_of(kind, source, Layout((3, 2), strides))
        found = [bool(can_share(nest, axis)) for axis in (0, 1)]
        expect(found, answers, f"for {kind} of shape (3, 2), stored with strides {strides}")


def test_a_unit_axis_changes_no_work():
    old = nest_of("sum", stored((2, 3)), Layout((2, 3), (0, 1)))
    new = with_unit_axis(old)
    expect((new.shape, new.folded), ((1, 2, 3), [1]), "its shape, and its folded axes")
    expect(pairs(new), pairs(old))


def test_the_order_of_the_loops():
    gaps = stored((10, 20), gap=1)
    for text, kind, source, strides, shape in [
        ("a plain map", "map", stored((10, 20)), (20, 1), (200,)),
        ("a map of a transpose", "map", stored((10, 20), (1, 0), gap=1), (1, 10), (20, 10)),
        ("the sum of each row", "sum", gaps, (1, 0), (10, 20)),
        ("the sum of each column", "sum", gaps, (0, 1), (1, 10, 20)),
        (
            "a sum of the first of three axes",
            "sum",
            stored((9, 10, 20), gap=1),
            (0, 20, 1),
            (10, 9, 20),
        ),
        ("a sum of two rows", "sum", stored((2, 20)), (0, 1), (20, 2)),
        ("windows along rows", "windows", stored((9, 10, 20)), (1, 1, 18), (20, 9, 10)),
        ("a scatter", "scatter", gaps, (20, 1), (1, 10, 20)),
    ]:
        nest = nest_of(kind, source, Layout(source.shape, strides))
        expect(arranged(nest).shape, shape, f"the sizes of the loops for {text}, of {source.shape}")
