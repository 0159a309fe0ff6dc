"""What the suites of the compressed layers share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st

from bowdrill.testing import expect
from bowdrill.testing.tensors import incoming_gradient, numeric_gradient, tensor_of
from module2_tensors.given.devices import use_backend
from module2_tensors.given.python_backend import PythonBackend
from module4_nn.given.module import Parameter

generators = st.builds(np.random.default_rng, st.integers(0, 999))


def pairs(low: int, high: int) -> st.SearchStrategy[tuple[int, int]]:
    return st.tuples(st.integers(low, high), st.integers(low, high))


def small(random: np.random.Generator, shape: Sequence[int]) -> np.ndarray:
    """Return small whole numbers other than 0, as floats."""
    return random.choice([-3.0, -2.0, -1.0, 1.0, 2.0, 3.0], tuple(shape))


def array_of(x: Any) -> np.ndarray:
    return x.detach().numpy().copy()


def distance(approximation: np.ndarray, original: np.ndarray) -> float:
    """Return the size of the difference, as a fraction of the original's."""
    expect(approximation.shape, original.shape, "the factors multiply out to the wrong shape")
    return float(np.linalg.norm(approximation - original) / np.linalg.norm(original))


def holding(layer: Any, weight: np.ndarray) -> Any:
    """Give a dense layer this weight, and a bias of the same dtype if it has one."""
    layer.weight = Parameter(tensor_of(weight))
    if layer.bias is not None:
        layer.bias = Parameter(tensor_of(np.arange(1, len(weight) + 1, dtype=weight.dtype)))
    return layer


def convolved(
    x: np.ndarray, weight: np.ndarray, bias: Any, stride: Sequence[int], padding: Sequence[int]
) -> np.ndarray:
    """Return what a dense convolution gives."""
    x = np.pad(x, [(0, 0), (0, 0), *((n, n) for n in padding)])
    patches = np.lib.stride_tricks.sliding_window_view(x, weight.shape[2:], (2, 3))
    out = np.einsum("bchwij,ocij->bohw", patches[:, :, :: stride[0], :: stride[1]], weight)
    return out + np.reshape(bias, (-1, 1, 1))


def expect_layer(layer: Any, x: np.ndarray, twin: Callable[..., np.ndarray]) -> None:
    """With random parameters, compare the value and gradients with `twin(x, **parameters)`."""
    __tracebackhide__ = True
    random, parameters = np.random.default_rng(x.size), dict(layer.double().named_parameters())
    arrays = [x, *(small(random, parameter.shape) for parameter in parameters.values())]
    layer.load_state_dict(dict(zip(parameters, map(tensor_of, arrays[1:]))))

    def formula(x: np.ndarray, *values: np.ndarray) -> np.ndarray:
        return twin(x, **dict(zip(parameters, values)))

    out = layer(input := tensor_of(x, requires_grad=True))
    expect(out, formula(*arrays), "the layer must act as the weight that its factors stand for")
    expect(out.requires_grad, True, "the result must have a history: use tensors, not NumPy")
    weights = incoming_gradient(out.shape)
    out.backward(tensor_of(weights))
    for n, (name, leaf) in enumerate({"x": input, **parameters}.items()):
        slopes = numeric_gradient(lambda *moved: (formula(*moved) * weights.array).sum(), arrays, n)
        expect(leaf.grad, slopes, f"the gradient of {name} is wrong", atol=1e-4)


def largest_allocation(action: Callable[[], object]) -> int:
    """Return how many elements the largest buffer that `action` asks for has."""
    sizes = [0]

    class Watching(PythonBackend):
        def allocate(self, size: int, dtype: Any) -> Any:
            sizes.append(size)
            return super().allocate(size, dtype)

    with use_backend(Watching()):
        action()
    return max(sizes)
