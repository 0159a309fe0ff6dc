import weakref

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from module0_operators.given.dtypes import DType
from module2_tensors.given.lending import lend
from module2_tensors.given.python_backend import PythonBackend
from module2_tensors.given.tensor import Storage, Tensor
from module2_tensors.layout import Layout
from module3_fast.given.slots import Window
from module3_fast.replay import Fresh, sharing, sort_slots, windows_for


def storage():
    return Storage(np.zeros(9), DType.float64, "cpu")


def at(storage, offset):
    return Tensor(storage, Layout((2,), (1,), offset))


def test_each_slot_is_an_argument_or_state_or_fresh():
    x, weight, made = at(storage(), 0), np.zeros(9), np.zeros(9)
    windows = [Window(weight), Window(x.storage.buffer), Window(made)]
    slots = sort_slots(windows, [[x], x], lambda buffer: buffer is not made)
    expect(slots.arguments, [(1, 1, 0)], "the arguments: each a slot, a source and a shift")
    expect((list(slots.state), slots.fresh), ([0], [2]), "the slots of the state, and the fresh")
    assert isinstance(slots.state[0], weakref.ref), "state is held by a weak reference"
    assert slots.state[0]() is weight, "the state's reference must lead to its buffer"


def test_a_captured_run_keeps_no_buffer_alive():
    x, weight = at(storage(), 0), np.zeros(9)
    slots = sort_slots([Window(weight), Window(x.storage.buffer)], [x], lambda buffer: True)
    references = weakref.ref(weight), weakref.ref(x.storage.buffer)
    del x, weight
    assert [reference() for reference in references] == [None, None], f"{slots} holds on to one"


@given(st.integers(0, 3), st.integers(0, 3), st.integers(0, 3))
@example(2, 1, 0)
def test_a_window_moves_with_its_tensor(first_offset, skipped, second_offset):
    other, old, new = at(storage(), 1), at(storage(), first_offset), at(storage(), second_offset)
    windows = [Window(np.zeros(1)), Window(old.storage.buffer, first_offset + skipped)]
    slots = sort_slots(windows, [other, [], old], lambda buffer: True)
    found = windows_for(slots.arguments, [other, [], new])
    expect(list(found), [1], "the slots that have a new window")
    assert found[1].buffer is new.storage.buffer, "the window must be in the new tensor's buffer"
    expect(found[1].start, second_offset + skipped, "where the window starts")


# "a2" is a tensor that begins at position 2 of storage a. An equal word is the same object.
WORDS = st.sampled_from(["a0", "a1", "a2", "a0 again", "b0", "b1", "list", "other list"])


def call(words):
    storages, made = {"a": storage(), "b": storage()}, {}
    for word in words:
        made.setdefault(word, [] if "list" in word else at(storages[word[0]], int(word[1])))
    return [made[word] for word in words]


def relations(words):
    return [
        (a == b, "list" in a or "list" in b or a[0] != b[0] or [int(a[1]) - int(b[1])])
        for a in words
        for b in words
    ]


def alike(a, b):
    return ("list" in a) == ("list" in b)


@settings(max_examples=300)
@given(st.lists(st.tuples(WORDS, WORDS).filter(lambda pair: alike(*pair)), max_size=3))
@example([("a0", "a0"), ("a0", "b0")])
@example([("a0", "a0"), ("a0", "a0 again")])
@example([("a0", "a0"), ("a0 again", "b0")])
@example([("a0", "a0"), ("a1", "a2")])
@example([("a0", "a1"), ("a1", "a2")])
@example([("list", "list"), ("list", "other list")])
def test_two_calls_share_alike_just_when_their_arguments_are_related_alike(pairs):
    first, second = [a for a, _ in pairs], [b for _, b in pairs]
    calls = call(first), call(second)
    found = sharing(calls[0]) == sharing(calls[1])
    why = f"whether f{tuple(first)} is like f{tuple(second)} (a tensor a2 is storage a from 2)"
    expect(found, relations(first) == relations(second), why)
    hash(sharing(calls[0]))


def fresh():
    return Fresh(3, DType.float32, PythonBackend())


def test_a_result_that_is_kept_is_never_written_over():
    memory = fresh()
    kept = [memory.storage() for _ in range(3)]
    expect(len({id(one.buffer) for one in kept}), 3, "the different buffers of three kept results")
    expect((kept[0].buffer.size, kept[0].dtype, kept[0].device), (3, DType.float32, "cpu"))
    assert memory.buffer is kept[-1].buffer, "`buffer` is the one that was handed out last"


def test_a_result_that_is_dropped_gives_its_memory_to_the_next():
    memory = fresh()
    buffer = memory.storage().buffer
    for _ in range(2):
        assert memory.storage().buffer is buffer, "nobody has the last storage: use its buffer"


def test_memory_that_numpy_shares_is_not_used_again():
    memory = fresh()
    buffer = memory.storage().buffer
    lend(buffer, array := buffer[:])
    assert memory.storage().buffer is not array.base, "an array from `numpy()` would change"
