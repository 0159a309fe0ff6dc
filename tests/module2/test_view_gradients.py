import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import counting_calls, expect_gradients, memory_of, tensor_of
from bowdrill.testing.views import Sample, layouts, numbers, positions, samples, shapes, stored
from module2_tensors import view_gradients as task
from module2_tensors.layout import Layout
from module2_tensors.view_gradients import add_view_gradient, same_view_of

# Each view of a three-axis tensor, and the same in NumPy.
VIEWS = {
    "permute(1, 2, 0)": (lambda x: x.permute(1, 2, 0), lambda a: a.transpose(1, 2, 0)),
    "[-1, :, ::2]": (lambda x: x[-1, :, ::2],) * 2,
    "[:, 1:]": (lambda x: x[:, 1:],) * 2,
    "[-1, -1, -1]": (lambda x: x[-1, -1, -1],) * 2,
    "reshape(-1)[1:]": (lambda x: x.reshape(-1)[1:],) * 2,
    "reshape(len(x), -1).T": (lambda x: x.reshape(len(x), -1).T,) * 2,
    "expand(2, *shape)": (lambda x: x.expand(2, *x.shape), lambda a: np.stack([a, a])),
    "unfold(1, 2, 1)": (lambda x: x.unfold(1, 2, 1), lambda a: sliding_window_view(a, 2, 1)),
}


@st.composite
def views_of_a_base(draw):
    """Draw the layouts of a view and of its base. The view may have steps, repeats and windows."""
    base = draw(layouts(shapes(min_axes=1, min_size=1), overlap=False))
    axes, offset = [], base.offset
    for size, stride in zip(base.shape, base.strides):
        start, step = draw(st.integers(0, size - 1)), draw(st.integers(1, 2))
        count, offset = len(range(start, size, step)), offset + start * stride
        windows = count > 2 and draw(st.booleans())
        axes += (
            [(count - 1, stride * step), (2, stride * step)]
            if windows
            else [(count, stride * step)]
        )
    axes += [(2, 0)] * draw(st.booleans())
    return Layout(*zip(*draw(st.permutations(axes))), offset), base


def gradient_so_far(base):
    return Sample(numbers(base.shape), base._replace(offset=0))


@given(views_of_a_base())
@example((Layout((), (), 12), Layout((4,), (1,), 10)))
def test_the_same_view_picks_the_same_elements(view_and_base):
    view, base = view_and_base
    values = gradient_so_far(base)
    total = tensor_of(values)
    part = same_view_of(total, view, base)
    assert part.storage is total.storage, "the result must have the storage of `total`: no copy"
    expect(positions(part.layout), positions(view) - base.offset, "these are the positions picked")


@given(views_of_a_base(), st.sampled_from([1, 2]))
@example((Layout((2,), (0,), 1), Layout((2,), (1,))), 1)  # one element, seen twice
@example((Layout((2, 2), (1, 1), 5), Layout((3,), (1,), 5)), 2)  # windows that overlap
@example((Layout((2, 2), (2, 1)), Layout((2, 2), (1, 2))), 1)  # the shapes agree, but no more
@example((Layout((0,), (1,)), Layout((3,), (1,))), 1)
def test_a_gradient_is_added_where_its_elements_live(view_and_base, step):
    view, base = view_and_base
    before = gradient_so_far(base)
    values = Sample(numbers(view.shape) * 100, stored(view.shape, step=step, offset=1))
    total, grad = tensor_of(before), tensor_of(values)
    with counting_calls() as calls:
        add_view_gradient(total, grad, view, base)
    expected = before.memory.copy()
    np.add.at(expected, positions(view) - base.offset, values.array)
    before.expect_holds(memory_of(total), expected[before.positions], "`total` is wrong")
    values.expect_unchanged(memory_of(grad))
    expect(calls["allocate"], 0, "the rules of this task say: make no new memory")
    expect(calls["map"], min(values.array.size, 1), "the rules of this task say: use one map")


@given(samples(shapes(3, 3, 2, 3)), st.sampled_from(list(VIEWS)))
def test_gradients_pass_back_through_any_view(x, view):
    function, twin = VIEWS[view]
    expect_gradients(function, x, twin=twin)


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
