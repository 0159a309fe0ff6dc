"""Your C is compiled for the CPU, where every access to memory is checked and counted."""

import numpy as np
import pytest

from bowdrill.hostgpu.compiler import lack_of_barriers
from bowdrill.testing import expect
from bowdrill.testing.kernels import at_most, at_most_on_a_warp
from bowdrill.testing.tiles import Case
from module3_fast.given.gpu_tiles import Multiplier
from module3_fast.render_matmul import fetch, finish, main_loop, position, stash

pytestmark = pytest.mark.skipif(bool(lack_of_barriers()), reason=lack_of_barriers())

WIDE, RAGGED = (8, 36, 12), (5, 35, 7)  # Rows, inner and columns. A tile here is 32 by 32.
each_side = pytest.mark.parametrize("side", ["left", "right"])


@each_side
@pytest.mark.parametrize("sizes", [WIDE, RAGGED], ids=["wide", "not wide"])
def test_a_tile_is_counted_through_in_the_direction_of_memory(side, sizes):
    case = Case(sizes)
    factor = getattr(case.tiling, side)
    store = "p1[(threadIdx.x * 4 + n) * 2] = along; p1[(threadIdx.x * 4 + n) * 2 + 1] = depth;"
    lines = ["REPEAT(n, 4) {", position(factor, "n + 1 - 1"), store, "}"]
    found, _ = case.run_part(lines, (256, 4, 2))
    numbers = (
        np.arange(1024).reshape(256, 4) if factor.is_wide else np.arange(1024).reshape(4, -1).T
    )
    slow, fast = np.divmod(numbers, 32)
    wanted = np.stack([slow, fast] if factor.runs_along_depth else [fast, slow], -1)
    expect(found[:10], wanted[:10], "(along, depth) for each n, in the first ten threads")
    expect(found, wanted, "(along, depth) for each n, in each thread")


@each_side
@pytest.mark.parametrize("transposed", ["", "left right"], ids=["plain", "transposed"])
@pytest.mark.parametrize("sizes", [WIDE, RAGGED], ids=["wide", "not wide"])
def test_the_last_tile_is_fetched_and_stashed_with_zeros_beyond_the_edges(side, transposed, sizes):
    case = Case(sizes, transposed=transposed)
    factor = getattr(case.tiling, side)
    lines = [
        *fetch(factor, "0"),
        *fetch(factor, "16 + 16"),
        *stash(factor, "1"),
        "__syncthreads();",
    ]
    lines += ["if (!threadIdx.x) for (int e = 0; e < 1024; e++)"]
    lines += [f"p1[e] = {factor.tile('1', 'e / 32', 'e % 32')};"]
    found, _ = case.run_part(lines, (32, 32))
    last = (case.a[0] if side == "left" else case.b[0].T)[:, 32:]
    expect(found[: len(last), : last.shape[1]], last, "the corner of the tile, by [along, depth]")
    expect(np.abs(found).sum(), np.abs(last).sum(), "the rest of the tile should be zeros")


@each_side
@pytest.mark.parametrize("transposed", ["", "left right"], ids=["plain", "transposed"])
def test_a_wide_factor_takes_one_load_and_has_no_bank_conflict(side, transposed):
    case = Case((128, 8, 128), each=8, transposed=transposed)
    factor = getattr(case.tiling, side)
    _, found = case.run_part([*fetch(factor, "0"), *stash(factor, "0")], (1,))
    at_most_on_a_warp(found, "requests", 8, "Each of the 8 warps needs one load: use AS(Run, ...).")
    at_most_on_a_warp(found, "conflicts", 0, "A Run that lies whole in the tile goes in one piece.")


def test_the_loop_meets_each_pair_of_tiles_once():
    case = Case((32, 96, 32))
    left, right = case.tiling.left.tile("now", "3", "5"), case.tiling.right.tile("now", "4", "5")
    step = [f"sums[0] = sums[0] * 100 + 10 * ({left} + 3) + {right} + 3;"]
    found, _ = case.run_part([*main_loop(case.tiling, step), "p1[threadIdx.x] = sums[0];"], (256,))
    digits = np.stack([case.a[0, 3, 5::32], case.b[0, 5::32, 4]], 1).ravel() + 3
    expect(found[0], int("".join(map(str, digits))), "each digit shows one tile, in order")


def test_finish_follows_the_multiplier_and_stays_inside():
    case = Case((3, 2, 5))
    multiplier = Multiplier([], "threadIdx.x / 8", "threadIdx.x % 8 * 4 + n")
    lines = ["REPEAT(n, 4) sums[n] = 10 * threadIdx.x + n;", *finish(case.tiling, multiplier)]
    found, _ = case.run_part(lines, (3, 5))
    expect(found, 80 * np.arange(3)[:, None] + [0, 1, 2, 3, 10], "10 * threadIdx.x + n")


@pytest.mark.parametrize(
    ("sizes", "each", "transposed", "dtype", "batch"),
    [
        ((2, 3, 2), 2, "", "float32", 1),
        ((1, 70, 1), 2, "", "float32", 1),
        ((33, 35, 34), 2, "right", "float32", 2),
        ((68, 20, 36), 4, "left", "float32", 1),
        ((67, 10, 6), 4, "", "float64", 1),
        ((130, 9, 70), 8, "", "float32", 1),
    ],
    ids=str,
)
def test_a_whole_product(sizes, each, transposed, dtype, batch):
    Case(sizes, each, transposed, dtype, batch).run()


def test_loads_overlap_with_arithmetic_and_a_step_has_one_barrier():
    short, long = (Case((128, 8 * steps, 128), each=8).run() for steps in (2, 5))
    at_most(long.barriers - short.barriers, 3, "barriers for 3 more steps", "Use both buffers.")
    advice = "Fetch the next tiles before the step's lines, and stash them only after."
    at_most_on_a_warp(long, "stalls", short.costs.stalls, advice)
    advice = "Let neighbouring threads read neighbouring Strips, or else the same one."
    at_most_on_a_warp(long, "conflicts", 0, advice)
    advice = "For each depth, a thread needs 4 Strips: use AS(Strip, ...)."
    at_most(long.shared_accesses - short.shared_accesses, 3 * 256 * 37, "shared accesses", advice)
