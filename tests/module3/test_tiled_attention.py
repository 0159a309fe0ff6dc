"""The kernel runs first as plain Python, where a slip raises an error, and only then compiled."""

import numpy as np
import pytest

from bowdrill.testing import attention, expect
from bowdrill.testing.attention import CASES, Head
from module3_fast.given.panels import STEP, band, new_panel, transposed
from module3_fast.given.vector import ROWS, WIDTH
from module3_fast.tiled_attention import add_product, attend


@pytest.mark.parametrize(("height", "width"), [(1, 1), (2, 3), (ROWS, 1), (2 * ROWS + 1, 2)])
def test_a_product_is_added_to_a_panel(height, width):
    numbers = np.arange((width + 1) * height).reshape(width + 1, height) % 7
    matrix = transposed(band(attention.spread_out(numbers), 0, width))
    out, panel = new_panel(height) + 1, np.arange(width * WIDTH, dtype="float32") % 5
    add_product(out, matrix, panel)
    expected = 1 + numbers[:width].T @ panel.reshape(width, WIDTH)
    expect(out.reshape(-1, WIDTH)[:height], expected, "the panel, which began as ones, is wrong")


def given(head):
    return [head.out, head.notes[:, :2]], *head.inputs


def check(kernel, head):
    out, notes = attention.results(kernel, *given(head))
    expect(notes, head.notes[:, :2], "`notes` is wrong", rtol=1e-4)
    expect(out, head.out, "`out` is wrong", rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("queries", "keys", "size", "wide", "mask"), CASES)
def test_it_is_attention(queries, keys, size, wide, mask):
    check(attention.plain(attend), Head(queries, keys, size, wide, mask))


def test_a_key_is_read_once_for_a_whole_vector_of_queries():
    head = Head(2 * WIDTH, 2 * STEP, 1, ROWS, "none")
    (query, key, value, _), steps = attention.reads_and_steps(attend, *given(head))
    expect(int(query.max()), 1, "reads of each query: pack it once")
    expect([int(key.max()), int(value.max())], [2, 2], "reads of each key and value, for 2 * WIDTH")
    expect(steps, 2 * (2 * STEP // ROWS + 2 * STEP), "steps taken by `multiply_tile`")


def test_a_hidden_block_is_not_read():
    head = Head(WIDTH, 3 * STEP, 1, 1, "only-the-last-key")
    (_, key, value, _), _ = attention.reads_and_steps(attend, *given(head))
    hidden = [int(x[: 2 * STEP].sum()) for x in (key, value)]
    expect(hidden, [0, 0], "reads of the keys, and of the values, of two hidden blocks")


def test_it_compiles_and_its_memory_does_not_grow():
    short, long = (Head(length, length, 20, 9, "causal") for length in (70, 700))
    check(attention.compiled_once(attend), long)
    small, large = (attention.scratch_bytes(attend, *given(head)) for head in (short, long))
    assert large <= small + 1000, f"{small:,} bytes at length 70, but {large:,} at length 700"
