from functools import cache

import numpy as np
import pytest

from bowdrill.testing import expect
from bowdrill.testing.watching import ALLOCATORS, Watch, with_stand_ins
from module3_fast.given.compiling import compiled
from module3_fast.given.narrow import lane_sum
from module4_nn.quantised_matmul import GROUP, grouped_rows, scaled_rows

ROWS = 6
each_kind = pytest.mark.parametrize("kind", ["int8", "nibbles", "bfloat16", "float32"])
compiled_once = cache(compiled)


def case(kind, groups):
    """Return the kernel, its inputs, and the whole product."""
    random = np.random.default_rng(0)
    x, whole = random.integers(-3, 4, groups * GROUP), random.integers(-8, 8, (ROWS, groups, GROUP))
    scales = random.integers(1, 5, (ROWS, groups if kind == "nibbles" else 1, 1)) / 2
    codes = {
        "int8": np.int8(whole),
        "nibbles": np.int8(whole[..., GROUP // 2 :] * 16 + whole[..., : GROUP // 2] % 16),
        "bfloat16": np.uint16(np.float32(whole).view("uint32") >> 16),
        "float32": np.float32(whole),
    }[kind]
    inputs = np.float32(x), codes.reshape(-1), np.float32(scales).reshape(-1)
    product = (whole * scales).reshape(ROWS, -1) @ x
    return grouped_rows if kind == "nibbles" else scaled_rows, inputs, product


def check(prepare, kind, groups, first, last):
    (kernel, inputs, product), out = case(kind, groups), np.full(ROWS, 777, "float32")
    prepare(kernel)(out, *inputs, first, last)
    wanted = [product[row] if first <= row < last else 777 for row in range(ROWS)]
    expect(out, wanted, f"only rows {first} up to {last} should change")


@each_kind
@pytest.mark.parametrize(
    ("groups", "first", "last"), [(1, 0, 2), (2, 0, 2), (1, 2, 2), (1, 5, 6), (1, 1, 4), (3, 0, 6)]
)
def test_a_stretch_of_rows(kind, groups, first, last):
    check(lambda kernel: kernel, kind, groups, first, last)


@each_kind
def test_it_compiles(kind):
    check(compiled_once, kind, 3, 1, 6)


@pytest.mark.parametrize("kind", ["int8", "nibbles"])
def test_each_code_is_read_once_and_each_vector_of_x_serves_two_rows(kind):
    (kernel, (x, codes, scales), _), watch, sums = case(kind, 2), Watch(), []

    def refuse(*arguments, **keywords):
        raise AssertionError("the kernel must allocate nothing: widen in registers")

    stand_ins = {lane_sum: lambda vector: sums.append(1) or lane_sum(vector)}
    watched = map(watch.array, (np.zeros(ROWS, "float32"), x, codes, scales))
    with_stand_ins(kernel, stand_ins | dict.fromkeys(ALLOCATORS, refuse))(*watched, 0, ROWS)
    reads = watch.of(codes, is_write=False)
    expect(len(reads), codes.size, "reads of the codes")
    expect(len(watch.of(x, is_write=False)), x.size * ROWS // 2, "reads of x, for six rows")
    expect(len(sums), ROWS, "calls of lane_sum")
    rows = [(read.address - codes.ctypes.data) * ROWS // codes.size for read in reads]
    expect(sorted(list(dict.fromkeys(rows))[:2]), [0, 3], "the first two rows that are read")
