"""Each view is judged by where its elements lie: NumPy rearranges an array of the positions."""

import math

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.plain import expect_layout, no_visit_to_elements
from bowdrill.testing.views import layouts, positions, shapes, stored
from module2_tensors import views as task
from module2_tensors.layout import Layout
from module2_tensors.views import permute, reshape, slice_axis, unfold


@st.composite
def with_an_order(draw):
    layout = draw(layouts(shapes(max_axes=4)))
    return layout, tuple(draw(st.permutations(range(len(layout.shape)))))


@given(with_an_order())
@example((Layout((1, 1, 2), (2, 2, 1)), (1, 2, 0)))  # an order that is not its own inverse
@example((Layout((2, 2, 2), (4, 2, 1), 3), (1, 2, 0)))
def test_permute_reorders_the_axes(layout_and_order):
    layout, order = layout_and_order
    expected = positions(layout).transpose(order)
    expect_layout(permute(layout, order), expected, "axis n must be the old axis order[n]")


@given(layouts(shapes(min_axes=1, max_size=5)), st.integers(1, 3))
@example(Layout((2, 5), (12, 2), 3), 2)
def test_slice_keeps_a_range_of_one_axis(layout, step):
    for axis, size in enumerate(layout.shape):
        for start, stop in (0, size), (size // 2, size), (size // 3, size // 2), (size, 0):
            expect_layout(
                slice_axis(layout, axis, start, stop, step),
                positions(layout).take(np.arange(start, stop, step), axis),
                f"wrong elements for axis {axis}, start {start}, stop {stop}",
            )


@given(layouts(shapes(min_axes=1, max_size=6)), st.integers(1, 4), st.integers(1, 3))
@example(Layout((6, 2), (4, 2), 1), 3, 2)  # the last element is in no window
@example(Layout((3,), (1,)), 3, 1)
@example(Layout((5,), (1,)), 1, 3)
def test_unfold_slides_a_window(layout, size, step):
    for axis in (axis for axis, length in enumerate(layout.shape) if length >= size):
        windows = sliding_window_view(positions(layout), size, axis)
        expected = windows.take(range(0, windows.shape[axis], step), axis)
        expect_layout(unfold(layout, axis, size, step), expected, f"wrong windows on axis {axis}")


def same_size_shapes(size, axes):
    if axes == 0:
        return [()] * (size == 1)
    firsts = [n for n in range(1, size + 1) if size % n == 0]
    return [(n, *rest) for n in firsts for rest in same_size_shapes(size // n, axes - 1)]


def strides_can_reach(wanted):
    """If any strides can, then those that take the first step along each axis can."""
    first = wanted.flat[0]
    strides = [wanted.take(min(1, n - 1), a).flat[0] - first for a, n in enumerate(wanted.shape)]
    return np.array_equal(positions(Layout(wanted.shape, tuple(strides), first)), wanted)


@given(layouts(shapes(min_size=1)), st.integers(0, 4))
@example(Layout((), (), 2), 2)
@example(Layout((1, 1), (5, 7), 2), 0)
@example(Layout((2, 3), (1, 2)), 2)  # transposed
@example(Layout((2, 3), (6, 2), 1), 2)  # every other element, but evenly spaced
@example(Layout((2, 1, 3), (3, 7, 1)), 2)  # an axis of size 1 between two that join
@example(Layout((2, 3), (0, 0)), 2)  # broadcast axes join too
@example(Layout((2, 3), (0, 1)), 3)
@example(Layout((4, 2, 3), (1, 12, 4)), 3)  # one axis splits while two others join
def test_reshape_makes_a_view_exactly_when_strides_can(layout, axes):
    choices = same_size_shapes(math.prod(layout.shape), axes)
    for shape in choices[:: 1 + len(choices) // 20]:
        expected, result = positions(layout).reshape(shape), reshape(layout, shape)
        if strides_can_reach(expected):
            assert result is not None, f"the result is None, but strides can give the shape {shape}"
            expect_layout(result, expected, "the elements must keep their row-by-row order")
        else:
            expect(result, None, f"no strides can give the shape {shape}")


@given(layouts(st.sampled_from([(0,), (2, 0), (0, 3, 2)])), st.sampled_from([(0,), (5, 0, 2)]))
def test_a_layout_with_no_elements_takes_any_empty_shape(layout, shape):
    expect_layout(reshape(layout, shape), np.zeros(shape, int), "there are no elements")


def test_a_view_is_made_from_the_axes_alone():
    layout = stored((40, 50, 60), step=2)
    with no_visit_to_elements():
        views = [
            permute(layout, (2, 0, 1)),
            slice_axis(layout, 1, 1, 50, 2),
            unfold(layout, 2, 3, 1),
            reshape(layout, (2000, 6, 10)),
        ]
    expect([len(view.shape) for view in views], [3, 3, 4, 3], "wrong numbers of axes")


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
