import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import expect_gradients, expect_stale, overwrite, tensor_of
from bowdrill.testing.views import Sample, numbers, samples, shapes
from module4_nn import norms as task
from module4_nn.norms import batch_norm, layer_norm, standardise

EPS = 0.25  # Large, so that it shows if it is in the wrong place.
batches = samples(shapes(2, 4, min_size=2, max_size=3).filter(lambda shape: np.prod(shape) <= 24))


def standard(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + EPS)


def across_examples(x):
    return (0, *range(2, x.ndim))


@st.composite
def with_axes(draw):
    x = draw(samples(shapes(1, 3, min_size=1, max_size=3)))
    return x, tuple(sorted(draw(st.sets(st.integers(0, x.array.ndim - 1), min_size=1))))


@settings(max_examples=20)
@given(with_axes())
def test_standardise_gives_the_result_and_the_moments_that_it_used(case):
    x, axes = case
    y, mean, variance = standardise(tensor_of(x, requires_grad=True), axes, EPS)
    expect(mean.detach(), x.array.mean(axes, keepdims=True), "this is the mean")
    expect(variance.detach(), x.array.var(axes, keepdims=True), "divide by n here, not by n - 1")
    expect(y.detach(), standard(x.array, axes), "eps goes inside the square root")
    expect(mean.requires_grad or variance.requires_grad, False, "the moments must have no history")


def test_standardise_keeps_its_digits_far_from_zero():
    y, _, _ = standardise(tensor_of(np.array([10_000, 10_002], "float32")), (0,), 0.0)
    expect(y, [-1, 1], "subtract the mean before you square", rtol=1e-4)
    expect(y.dtype, "float32", "the result must have the dtype of x")


@settings(max_examples=20)
@given(with_axes())
@example((Sample(np.array([1.0, 2.0, 4.0])), (0,)))
def test_the_gradient_counts_the_mean_and_the_variance_too(case):
    x, axes = case
    expect_gradients(lambda x: standardise(x, axes, EPS)[0], x, twin=lambda x: standard(x, axes))


def test_the_rule_is_one_node_that_guards_what_it_reads():
    x = tensor_of(numbers((3,)), requires_grad=True)
    y, _, _ = standardise(x, (0,), EPS)
    expect(list(y.grad_fn.inputs) == [x.edge], True, "record one rule, straight from x")
    overwrite(y)
    expect_stale(y, "the result")


@settings(max_examples=15)
@given(batches, st.integers(1, 2))
@example(Sample(numbers((2, 2, 3), seed=1)), 2)
def test_layer_norm_treats_each_example_alone(x, count):
    axes = tuple(range(-count, 0))
    expect_gradients(lambda x: layer_norm(x, count, EPS), x, twin=lambda x: standard(x, axes))


def running_averages(x):
    channels = x.array.shape[1]
    return numbers((channels,), seed=1), numbers((channels,))


@settings(max_examples=15)
@given(batches)
@example(Sample(numbers((2, 2, 3), seed=1)))
def test_batch_norm_trains_on_the_batch_and_moves_the_running_averages(x):
    axes, (old_mean, old_var) = across_examples(x.array), running_averages(x)
    mean, variance = tensor_of(old_mean), tensor_of(old_var)
    expect_gradients(
        lambda x: batch_norm(x, mean, variance, True, 0.25, EPS),
        x,
        twin=lambda x: standard(x, axes),
    )
    expect(mean.requires_grad or variance.requires_grad, False, "they must gather no history")
    expect(mean, 0.75 * old_mean + 0.25 * x.array.mean(axes), "move it in place, by the momentum")
    expect(
        variance,
        0.75 * old_var + 0.25 * x.array.var(axes, ddof=1),
        "n counts all that were averaged",
    )


@settings(max_examples=15)
@given(batches)
@example(Sample(numbers((1, 2, 2), seed=1)))
def test_batch_norm_evaluates_by_the_running_averages_and_leaves_them(x):
    old_mean, old_var = running_averages(x)
    mean, variance = tensor_of(old_mean), tensor_of(old_var)
    expect_gradients(
        lambda x: batch_norm(x, mean, variance, False, 0.25, EPS),
        x,
        twin=lambda x: ((x.swapaxes(1, -1) - old_mean) / np.sqrt(old_var + EPS)).swapaxes(1, -1),
    )
    expect(mean, old_mean, "evaluating must not change the running mean")
    expect(variance, old_var, "evaluating must not change the running variance")


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch", "bowdrill")
