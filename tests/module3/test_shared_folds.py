"""Your C is compiled for the CPU, where each thread runs from one barrier to the next."""

import math
from functools import cache

import numpy as np
import pytest

from bowdrill.hostgpu.compiler import HostKernel, compile_for_host, lack_of_barriers
from bowdrill.hostgpu.watching import watch
from bowdrill.testing import expect
from bowdrill.testing.generated import LARGER, PLUS, REAL, A, Memory, blank, folding, nest_of
from bowdrill.testing.views import numbers
from module0_operators.given.expression import constant, expr
from module3_fast.given.gpu_text import THREADS, Sharing, function_source
from module3_fast.given.index_text import arguments
from module3_fast.shared_folds import choose_sharing, render_shared

pytestmark = pytest.mark.skipif(bool(lack_of_barriers()), reason=lack_of_barriers())

SUM = {"combine": PLUS, "start": constant(0, REAL)}
SHARINGS = [Sharing(1, 1), Sharing(2, 1), Sharing(2, 128), Sharing(8, 32), Sharing(256, 1)]


@cache
def compiled(source):
    return HostKernel(compile_for_host(source))


def run(nest, sharing):
    results = math.prod(n for axis, n in enumerate(nest.shape) if axis not in nest.folded)
    blocks = math.ceil(results * sharing.sharers / THREADS)
    kernel = compiled(function_source(nest, render_shared(nest), sharing))
    expect(kernel((blocks, 1), THREADS, [*arguments(nest), *sharing]), 0, "atomics")


@pytest.mark.parametrize(
    ("shape", "axes", "sharers", "spacing"),
    [
        ((9, 2), [1], 2, 1),
        ((9, 10), [1], 16, 1),
        ((9, 768), [1], 32, 1),
        ((2, 50_304), [1], 64, 1),
        ((3, 9, 5), [0, 2], 16, 1),
        ((10**6,), [0], 256, 1),
        ((1024, 9), [0], 1, 256),
        ((1025, 9), [0], 2, 128),
        ((100, 50, 9), [0, 1], 8, 32),
    ],
    ids=str,
)
def test_the_choice_of_sharers(shape, axes, sharers, spacing):
    out = blank((1,))
    out.operand = out.operand._replace(layout=folding(shape, axes))
    expect(tuple(choose_sharing(nest_of([out], (0, A), **SUM))), (sharers, spacing))


@pytest.mark.parametrize("sharing", SHARINGS, ids=str)
@pytest.mark.parametrize(
    ("shape", "axes"),
    [((2, 3), (1,)), ((11, 35), (0,)), ((3, 2, 5), (0, 2)), ((300,), (0,))],
    ids=str,
)
def test_it_folds_and_may_store_on_the_way(shape, axes, sharing):
    x = Memory(numbers(shape, "float32") % 5)
    squares, out = blank(shape), blank(shape, folding(shape, axes))
    square = expr("mul", REAL, A, A)
    run(nest_of([x, squares, out], (1, square), (2, square), **SUM), sharing)
    squares.expect_holds(x.values**2, "the first store is an ordinary one")
    out.expect_holds((x.values**2).sum(axes, keepdims=True), "these should be the sums")


def test_a_thread_with_no_term_holds_the_start():
    x, out = Memory(-numbers((3, 3), "float32")), blank((3, 3), folding((3, 3), [1]))
    run(nest_of([x, out], (1, A), combine=LARGER, start=constant(-math.inf, REAL)), Sharing(8, 1))
    out.expect_holds(x.values.max(1, keepdims=True), "these should be the rows' largest")


@pytest.mark.parametrize("sharing", [Sharing(4, 1), Sharing(4, 64)], ids=str)
def test_each_thread_takes_the_terms_of_its_result_and_its_part(sharing):
    shape = 70, 8
    x, who, out = blank(shape), blank(shape), blank(shape, folding(shape, [1]))
    nest = nest_of([x, who, out], (1, expr("neg", REAL, A)), (2, A), **SUM)
    source = function_source(nest, render_shared(nest), sharing).replace("-v0", "thread")
    compiled(source)((2, 1), THREADS, [*arguments(nest), *sharing])
    (block, slot), part = np.divmod(np.arange(70)[:, None], 64), np.arange(8) % 4
    within = slot * 4 + part if sharing.spacing == 1 else part * 64 + slot
    who.expect_holds(block * THREADS + within, "each place shows the thread that read it")


@pytest.mark.parametrize("sharing", [Sharing(32, 1), Sharing(8, 32)], ids=str)
def test_no_threads_race(sharing):
    shape = 3, 40
    x, out = Memory(numbers(shape, "float32")), blank(shape, folding(shape, [1]))
    nest = nest_of([x, out], (1, A), **SUM)
    watch(
        function_source(nest, render_shared(nest), sharing), nest, 1, [*arguments(nest), *sharing]
    )
    out.expect_holds(x.values.sum(1, keepdims=True), "these should be the sums")


def test_a_long_sum_is_accurate_in_float32():
    shape = (200_000,)
    x, out = (Memory(np.full(shape, 0.1, "float32"), folding(shape, [0])) for _ in range(2))
    nest = nest_of([x, out], (1, A), **SUM)
    run(nest, Sharing(256, 1))
    expect(out.flat[out.at[0]], 20_000, "the sum has drifted", rtol=2e-5)
    body = " ".join(render_shared(nest))
    assert "float64" not in body and "double" not in body, "keep the totals in the type `Total`"
