from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.nodes import (
    apply,
    copied,
    folded,
    negated_in_place,
    product,
    source,
    transposed,
)
from bowdrill.testing.rewriting import expect_same_values, readers
from bowdrill.testing.views import stored
from module2_tensors.layout import Layout
from module3_fast.given.graph import Read, copy_of
from module3_fast.given.orders import Frame, order_of
from module3_fast.storage_order import (
    framed_in_order,
    in_source_order,
    is_copy,
    past_the_copy,
    skip_copies,
    stored_in_order,
)

X = source(2, 3)
# Each with the number of its results.
NODES = {
    "-x": (apply("neg", X).node, 6),
    "-ones(2, 3, 2)": (apply("neg", source(2, 3, 2)).node, 12),
    "ones(2, 3, 2).sum(1)": (folded(source(2, 3, 2), 1).node, 4),
    "x @ ones(3, 2)": (product(X, source(3, 2)).node, 4),
    "ones(3, 2)[1:] *= -1": (negated_in_place(source(3, 2)).node, 4),
}


@given(st.sampled_from(list(NODES)), st.booleans())
def test_a_twin_stores_in_any_order_and_a_copy_restores_it(operation, backwards):
    node, results = NODES[operation]
    order = order_of(node.write)[:: -1 if backwards else 1]
    copy = stored_in_order(node, order)
    expect_same_values(copy, node, "the copy")
    twin = copy.reads[0].node
    expect((copy.kind, twin.kind), ("map", node.kind), "the kinds of the copy and of the twin")
    expect(order_of(twin.write), order, "the order of the twin's axes in memory")
    expect((twin.size, twin.previous), (results, None), "the twin's size, and its `previous`")
    expect(copy.write.size, results, "how many elements the copy goes through")


@given(readers(copied(transposed(source(3, 2))), "x.T.contiguous()"))
def test_a_reader_goes_straight_to_the_original(program):
    t, out = program.value
    n = [read.node for read in out.reads].index(t)
    direct = past_the_copy(out, n)
    expect_same_values(direct, out)
    expect(direct.reads[n].node, t.reads[0].node, f"the node of read {n}")
    skipping = skip_copies(out, set())
    expect_same_values(skipping, out)
    assert t not in skipping.sources, "after `skip_copies`, the node still reads the copy"


def test_a_copy_that_cannot_be_followed_is_still_read_and_the_others_are_not():
    t, other = copied(transposed(source(3, 2))), copied(source(3))
    out = apply("sub", Read(t.node, Layout((3,), (1,), 2)), other).node
    expect(past_the_copy(out, 0), None, "the reader runs from one row into the next")
    expect(skip_copies(out, set()).sources, [t.node, other.node.reads[0].node])


def test_copies_of_copies_are_skipped_as_far_as_an_output():
    first = copied(transposed(X))
    second = copied(transposed(first))
    out = apply("neg", second).node
    for outputs, wanted in (set(), X), ({first.node}, first), ({second.node}, second):
        found = skip_copies(out, outputs)
        expect_same_values(found, out)
        assert found.sources == [wanted.node], f"with outputs {outputs}, it reads {found.sources}"


def test_other_work_is_never_skipped():
    t = apply("neg", X)
    expect(skip_copies(apply("neg", t).node, set()).sources, [t.node])


def test_a_gather_skips_a_copy_of_its_index_but_not_of_its_table():
    table, index = copied(X), copied(source(2, 3))
    gather = replace(apply("add", table, index).node, kind="gather")
    found = skip_copies(gather, set()).sources
    assert found[0] is table.node, "a gather must go on reading its table where that lies"
    assert found[1] is index.node.reads[0].node, "its index is read like any other operand"


def test_a_node_follows_the_order_of_a_source():
    cube = copied(source(2, 3, 2), (2, 0, 1))
    for text, result, order in [
        ("-x.T", apply("neg", transposed(X)), [1, 0]),
        ("y + x.T", apply("add", source(3, 2), transposed(X)), [1, 0]),
        ("-c, with c in the order 2, 0, 1", apply("neg", cube), [2, 0, 1]),
        ("c.sum(1), with c in the order 2, 0, 1", folded(cube, 1), [2, 0]),
    ]:
        copy = in_source_order(result.node)
        assert is_copy(copy), f"{text} should become a copy from a twin"
        expect_same_values(copy, result.node)
        expect(order_of(copy.reads[0].node.write), order, f"the order in which {text} is stored")


def test_a_node_that_is_in_order_is_left_alone_whatever_is_broadcast():
    for text, result in ("-x", apply("neg", X)), ("row + x", apply("add", source(3), X)):
        assert in_source_order(result.node) is result.node, f"{text} needs no change"


@given(st.permutations(range(3)), st.tuples(*[st.integers(0, 2)] * 3))
def test_a_padding_is_stored_in_any_order_with_its_border(order, corner):
    x, whole = source(2, 3, 2), stored((4, 5, 4))
    everywhere = Read(source(1).node, Layout((80,), (0,)))
    box = Layout((2, 3, 2), whole.strides, int(np.dot(corner, whole.strides)))
    node = copy_of(x, box, 80, previous=copy_of(everywhere, stored((80,)), 80))
    copy = framed_in_order(node, Frame(whole, corner), order)
    assert is_copy(copy), "the result should be a copy of the whole frame, which readers can skip"
    expect_same_values(copy, node, "the copy")
    expect(order_of(copy.reads[0].node.write), order, "the order of the twin's axes in memory")
