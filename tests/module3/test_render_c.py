"""Your C is compiled for the CPU, and its threads are run one after another."""

import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bowdrill.hostgpu.compiler import HostKernel, compile_for_host, lack
from bowdrill.testing import expect
from bowdrill.testing.generated import LARGER, PLUS, REAL, A, B, Memory, blank, folding, nest_of
from bowdrill.testing.views import numbers, stored
from module0_operators.given.dtypes import DType
from module0_operators.given.expression import constant, expr
from module2_tensors.layout import Layout
from module3_fast.given.cpu_text import arguments
from module3_fast.given.gpu_text import function_source
from module3_fast.given.graph import input_number
from module3_fast.given.nest import Lookup, Nest
from module3_fast.render_c import render, statements, unravel

pytestmark = pytest.mark.skipif(bool(lack()), reason=lack())

BLOCK = 8
SIZES = st.tuples(*[st.integers(2, 5)] * 3)


@cache
def compiled(source):
    return HostKernel(compile_for_host(source))


def run(nest, body=None, threads=None):
    """Run so many threads, or else enough with some to spare. Return the number of atomics."""
    blocks = 1
    if threads is None:
        results = math.prod(n for axis, n in enumerate(nest.shape) if axis not in nest.folded)
        blocks, threads = results // BLOCK + 1, BLOCK
    source = function_source(nest, render(nest) if body is None else body)
    return compiled(source)((blocks, 1), threads, arguments(nest))


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 0), (1,), ()], ids=str)
@settings(max_examples=10)
@given(SIZES)
def test_unravel_counts_with_the_last_axis_fastest(axes, shape):
    sizes = [shape[axis] for axis in axes]
    out = Memory(np.zeros((math.prod(sizes), len(axes) + 1), "int64"))
    nest = Nest((out.operand._replace(layout=stored(shape)),), ())
    results = enumerate([*(f"i{axis}" for axis in axes), "number"])
    body = ["int64 number = thread;", *unravel("number", axes)]
    body += [f"p0[thread * {len(axes) + 1} + {n}] = {name};" for n, name in results]
    run(nest, body, threads=math.prod(sizes))
    expected = [[*index, n] for n, index in enumerate(np.ndindex(*sizes))]
    out.expect_holds(expected, "each row should be a thread's indices, and then its number")


def test_unravel_can_be_used_twice_in_one_scope():
    out = Memory(np.zeros(1, "int64"))
    nest = Nest((out.operand._replace(layout=stored((2, 3, 4, 5))),), ())
    body = ["int64 row = 5, column = 13;", *unravel("row", [0, 1]), *unravel("column", [2, 3])]
    run(nest, [*body, "p0[0] = 1000 * i0 + 100 * i1 + 10 * i2 + i3;"], threads=1)
    out.expect_holds(1223, "the digits should be the four indices")


def test_statements_do_the_work_of_one_index_that_they_are_given():
    x, out = Memory(numbers((3, 4), "float32")), blank((3, 4))
    nest = nest_of([x, out], (1, expr("neg", REAL, A)))
    run(nest, ["int64 i0 = 2, i1 = 1;", *statements(nest)], threads=1)
    out.values[2, 1] = -x.values[2, 1]
    out.expect_holds(out.values, "only the element at (2, 1) should change")


@settings(max_examples=15)
@given(SIZES, st.permutations(range(3)))
def test_a_map_follows_each_operand_s_strides(shape, order):
    x = Memory(numbers(shape, "float32"), stored(shape, order, step=2))
    y = Memory(numbers(shape, "float32", seed=1), folding(shape, [1]))
    out = blank(shape, stored(shape, gap=1))
    atomics = run(nest_of([x, y, out], (2, expr("sub", REAL, A, B))))
    out.expect_holds(x.values - y.values, "the result should be x - y")
    expect(atomics, 0, "a plain store needs no atomic")


def test_a_nest_may_have_no_axes():
    x, out = Memory(np.float32(3)), blank(())
    run(nest_of([x, out], (1, expr("mul", REAL, A, A))))
    out.expect_holds(9, "the result should be x * x")


def test_every_load_comes_before_any_store():
    x, y = (Memory(numbers((9,), "float32", seed)) for seed in (1, 2))
    run(nest_of([x, y], (0, B), (1, A)))
    x.expect_holds(y.values, "x and y should be swapped, once")
    y.expect_holds(x.values, "x and y should be swapped, once")


