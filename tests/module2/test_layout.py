import numpy as np
from hypothesis import example, given

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.plain import expect_layout, no_visit_to_elements
from bowdrill.testing.views import layouts, positions, shapes
from module2_tensors import layout as task
from module2_tensors.layout import Layout, contiguous, indices, is_contiguous, position


@given(shapes(max_axes=4))
@example(())
@example((2, 0, 3))
def test_contiguous_counts_up_row_by_row(shape):
    counting = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    expect_layout(contiguous(shape), counting, "the elements must lie at 0, 1, 2... row by row")


def test_an_axis_of_size_1_also_steps_over_what_follows_it():
    expect(contiguous((1, 2, 1, 3)).strides, (6, 3, 3, 1))


@given(shapes(max_axes=4))
@example(())
@example((2, 0))
@example((0, 2))
def test_indices_come_row_by_row(shape):
    found = list(indices(shape))
    assert all(type(index) is tuple for index in found), f"each index must be a tuple: {found}"
    expect(found, list(np.ndindex(shape)), "the last axis must change fastest")


@given(layouts(shapes(max_axes=4, min_size=1, max_size=3)))
@example(Layout((), (), 5))
def test_position_follows_the_strides_from_the_offset(layout):
    for index, expected in np.ndenumerate(positions(layout)):
        found = position(layout, index)
        expect(found, int(expected), f"the position of {index} is wrong")
        assert isinstance(found, int), f"a position must be an int, not {found!r}"


@given(layouts(shapes(max_axes=4)))
@example(Layout((), (), 3))
@example(Layout((2, 3), (3, 1), 4))  # the offset does not matter
@example(Layout((2, 1, 3, 1), (3, 0, 1, 9)))  # nor does the stride of an axis of size 1
@example(Layout((2, 0, 3), (1, 5, 7)))
@example(Layout((2, 3), (1, 2)))  # no gaps, but not row by row
@example(Layout((2, 3), (4, 1)))
@example(Layout((2, 3), (6, 2)))
@example(Layout((2, 2, 2), (5, 2, 1)))
@example(Layout((2, 3), (0, 1)))
def test_is_contiguous_when_each_element_follows_the_last(layout):
    steps = np.diff(positions(layout).ravel())
    expect(is_contiguous(layout), bool((steps == 1).all()), f"the steps are {steps.tolist()}")


def test_is_contiguous_looks_at_the_axes_alone():
    with no_visit_to_elements():
        answer = is_contiguous(Layout((40, 50, 60), (3000, 60, 1)))
    expect(answer, True)


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
