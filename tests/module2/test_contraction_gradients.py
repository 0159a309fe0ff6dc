import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import (
    counting_calls,
    expect_gradients,
    expect_stale,
    overwrite,
    tensor_of,
)
from bowdrill.testing.views import Sample, numbers, samples, shapes, stored, stretchable_to
from module2_tensors import contraction_gradients as task
from module2_tensors.contraction_gradients import contract

PRODUCTS = [
    "ik,kj->ij",
    "k,k->",
    "i,j->ji",
    "ik,k->i",
    "b,b->b",
    ",j->j",
    "bik,bkj->bij",
    "kib,jbk->jbi",
    "bik,kj->bij",
    "bcik,jck->bji",  # a convolution
]


def contracting(product):
    left_axes, right_axes, out_axes = product.replace("->", ",").split(",")
    return lambda left, right: contract(left, left_axes, right, right_axes, out_axes)


@st.composite
def contractions(draw):
    product = draw(st.sampled_from(PRODUCTS))
    sizes = dict(zip("bcijk", draw(shapes(5, 5, max_size=3))))
    names = product.split("->")[0].split(",")
    return product, *(draw(samples(tuple(sizes[axis] for axis in axes))) for axes in names)


@given(contractions())
@example(("ik,kj->ij", Sample(numbers((2, 2))), Sample(numbers((2, 2), seed=1))))
@example(("kib,jbk->jbi", Sample(numbers((2, 2, 2))), Sample(numbers((2, 2, 2), seed=1))))
@example(("ik,kj->ij", Sample(numbers((2, 0))), Sample(numbers((0, 3)))))
def test_both_gradients_agree_with_finite_differences(arguments):
    product, left, right = arguments
    expect_gradients(contracting(product), left, right, twin=lambda a, b: np.einsum(product, a, b))


def test_one_tensor_may_be_both_operands():
    expect_gradients(
        lambda x: contracting("ik,kj->ij")(x, x), numbers((2, 2)), twin=lambda a: a @ a
    )


@given(shapes(0, 2, max_size=2).flatmap(lambda s: st.tuples(*[stretchable_to(s)] * 2)))
@example(((2,), (1,)))
def test_the_matmul_operator_broadcasts_its_batch(batches):
    left, right = numbers((*batches[0], 1, 2)), numbers((*batches[1], 2, 3), seed=1)
    expect_gradients(lambda a, b: a @ b, left, right, twin=np.matmul)


def operands(wanted):
    left = tensor_of(numbers((1, 2)), requires_grad=wanted in ("left", "both"))
    right = tensor_of(numbers((2, 1)), requires_grad=wanted in ("right", "both"))
    return {"left": left, "right": right}, contracting("ik,kj->ij")(left, right)


@pytest.mark.parametrize("wanted", ["left", "right", "both"])
def test_only_the_gradients_that_are_wanted_are_computed(wanted):
    tensors, out = operands(wanted)
    with counting_calls() as calls:
        out.backward()
    expect(calls["matmul"], 1 + (wanted == "both"), "this many products were computed in backward")
    for side, x in tensors.items():
        expect(x.grad, numbers(x.shape) if x.requires_grad else None, f"the {side} gradient")


@pytest.mark.parametrize("changed", ["left", "right"])
@pytest.mark.parametrize("wanted", ["left", "right", "both"])
def test_only_the_operands_that_are_read_are_saved(wanted, changed):
    tensors, out = operands(wanted)
    overwrite(tensors[changed])
    if changed != wanted:
        expect_stale(out, changed)
        return
    try:
        out.backward()
    except RuntimeError:
        raise AssertionError(f"the rule never reads `{changed}`, so do not save it") from None


def test_a_gradient_is_stored_in_the_same_order_as_its_operand():
    left, right = (
        tensor_of(Sample(numbers(shape), stored(shape, (1, 0))), requires_grad=True)
        for shape in [(2, 3), (3, 4)]
    )
    contracting("ik,kj->ij")(left, right).backward(tensor_of(numbers((2, 4))))
    for x in left, right:
        expect(x.grad.layout.strides, x.layout.strides, "the strides differ: pass `like=`")


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
