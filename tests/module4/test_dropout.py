import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.operators import expect_operator, forbid
from bowdrill.testing.tensors import incoming_gradient, tensor_of
from bowdrill.testing.views import FLOATS, samples
from module0_operators.given.dtypes import DType
from module2_tensors.given.randomness import manual_seed
from module4_nn import dropout as task
from module4_nn.dropout import dropout, mask_value, random_mask

sixteenths = st.integers(0, 15).map(lambda n: n / 16)


@pytest.fixture(autouse=True)
def seeded():
    manual_seed(0)


@given(sixteenths, sixteenths | st.just(1.0))
@example(0.0, 0.0)  # nothing may be dropped, whatever the noise
@example(0.9375, 1.0)
def test_low_noise_drops_and_the_rest_is_scaled_up(noise, p):
    expect_operator(mask_value, lambda noise, p: 1 / (1 - p) if noise >= p else 0.0, (noise, p))


@pytest.mark.parametrize("p", [0.0, 0.2, 0.5, 0.9, 1.0])
def test_the_right_fraction_is_dropped(p):
    out = dropout(tensor_of(np.ones((50, 60))), p, True).numpy()
    expect((out == 0).mean(), p, "the fraction dropped", atol=0.06 if 0 < p < 1 else 0)
    for survivor in np.unique(out[out != 0]):
        expect(survivor * (1 - p), 1.0, "the survivors must make up for the rest, on average")


def test_every_element_is_dropped_independently_and_afresh():
    x = tensor_of(np.ones((40, 40)))
    manual_seed(3)
    first, second = dropout(x, 0.5, True).numpy(), dropout(x, 0.5, True).numpy()
    for name, other in [
        ("next call", second),
        *[("neighbour", np.roll(first, 1, n)) for n in (0, 1)],
    ]:
        expect(
            (first == other).mean(), 0.5, f"how often the mask agrees with its {name}", atol=0.08
        )
    manual_seed(3)
    expect(dropout(x, 0.5, True), first, "the same seed must give the same mask")


@settings(max_examples=25)
@given(samples(dtype=st.sampled_from(FLOATS)), st.sampled_from([0.5, 0.75]))
def test_the_gradient_goes_through_the_same_mask(values, p):
    x = tensor_of(values, requires_grad=True)
    out, grad_out = dropout(x, p, True), incoming_gradient(values.shape)
    mask = (out.detach().numpy() != 0) / (1 - p)
    expect(out, values.array * mask)
    expect(out.dtype, values.dtype)
    out.backward(tensor_of(grad_out))
    expect(x.grad, grad_out.array * mask, "the gradient is wrong")
    expect(x, values.array, "`x` must not change")


@pytest.mark.parametrize("dtype", [DType.float32, DType.float64])
def test_a_mask_has_the_shape_and_dtype_asked_for(dtype):
    mask = random_mask((2, 1, 3), 0.5, dtype, "cpu")
    expect((mask.shape, mask.dtype), ((2, 1, 3), dtype))


def test_nothing_happens_in_evaluation():
    x = tensor_of([1.0, 2.0, 3.0])
    assert dropout(x, 0.5, False) is x, "when not training, return `x` itself"


def test_the_work_is_your_own():
    forbid(task, "numpy", "torch", "random")
