import math

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import expect_gradients, incoming_gradient, tensor_of
from bowdrill.testing.views import Sample, numbers, samples, shapes
from bowdrill.testing.windows import Slide, slides
from module4_nn import pooling as task
from module4_nn.pooling import average_pool, max_pool

TILES = Slide((2, 4), (2, 2), (2, 2), (0, 0)), Sample(numbers((2, 4)))


@st.composite
def pools(draw, among=None):
    slide = draw(slides(draw(st.sampled_from([2, 1]))))
    before = draw(shapes(max_axes=2, max_size=2))
    return slide, draw(samples((*before, *slide.shape), among=among))


@settings(max_examples=25)
@given(pools())
@example(TILES)
@example((Slide((1,), (2,), (1,), (1,)), Sample([4.0])))  # the padding counts
def test_average_pooling_is_the_mean_of_each_window(case):
    slide, x = case
    expect_gradients(
        lambda x: average_pool(x, *slide[1:]), x, twin=lambda a: slide.windows(a).mean(slide.inside)
    )


@settings(max_examples=35)
@given(pools() | pools(among=(0.0, -1.0, -2.0)))
@example(TILES)
@example((Slide((1,), (2,), (1,), (1,)), Sample([-1e300])))  # the padding must not win
@example((Slide((2, 2), (2, 2), (2, 2), (0, 0)), Sample([[0.0, 1.0], [1.0, 1.0]])))
@example((Slide((3,), (2,), (1,), (0,)), Sample([0.0, 1.0, 0.0])))  # it wins two windows
def test_the_first_largest_value_of_each_window_gets_its_gradient(case):
    slide, values = case
    x = tensor_of(values, requires_grad=True)
    out = max_pool(x, *slide[1:])
    contents = slide.windows(values.array, -math.inf)
    expect(out, contents.max(slide.inside), "the result is wrong")

    grad_out = incoming_gradient(out.shape)
    out.backward(tensor_of(grad_out))
    places = slide.windows(np.arange(values.array.size).reshape(values.shape))
    wanted = np.zeros(values.shape)
    for window in np.ndindex(out.shape):
        wanted.flat[places[window].flat[contents[window].argmax()]] += grad_out.array[window]
    expect(x.grad, wanted, "the gradient is wrong: the first of a tie gets it all")


def test_nan_is_passed_on():
    expect(max_pool(tensor_of([1.0, math.nan, 2.0, 3.0]), [2], [2], [0]), [math.nan, 3.0])


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