def test_stores_share_their_steps():
    x, y, z = (blank((9,)) for _ in range(3))
    dear = expr("tanh", REAL, A)
    lines = statements(nest_of([x, y, z], (1, dear), (2, expr("neg", REAL, dear))))
    expect("".join(lines).count("tanh"), 1, "tanh(x) should be worked out once")


@pytest.mark.parametrize("axes", [(2,), (0,), (0, 2), (0, 1, 2)], ids=str)
@settings(max_examples=10)
@given(SIZES)
def test_a_reduction_folds_and_may_store_on_the_way(axes, shape):
    x = Memory(numbers(shape, "float32", seed=1))
    squares, out = blank(shape), blank(shape, folding(shape, axes))
    square = expr("mul", REAL, A, A)
    stores = (1, square), (2, square)
    atomics = run(nest_of([x, squares, out], *stores, combine=PLUS, start=constant(0, REAL)))
    squares.expect_holds(x.values**2, "the first store is an ordinary one")
    out.expect_holds((x.values**2).sum(axes, keepdims=True), "the sums should begin from 0")
    expect(atomics, 0, "each total belongs to one thread, so it needs no atomic")


def test_a_reduction_uses_its_own_start_and_combine():
    x, out = Memory(-numbers((3, 4), "float32")), blank((3, 4), folding((3, 4), [1]))
    run(nest_of([x, out], (1, A), combine=LARGER, start=constant(-math.inf, REAL)))
    out.expect_holds(x.values.max(1, keepdims=True), "these should be the rows' largest")


def test_a_long_sum_is_kept_in_the_type_total():
    shape = (200_000,)
    x, out = (Memory(np.full(shape, 0.1, "float32"), folding(shape, [0])) for _ in range(2))
    run(nest_of([x, out], (1, A), combine=PLUS, start=constant(0, REAL)))
    expect(out.flat[out.at[0]], 20_000, "the sum has drifted, as it would in a float32")


@pytest.mark.parametrize("axes", [(), (1,)], ids=["map", "reduction"])
def test_each_thread_has_one_result_and_neighbours_have_neighbours(axes):
    shape = 3, 4, 5
    x, out = Memory(numbers(shape, "float32")), blank(shape, folding(shape, axes))
    fields = {"combine": PLUS, "start": constant(0, REAL)} if axes else {}
    run(nest_of([x, out], (1, A), **fields), threads=7)
    written = np.flatnonzero(out.flat != out.before) - 10_000
    expect(written, np.arange(7), "seven threads should write the first seven results")


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_windows_that_overlap_are_added_atomically(dtype):
    kind, windows = DType(dtype), Layout((5, 3), (1, 1))
    x, out = Memory(numbers((5, 3), dtype)), Memory(np.full((5, 3), 100, dtype), windows)
    a, b = input_number(0, kind), input_number(1, kind)
    atomics = run(nest_of([x, out], (1, a), combine=expr("add", kind, a, b)))
    expected = out.before.copy()
    np.add.at(expected, out.at, x.values)
    out.expect_holds(expected[out.at], "each element should be added to what was there")
    expect(atomics, 15, "on a GPU, each addition that is not atomic may be lost")


def test_a_value_may_take_steps_and_other_stores_before_it_is_added():
    x, squares = Memory(numbers((4,), "float32")), blank((4,))
    out, square = blank((4,), folding((4,), [0])), expr("mul", REAL, A, A)
    run(nest_of([x, squares, out], (1, square), (2, square), combine=PLUS))
    squares.expect_holds(x.values**2, "the first store is an ordinary one")
    out.expect_holds(1000 + (x.values**2).sum(), "only the last store is added, atomically")


def test_gather_and_scatter():
    chosen = Memory(np.array([2, 0, 2, 1]))
    table, picked = Memory(numbers((3,), "float32")), blank((4,))
    table.operand = table.operand._replace(layout=Layout((4,), (0,)))
    run(nest_of([table, chosen, picked], (2, A), lookup=Lookup(0, 1, 1)))
    picked.expect_holds([3, 1, 3, 2], "these should be the chosen elements")
    atomics = run(nest_of([picked, chosen, table], (2, A), combine=PLUS, lookup=Lookup(2, 1, 1)))
    table.expect_holds([2, 4, 9], "each should be added back to where it came from")
    expect(atomics, 4, "two threads may choose one place, so every addition must be atomic")


def test_new_sizes_need_no_new_code():
    def lines(shape):
        x, out = Memory(numbers(shape, "float32")), blank(shape, folding(shape, [1]))
        return render(nest_of([x, out], (1, A), combine=PLUS, start=constant(0, REAL)))

    expect(lines((5, 6, 7)), lines((8, 9, 10)), "the code should not hold sizes or strides")
