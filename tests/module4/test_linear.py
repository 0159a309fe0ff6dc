import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import forbid
from bowdrill.testing.tensors import expect_gradients, tensor_of
from bowdrill.testing.views import Sample, numbers, samples, shapes
from module2_tensors.given.randomness import manual_seed
from module4_nn import linear as task
from module4_nn.linear import Linear, linear


@st.composite
def operands(draw):
    batch = draw(shapes(max_axes=2, max_size=3))
    inputs, outputs = draw(shapes(2, 2, min_size=1, max_size=3))
    sizes = [(*batch, inputs), (outputs, inputs), (outputs,)]
    return [draw(samples(shape)) for shape in sizes[: draw(st.sampled_from([3, 2]))]]


def weighted_sums(x, weight, bias=0.0):
    return (x[..., None, :] * weight).sum(-1) + bias


@settings(max_examples=30)
@given(operands())
@example([Sample(numbers((1, 2))), Sample(numbers((2, 2)))])  # a square hides a missing transpose
@example([Sample(numbers((2,))), Sample(numbers((3, 2))), Sample(numbers((3,)))])
def test_each_output_is_a_weighted_sum_plus_its_bias(inputs):
    expect_gradients(linear, *inputs, twin=weighted_sums)


def test_a_layer_owns_a_weight_and_perhaps_a_bias():
    for bias, wanted in (True, [("weight", (2, 3)), ("bias", (2,))]), (False, [("weight", (2, 3))]):
        layer = Linear(3, 2, bias)
        found = [(name, parameter.shape) for name, parameter in layer.named_parameters()]
        expect(found, wanted, "only a `Parameter` is found and trained")
    expect(layer.bias, None)


def test_the_parameters_start_random_and_scaled_by_the_inputs():
    manual_seed(0)
    layer = Linear(4, 400)
    for name, parameter in layer.named_parameters():
        values = parameter.detach().numpy()
        expect([values.min(), values.max()], [-0.5, 0.5], f"the range of {name}", rtol=0.1)


def test_a_layer_uses_its_parameters_and_they_get_gradients():
    x = numbers((4, 3), "float32", seed=1)
    for layer in Linear(3, 2), Linear(3, 2, bias=False):
        out = layer(tensor_of(x))
        arrays = [parameter.detach().numpy() for parameter in layer.parameters()]
        expect(out, weighted_sums(x, *arrays), atol=1e-5)
        out.sum().backward()
        expect(layer.weight.grad, np.tile(x.sum(0), (2, 1)))


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch")
