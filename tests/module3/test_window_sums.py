from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.nodes import F64, PLUS, apply, needed, source, stretched, without_first
from bowdrill.testing.rewriting import contraction, expect_same_values
from bowdrill.testing.views import stored
from module2_tensors.layout import Layout
from module3_fast.given.graph import Node, Read, input_number
from module3_fast.given.orders import order_of
from module3_fast.window_sums import in_slices, with_source_innermost


def gradient(images, stored_as="nxdc", start=None):
    """grad[n, c, x + d] += sum over o of g[n, o, x] * w[o, c, d], for 2 channels of 3 pixels."""
    sizes = {"n": images, "x": 2, "o": 2, "d": 2, "c": 2}
    product = contraction(sizes, "nox", "ocd", stored_as)
    strides = dict(zip(sizes, product.write.strides))
    shape = images, 2, 2, 2
    read = Read(product, Layout(shape, tuple(strides[letter] for letter in "ncxd")))
    start = start or apply("neg", stretched(source(), (images, 2, 3)))
    windows = Layout(shape, (6, 3, 1, 1))
    return Node("reduce", F64, 6 * images, windows, input_number(0, F64), (read,), start.node, PLUS)


def products(node):
    return [x.size for x in needed([node]) if x.kind == "matmul"]


@given(st.integers(2, 5), st.sampled_from([1, 8, 9, 15]))
def test_a_product_is_made_a_few_images_at_a_time(images, most):
    node = gradient(images, start=source(images, 2, 3))
    sliced = in_slices(node, most)
    expect_same_values(sliced, node, "the gradient")
    step = -(-most // 8)
    wanted = [8 * min(step, images - first) for first in range(0, images, step)]
    expect(products(sliced), wanted, "the sizes of the products, at 8 results an image")


def test_the_axis_that_is_sliced_is_the_slowest_in_the_product():
    node = gradient(3, "cnxd")
    sliced = in_slices(node, 12)
    expect_same_values(sliced, node, "the gradient")
    expect(products(sliced), [12, 12], "the sizes of the products: one for each channel")


def test_what_is_not_sliced():
    node = gradient(3)
    (read,) = node.reads
    part = without_first(read)
    for text, other, most in [
        ("a product that is small enough", node, 24),
        ("a source that is no matmul", replace(node, reads=(apply("neg", read),)), 1),
        ("a node with two reads", replace(node, reads=(read, read), formula=PLUS), 1),
        (
            "a part of a product",
            replace(node, reads=(part,), write=node.write._replace(shape=part.layout.shape)),
            1,
        ),
    ]:
        assert in_slices(other, most) is other, f"{text} must be left as it is"


@given(st.integers(2, 3), st.sampled_from([8, 1000]))
def test_the_gradient_is_stored_with_the_channels_last_if_the_product_is(images, most):
    node = gradient(images)
    copy = with_source_innermost(node, most)
    expect_same_values(copy, node, "the gradient")
    expect(copy.kind, "map", "the kind of the last node")
    expect(order_of(copy.reads[0].layout), [0, 2, 1], "the order of (n, c, x) in memory")
    expect(len(products(copy)), images if most == 8 else 1, "the number of products")


def test_a_gradient_that_suits_its_source_keeps_its_order():
    node = gradient(2, "ncxd")
    copy = with_source_innermost(node, 1000)
    expect_same_values(copy, node, "the gradient")
    expect(copy.reads[0].layout, stored((2, 2, 3)), "how the copy reads it")


def test_a_gradient_that_has_values_already_cannot_be_reordered():
    earlier = source(2, 2, 3)
    for text, start in ("an input", earlier), ("a map of an input", apply("neg", earlier)):
        found = with_source_innermost(gradient(2, start=start), 1000)
        assert found is None, f"`previous` is {text}, whose values lie in the old order"
