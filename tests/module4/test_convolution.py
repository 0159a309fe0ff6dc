import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import counting_calls, expect_gradients, tensor_of
from bowdrill.testing.views import Sample, numbers, samples, shapes
from bowdrill.testing.windows import Slide, slides
from module4_nn import convolution as task
from module4_nn.convolution import conv1d, conv2d, padded, windows


@st.composite
def convolutions(draw, axes):
    slide = draw(slides(axes))
    batch, channels, outputs = draw(shapes(3, 3, min_size=1, max_size=2))
    sizes = [(batch, channels, *slide.shape), (outputs, channels, *slide.size), (outputs,)]
    return slide, [draw(samples(shape)) for shape in sizes[: draw(st.sampled_from([3, 2]))]]


def check(convolve, slide, inputs):
    def by_definition(x, weight, bias=0.0):
        products = np.expand_dims(slide.windows(x), 1) * np.expand_dims(weight, where)
        sums = products.sum((2, *slide.inside))
        return sums + np.reshape(bias, (-1, *[1] * len(where)))

    def run(x, weight, bias=None):
        return convolve(x, weight, bias, slide.stride, slide.padding)

    where = tuple(range(2, 2 + len(slide.size)))
    expect_gradients(run, *inputs, twin=by_definition)


@settings(max_examples=15)
@given(samples(shapes(2, 3, max_size=2)), st.lists(st.integers(0, 2), min_size=1, max_size=2))
@example(Sample(numbers((2, 2))), [1, 0])  # a slice that ends at -0 is empty
def test_padding_surrounds_the_last_axes(x, padding):
    widths = [(0, 0)] * (len(x.shape) - len(padding)) + [(n, n) for n in padding]
    expect_gradients(
        lambda x: padded(x, padding, 7.0), x, twin=lambda a: np.pad(a, widths, constant_values=7.0)
    )


def test_padding_keeps_the_dtype_and_copies_only_if_it_must():
    x = tensor_of(np.float32([1.0]))
    expect(padded(x, [1]), [0.0, 1.0, 0.0])
    expect([padded(x, [1]).dtype, padded(tensor_of([1]), [1]).dtype], ["float32", "int64"])
    assert padded(x, [0]) is x, "with no border, return `x` itself"


@settings(max_examples=20)
@given(st.integers(1, 3).flatmap(lambda axes: slides(axes, padded=False)), st.data())
def test_the_windows_are_a_view(slide, data):
    values = data.draw(samples((*data.draw(shapes(max_axes=1, max_size=2)), *slide.shape)))
    x = tensor_of(values)
    view = windows(x, slide.size, slide.stride)
    expect(view, slide.windows(values.array))
    assert view.storage is x.storage, "the windows must share the memory of `x`"


@settings(max_examples=8)
@given(convolutions(1))
def test_conv1d_runs_on_your_windows(case):
    check(conv1d, *case)


@settings(max_examples=15)
@given(convolutions(2))
@example((Slide((1, 1), (1, 1), (1, 1), (0, 0)), [Sample([[[[2.0]]]]), Sample([[[[3.0]]]])]))
@example(
    (  # only the bias, on a result whose last three axes could be taken for one another
        Slide((2, 2), (1, 1), (1, 1), (0, 0)),
        [Sample(np.zeros((1, 1, 2, 2))), Sample(np.ones((2, 1, 1, 1))), Sample([10.0, 20.0])],
    )
)
@example(
    (  # every size is 2, which hides nothing about which axis is which
        Slide((3, 3), (2, 2), (1, 1), (0, 0)),
        [numbers((2, 2, 3, 3), seed=1), numbers((2, 2, 2, 2), seed=2), numbers((2,))],
    )
)
@example((Slide((3, 4), (1, 2), (2, 1), (0, 1)), [numbers((1, 1, 3, 4)), numbers((1, 1, 1, 2))]))
@example((Slide((2, 2), (1, 1), (1, 1), (0, 0)), [numbers((0, 1, 2, 2)), numbers((1, 1, 1, 1))]))
def test_conv2d_is_a_weighted_sum_of_each_window(case):
    check(conv2d, *case)


def test_conv2d_is_one_product():
    x, weight = tensor_of(numbers((2, 2, 4, 4))), tensor_of(numbers((3, 2, 2, 2)))
    with counting_calls() as calls:
        conv2d(x, weight, None, (1, 1), (0, 0))
    expect(calls["matmul"], 1, "use one `contract`, and no loop")


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
