import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.tensors import memory_of, overwrite, tensor_of
from bowdrill.testing.views import DTYPES, FLOATS, samples, shapes
from module2_tensors.given.history import grad_mode
from module2_tensors.recording import accumulate, detach, is_recorded, no_grad, record


@pytest.fixture(autouse=True)
def recording_is_back_on_afterwards():
    yield
    grad_mode.enabled = True


@pytest.mark.parametrize("enabled", [True, False])
def test_history_is_needed_if_any_input_requires_a_gradient(enabled):
    for count in range(4):
        for required in itertools.product([False, True], repeat=count):
            inputs = [tensor_of(1.0, flag) for flag in required]
            grad_mode.enabled = enabled
            why = f"the inputs' requires_grad are {required}"
            expect(bool(is_recorded(inputs)), enabled and any(required), why)
            grad_mode.enabled = True


def test_a_view_of_a_leaf_needs_history_too():
    view = tensor_of([1.0, 2.0], requires_grad=True)[1:]
    expect(bool(is_recorded([view])), True, "a view has no edge of its own: ask `requires_grad`")


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("required", [True, False])
@pytest.mark.parametrize("enabled", [True, False])
def test_record_gives_history_only_where_it_is_needed(enabled, required, dtype):
    inputs, out = [tensor_of(1.0), tensor_of(1.0, required)], tensor_of(np.ones((), dtype))
    grad_mode.enabled = enabled
    assert record("test", out, inputs, lambda grad: [grad, grad]) is out, "return `out` itself"
    expect(out.requires_grad, enabled and required and dtype in FLOATS, "should it have history?")


def test_each_gradient_reaches_its_own_input():
    a, constant, b = tensor_of(1.0, True), tensor_of(1.0), tensor_of(1.0, True)
    gradients = [tensor_of(2.0), None, tensor_of(3.0)]
    record("test", tensor_of(0.0), [a, constant, b], lambda grad: gradients).backward()
    expect([a.grad, constant.grad, b.grad], [2.0, None, 3.0], "the gradients of the three inputs")


def test_a_change_to_a_saved_tensor_is_noticed():
    x, saved = tensor_of(1.0, True), tensor_of(2.0)
    first, second = (record("my_op", tensor_of(0.0), [x], lambda g: [g], [saved]) for _ in "12")
    overwrite(x)
    first.backward()  # `x` was not saved, so it may change.
    overwrite(saved)
    try:
        second.backward()
    except RuntimeError as error:
        assert "my_op" in str(error), f"the node must have the operation's name: {error}"
    else:
        raise AssertionError("a saved tensor was changed, and backward() did not notice")


def test_no_grad_nests():
    with no_grad():
        expect(grad_mode.enabled, False, "recording must be off inside the block")
        with no_grad():
            expect(grad_mode.enabled, False, "recording must be off inside both blocks")
        expect(grad_mode.enabled, False, "the outer block has not ended yet")
    expect(grad_mode.enabled, True, "recording must be on again after the block")


@pytest.mark.parametrize("before", [True, False])
@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_no_grad_ends_even_if_its_block_raises(error, before):
    grad_mode.enabled = before
    with pytest.raises(error), no_grad():
        raise error
    expect(grad_mode.enabled, before, "what was there before must be put back")


@given(samples(shapes(min_axes=1), overlap=False))
def test_detach_shares_memory_but_not_history(values):
    leaf = tensor_of(values, requires_grad=True)
    for x in leaf, leaf[1:]:
        detached = detach(x)
        assert detached.storage is x.storage, "the result must have the same storage: no copy"
        expect(tuple(detached.layout), tuple(x.layout), "the layout must stay as it is")
        expect(detached.requires_grad, False, "the result must have no history")
        expect(x.requires_grad, True, "`x` itself must keep its history")


@given(shapes().flatmap(lambda shape: st.lists(samples(shape), min_size=1, max_size=3)))
def test_gradients_add_up_in_memory_of_their_own(gradients):
    leaf, arriving = tensor_of(gradients[0].array, True), [tensor_of(grad) for grad in gradients]
    grad_mode.enabled = False  # As it is during backward().
    try:
        accumulate(leaf, arriving[0])
        expect(leaf.grad, gradients[0].array, "after one gradient")
        storage = leaf.grad.storage
        assert storage is not arriving[0].storage, "`grad` may go to other leaves too: keep a copy"
        for grad in arriving[1:]:
            accumulate(leaf, grad)
    finally:
        grad_mode.enabled = True
    expect(leaf.grad, sum(grad.array for grad in gradients), "the gradients must add up")
    assert leaf.grad.storage is storage, "later gradients must be added in place"
    expect(leaf.data, gradients[0].array, "the leaf's own values must not change")
    for values, grad in zip(gradients, arriving):
        values.expect_unchanged(memory_of(grad))


def test_a_gradient_of_zero_is_still_a_gradient():
    leaf = tensor_of(1.0, requires_grad=True)
    accumulate(leaf, tensor_of(0.0))
    kept = leaf.grad
    accumulate(leaf, tensor_of(2.0))
    expect(kept, 2.0, "only None means that no gradient has come: test with `is None`")
