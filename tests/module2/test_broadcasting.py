import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.plain import expect_layout
from bowdrill.testing.views import layouts, positions, shapes, stretchable_to
from module2_tensors import broadcasting as task
from module2_tensors.broadcasting import broadcast_shapes, expand
from module2_tensors.layout import Layout


def expect_refusal(call, *named):
    try:
        result = call()
    except ValueError as error:
        for shape in named:
            assert str(shape) in str(error), f"the message must name {shape}, but is: {error}"
    else:
        raise AssertionError(f"this must raise ValueError, but returned {result}")


@given(shapes(max_axes=4).flatmap(lambda shape: st.lists(stretchable_to(shape), max_size=4)))
@example([])
@example([(2,), (1, 1)])  # shapes line up on the right
@example([(1,), (0,)])  # 1 stretches to 0, so the result is not the larger size
@example([(0,), (1,)])
@example([(2, 1, 1), (3, 1), (4,)])
def test_shapes_stretch_to_a_common_one(given_shapes):
    result = broadcast_shapes(*given_shapes)
    expect(result, np.broadcast_shapes(*given_shapes), "the common shape is wrong")
    assert type(result) is tuple, f"a shape must be a tuple, not {result!r}"


@given(st.lists(shapes(), min_size=2, max_size=3))
@example([(2, 3), (2,)])
@example([(0,), (2,)])
@example([(2,), (4,)])
@example([(2, 1), (1, 3), (4,)])
def test_sizes_that_differ_are_refused_unless_one_is_1(given_shapes):
    try:
        common = np.broadcast_shapes(*given_shapes)
    except ValueError:
        expect_refusal(lambda: broadcast_shapes(*given_shapes), *given_shapes)
    else:
        expect(broadcast_shapes(*given_shapes), common, "the common shape is wrong")


@given(shapes(max_axes=4).flatmap(lambda s: st.tuples(layouts(stretchable_to(s)), st.just(s))))
@example((Layout((), (), 3), (2,)))
@example((Layout((1, 2), (7, 3), 3), (2, 2, 2)))
@example((Layout((1,), (1,)), (0,)))
def test_expand_repeats_elements_without_moving_them(layout_and_shape):
    layout, shape = layout_and_shape
    expected = np.broadcast_to(positions(layout), shape)
    expect_layout(expand(layout, shape), expected, "a stretched axis must stay in place")


@given(layouts(), shapes())
@example(Layout((3,), (1,)), (1,))  # these two broadcast, but not to the shape that was asked for
@example(Layout((1, 3), (3, 1)), (3,))
@example(Layout((2,), (1,)), (2, 3))
@example(Layout((0,), (1,)), (1,))
def test_expand_never_shrinks_or_drops_an_axis(layout, shape):
    try:
        expected = np.broadcast_to(positions(layout), shape)
    except ValueError:
        expect_refusal(lambda: expand(layout, shape), layout.shape, shape)
    else:
        expect_layout(expand(layout, shape), expected, "a stretched axis must stay in place")


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
