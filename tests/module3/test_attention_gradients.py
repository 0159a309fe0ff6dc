"""Each pass runs first as plain Python, where a slip raises an error, and only then compiled."""

import pytest

from bowdrill.testing import attention, expect
from bowdrill.testing.attention import CASES, Head
from module3_fast.attention_gradients import key_and_value_gradients, query_gradient
from module3_fast.given.panels import STEP
from module3_fast.given.vector import ROWS, WIDTH

OUTPUTS = {query_gradient: {0: "out"}, key_and_value_gradients: {1: "key_out", 2: "value_out"}}
each_pass = pytest.mark.parametrize("kernel", OUTPUTS)


def given(kernel, head):
    return [head.gradients[n] for n in OUTPUTS[kernel]], head.grad, head.notes, *head.inputs


def check(how, kernel, head):
    found = attention.results(how(kernel), *given(kernel, head))
    for (n, name), result in reversed(list(zip(OUTPUTS[kernel].items(), found))):
        expect(result, head.gradients[n], f"`{name}` is wrong", rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(("queries", "keys", "size", "wide", "mask"), CASES)
@each_pass
def test_the_gradients_are_right(kernel, queries, keys, size, wide, mask):
    check(attention.plain, kernel, Head(queries, keys, size, wide, mask))


def test_a_hidden_block_of_keys_is_not_read():
    head = Head(WIDTH, 2 * STEP, 1, 1, "causal")
    (*_, key, value, _), _ = attention.reads_and_steps(query_gradient, *given(query_gradient, head))
    hidden = [int(x[STEP:].sum()) for x in (key, value)]
    expect(hidden, [0, 0], "reads of the keys, and of the values, of a hidden block")


def test_a_block_of_queries_costs_four_products_unless_it_is_hidden():
    kernel, steps = key_and_value_gradients, {}
    for mask in "none", "only-the-last-key":
        head = Head(STEP, 2 * WIDTH, 1, 1, mask)
        steps[mask] = attention.reads_and_steps(kernel, *given(kernel, head))[1]
    block = 2 * STEP // ROWS + 2 * STEP
    expect(steps["none"], 2 * block, "steps of `multiply_tile` for two blocks, four products each")
    expect(steps["only-the-last-key"], block, "steps of `multiply_tile`, if one of those is hidden")


@each_pass
def test_it_compiles_and_its_memory_does_not_grow(kernel):
    short, long = (Head(length, length, 20, 9, "causal") for length in (70, 700))
    check(attention.compiled_once, kernel, long)
    small, large = (attention.scratch_bytes(kernel, *given(kernel, x)) for x in (short, long))
    assert large <= small + 1000, f"{small:,} bytes at length 70, but {large:,} at length 700"
