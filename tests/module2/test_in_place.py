import weakref

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.tensors import expect_gradients, memory_of, tensor_of
from bowdrill.testing.views import Sample, layouts, numbers, positions, samples, shapes, stored
from module2_tensors.in_place import record_write, spared, split_gradient
from module2_tensors.layout import Layout

PARTS = {
    "[:]": np.s_[:],
    "[1]": np.s_[1],
    "[:, 1:]": np.s_[:, 1:],
    "[:, ::2]": np.s_[:, ::2],
    "[-1, -1]": np.s_[-1, -1, ...],
}
MATRICES = samples(shapes(2, 2, 2, 3), overlap=False)


@st.composite
def slices_of_a_base(draw):
    base = draw(layouts(shapes(1, 2, 1, 3), overlap=False))
    axes, offset = [], base.offset
    for size, stride in zip(base.shape, base.strides):
        start, step = draw(st.integers(0, size - 1)), draw(st.integers(1, 2))
        axes.append((len(range(start, size, step)), stride * step))
        offset += start * stride
    return Layout(*zip(*draw(st.permutations(axes))), offset), base


@given(slices_of_a_base(), st.booleans())
@example((Layout((2,), (1,), 1), Layout((3,), (1,))), False)
@example((Layout((2,), (1,)), Layout((2, 2), (2, 1))), True)
def test_what_was_overwritten_gets_nothing_and_what_was_written_gets_it(view_and_base, transposed):
    view, base = view_and_base
    order = range(len(base.shape))[:: -1 if transposed else 1]
    grad = Sample(numbers(base.shape), stored(base.shape, order))
    grad_out = tensor_of(grad)
    before, written = split_gradient(grad_out, view, base)
    at_position = dict(zip(positions(base).flat, grad.array.flat))
    why = f"for grad_out {grad.array.tolist()}"
    expect(before, grad.array * ~np.isin(positions(base), positions(view)), f"the first, {why}")
    expect(written, np.vectorize(at_position.get)(positions(view)), f"the second, {why}")
    grad.expect_unchanged(memory_of(grad_out))


def writing(part):
    def function(x, y):
        out = x * 1
        out[PARTS[part]] = y
        return out

    return function


@given(MATRICES, st.sampled_from(list(PARTS)), st.booleans())
def test_a_write_to_any_part_of_a_tensor(x, part, broadcasts):
    y = numbers(() if broadcasts else x.array[PARTS[part]].shape) * 10
    expect_gradients(writing(part), x, y, twin=writing(part))


def test_a_write_gives_a_history_to_a_tensor_that_had_none():
    x, y = tensor_of(np.zeros(3)), tensor_of([5.0, 6.0], requires_grad=True)
    x[1:] = y
    assert x.requires_grad, "after x[1:] = y, the whole of x depends on y"
    x.backward(tensor_of([1.0, 2.0, 3.0]))
    expect(y.grad, [2, 3], "the gradient of y, after x[1:] = y, for grad_out [1, 2, 3]")


def test_a_view_that_was_made_earlier_sees_the_write():
    def function(x, y):
        out = x * 1
        column = out[:, 0]
        out[0] = y
        return column * 1

    expect_gradients(function, numbers((2, 2)), np.array([7.0, 8.0]), twin=function)


def test_writes_that_overlap():
    def function(x, y):
        out = x * 1
        out[:2] = y
        out[1:] = y * out[0]
        return out

    def with_a_copy(x, y):
        out = x * 1
        out[:2] = y
        out[1:] = y * (out[0] * 1)
        return out

    expect_gradients(with_a_copy, numbers((3,)), np.array([7.0, 8.0]), twin=function)


def test_the_history_of_a_write_keeps_no_values_alive():
    x, y = tensor_of(np.zeros(3)), tensor_of(np.ones(2), requires_grad=True) * 1
    record_write(x[1:], y)
    storage = weakref.ref(y.storage)
    del y
    assert storage() is None, "the rule needs only the source's shape, but holds on to the source"


@given(MATRICES)
def test_an_update_in_place_may_need_the_values_that_it_destroys(x):
    def function(x, w):
        out = x * 1
        out[1] *= w
        out *= out
        return out

    expect_gradients(function, x, numbers(x.shape[1:]), twin=function)


def test_only_what_the_write_could_reach_is_copied():
    x, other = tensor_of([1.0, 2.0, 3.0]), tensor_of([1.0])
    assert spared(other, x) is other, "a tensor with other storage needs no copy"
    expect(spared(2.5, x), 2.5, "an operand that is a number")
    for name, operand in {"x": x, "x[1:]": x[1:]}.items():
        kept = spared(operand, x)
        assert kept.storage is not x.storage, f"{name} lies in the memory of x, so it needs a copy"
        expect(kept, operand, f"the values of the copy of {name}")
