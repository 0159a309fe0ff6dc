from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.nodes import F64, values_of
from bowdrill.testing.rewriting import expect_same_values
from bowdrill.testing.views import stored
from module0_operators.given.expression import constant, expr
from module2_tensors.given.long_sums import LONGEST_SUM
from module2_tensors.layout import Layout
from module3_fast.given.graph import Node, Read, input_number, sum_of_two
from module3_fast.given.orders import order_of
from module3_fast.wide_sums import rounded_back, wide_totals, would_drift

F32 = F64.float32


def sum_of(shape, strides, size, offset=0, adds=False, dtype=F32):
    """Return a sum of a new input into a buffer of some size: from 0, or onto what is there."""
    read = Read(Node("input", dtype, stored(shape).size), stored(shape))
    write, previous = Layout(shape, strides, offset), Node("input", dtype, size)
    node = Node("reduce", dtype, size, write, input_number(0, dtype), (read,))
    node = replace(node, combine=sum_of_two(dtype), start=None if adds else constant(0, dtype))
    return replace(node, previous=previous) if adds or offset else node


def widened(node):
    return rounded_back(node, wide_totals(node))


def test_which_sums_would_drift():
    long = sum_of((LONGEST_SUM + 1,), (0,), 1)
    product = expr("mul", F32, *long.combine.args)
    for text, node, answer in [
        ("a long sum", long, True),
        ("a sum of LONGEST_SUM terms", sum_of((LONGEST_SUM,), (0,), 1), False),
        ("a sum along two axes", sum_of((LONGEST_SUM, 2), (0, 0), 1), True),
        ("many sums of two terms", sum_of((LONGEST_SUM, 2), (1, 0), LONGEST_SUM), False),
        ("a long sum of float64", sum_of((LONGEST_SUM + 1,), (0,), 1, dtype=F64), False),
        ("a long product", replace(long, combine=product), False),
        ("a scatter", replace(long, kind="scatter"), False),
    ]:
        expect(bool(would_drift(node)), answer, f"for {text}")


SUMS = {
    "y = x.sum()": sum_of((2, 3), (0, 0), 1),
    "y = x.sum(1)": sum_of((2, 3), (1, 0), 2),
    "y.T[:] = x.sum(1)": sum_of((2, 2, 3), (1, 0, 2), 6),
    "y[1::2] = x.sum(1)": sum_of((2, 3), (2, 0), 4, offset=1),
    "y += x.sum(0)": sum_of((2, 3), (0, 1), 3, adds=True),
    "y.unfold(0, 2, 1) += x.sum(0)": sum_of((3, 2, 2), (0, 1, 1), 3, adds=True),
}


@given(st.sampled_from(list(SUMS)))
def test_the_values_stay_the_same_where_nothing_rounds(operation):
    node = SUMS[operation]
    totals = wide_totals(node)
    new = rounded_back(node, totals)
    expect((totals.dtype, new.dtype), (F64, F32), "the dtypes of the totals, and of the result")
    expect_same_values(new, node, "the result")
    count = np.prod([node.write.shape[axis] for axis in order_of(node.write)], dtype=int)
    expect((totals.size, new.write.size), (count, count), "the totals that are kept, and read")
    assert totals.previous is None, "the totals begin from 0, and need nothing that was there"


def value(node, terms):
    return values_of([node], {node.reads[0].node.reads[0].node: np.array(terms, np.float32)})[0]


def test_small_terms_are_not_lost():
    found = value(widened(sum_of((5,), (0,), 1)), [2**24, 1, 1, 1, 1])
    expect(found - 2**24, [4], "what is left of four ones, after they are added to 2**24")


def test_each_term_is_worked_out_before_it_is_widened():
    x = input_number(0, F32)
    node = replace(sum_of((2,), (0,), 1), formula=expr("mul", F32, x, x))
    expect(value(widened(node), [3, 4]), [25], "the sum of the squares of 3 and 4")
    expect(wide_totals(node).formula.dtype, F64, "the dtype of a term, as it is added")
