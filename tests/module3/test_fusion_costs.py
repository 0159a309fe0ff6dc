from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.nodes import (
    F64,
    apply,
    folded,
    negated_in_place,
    product,
    source,
    transposed,
    without_first,
)
from module0_operators.given.expression import constant, expr
from module2_tensors.layout import Layout
from module3_fast.fusion_costs import bytes_moved, is_cheap, reads_once
from module3_fast.given.fused import Kernel, kernel_for
from module3_fast.given.graph import Read, input_number

X, Y, ROW = source(2, 3), source(2, 3), source(3)
WINDOWS = Read(X.node, Layout((4, 3), (1, 1)))
# Each with the elements that it loads and stores. x and y are 2 by 3, and `row` has 3 elements.
TRAFFIC = {
    "x + y": (apply("add", X, Y), 18),
    "x * x": (apply("mul", X, X), 12),
    "x + row": (apply("add", X, ROW), 15),
    "-x[1:]": (apply("neg", without_first(X)), 6),
    "x.sum(1)": (folded(X, 1), 8),
    "x @ y.T": (product(X, transposed(Y)), 16),
    "-x.flatten().unfold(0, 3, 1)": (apply("neg", WINDOWS), 18),
}


@given(st.sampled_from(list(TRAFFIC)))
def test_the_bytes_that_one_operation_moves(operation):
    result, elements = TRAFFIC[operation]
    expect(bytes_moved(kernel_for(result.node)), 8 * elements, "x is 2 by 3, of 8-byte floats")


def test_every_store_counts_at_its_own_width():
    wide = kernel_for(apply("neg", X).node)
    narrow = kernel_for(replace(wide.root, dtype=F64.float32))
    both = Kernel(wide.reads, wide.stores + narrow.stores)
    expect(bytes_moved(both), 6 * (8 + 8 + 4), "it loads 6 of float64, and stores 6 of each width")


# Each with whether it meets no element of x twice, and whether it also misses none.
READS = {
    "x + y": (apply("add", X, Y), True, True),
    "y + row, with no x": (apply("add", Y, ROW), True, True),
    "x + row": (apply("add", X, ROW), True, True),
    "-x.T": (apply("neg", transposed(X)), True, True),
    "-x[1:]": (apply("neg", without_first(X)), True, False),
    "x + ones(4, 2, 3)": (apply("add", X, source(4, 2, 3)), False, False),
    "x[1:] + y": (apply("add", without_first(X), Y), False, False),
    "x + x[1:]": (apply("add", X, without_first(X)), False, False),
    "-x.flatten().unfold(0, 3, 1)": (apply("neg", WINDOWS), False, False),
}


@given(st.sampled_from(list(READS)), st.booleans())
def test_whether_x_is_read_once(operation, all_of_it):
    result, *answers = READS[operation]
    found = reads_once(kernel_for(result.node), X.node, all_of_it)
    expect(bool(found), answers[all_of_it], "x and y are 2 by 3")


def chain(count):
    formula = input_number(0, F64)
    for n in range(count):
        formula = expr("add", F64, formula, constant(n, F64))
    return replace(apply("neg", X).node, formula=formula)


CHEAP = {
    "-x": (apply("neg", X).node, True),
    "x + row": (apply("add", X, ROW).node, True),
    "x + 0 + 1 + 2": (chain(3), True),
    "x + 0 + 1 + 2 + 3": (chain(4), False),
    "x + y": (apply("add", X, Y).node, False),
    "exp(x)": (apply("exp", X).node, False),
    "x / row": (apply("divide", X, ROW).node, False),
    "x.sum(1)": (folded(X, 1).node, False),
    "x @ y.T": (product(X, transposed(Y)).node, False),
    "x[1:] *= -1": (negated_in_place(X).node, False),
    "an input": (X.node, False),
}


@pytest.mark.parametrize("operation", CHEAP)
def test_what_is_cheap(operation):
    node, answer = CHEAP[operation]
    expect(bool(is_cheap(node)), answer, f"is_cheap of {operation}")
