"""Tensors made from samples, and finite differences as the judge of their gradients."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from bowdrill.testing import expect
from bowdrill.testing.views import Sample, stored
from module0_operators.given.dtypes import DType
from module2_tensors.given.devices import backend_for, use_backend
from module2_tensors.given.python_backend import PythonBackend
from module2_tensors.given.tensor import Storage, Tensor

STEP = 2.0**-17


def as_sample(values: Any) -> Sample:
    return values if isinstance(values, Sample) else Sample(values)


def tensor_of(values: Any, requires_grad: bool = False, device: str = "cpu") -> Tensor:
    """Return a tensor over a fresh copy of a sample's memory, or of an array."""
    sample = as_sample(values)
    buffer = backend_for(device).upload(sample.memory.copy())
    x = Tensor(Storage(buffer, DType(sample.dtype), device), sample.layout)
    return x.requires_grad_() if requires_grad else x


def memory_of(x: Tensor) -> np.ndarray:
    """Return all of a tensor's storage, guards included, for `Sample.expect_holds`."""
    return backend_for(x.storage.device).download(x.storage.buffer)


@contextmanager
def counting_calls() -> Iterator[Counter[str]]:
    """Count the allocations, and the calls of each primitive, that reach the back end."""
    calls: Counter[str] = Counter()
    plain, spy = PythonBackend(), PythonBackend()

    def counted(name: str) -> Callable[..., Any]:
        def method(*args: Any, **keywords: Any) -> Any:
            calls[name] += 1
            return getattr(plain, name)(*args, **keywords)

        return method

    for name in "allocate", "download", "map", "reduce", "matmul", "gather", "scatter_add":
        setattr(spy, name, counted(name))
    with use_backend(spy):
        yield calls


def overwrite(x: Tensor) -> None:
    """Count as a change to a tensor, as a write in place does."""
    x.storage.version += 1


def expect_stale(out: Tensor, changed: str) -> None:
    """Fail unless `backward` refuses to run, since a tensor that it reads has been changed."""
    __tracebackhide__ = True
    try:
        out.backward(tensor_of(np.ones(out.shape, out.dtype)))
    except RuntimeError as error:
        if "changed in place" not in str(error):
            raise
    else:
        raise AssertionError(f"{changed} was changed, unnoticed by backward(): list it as `saved`")


def incoming_gradient(shape: tuple[int, ...], seed: int = 0) -> Sample:
    """Return a gradient that no wrong rule can ignore: random, transposed, sliced and offset."""
    random = np.random.default_rng(seed)
    values = random.uniform(0.5, 2, shape).round(2) * random.choice([-1, 1], shape)
    return Sample(values, stored(shape, range(len(shape))[::-1], step=1 + seed % 2, offset=1))


def numeric_gradient(loss: Callable[..., float], arrays: Sequence[np.ndarray], n: int) -> Any:
    """Return the slope of `loss(*arrays)` along each element of array n, by central differences."""
    slopes = np.zeros(arrays[n].shape)
    for index in np.ndindex(slopes.shape):
        for sign in 1, -1:
            moved = [array.copy() for array in arrays]
            moved[n][index] += sign * STEP
            slopes[index] += sign * loss(*moved) / (2 * STEP)
    return slopes


def expect_gradients(
    function: Callable[..., Tensor],
    *inputs: Any,
    twin: Callable[..., Any] | None = None,
    seed: int = 0,
) -> None:
    """Fail unless the gradients of `function(*tensors)` agree with finite differences.

    The inputs are samples or arrays. Those of float64 are differentiated, and the others are
    constants. `twin` is the same function on NumPy arrays: if given, it must agree in value, and
    the differences are taken on it, which is far quicker. Keep the inputs away from any kink.
    """
    __tracebackhide__ = True
    given = [as_sample(values) for values in inputs]
    arrays = [sample.array for sample in given]
    tensors = [tensor_of(sample, sample.dtype == "float64") for sample in given]
    varied = [n for n, sample in enumerate(given) if sample.dtype == "float64"]
    if not varied:
        raise TypeError("expect_gradients needs at least one input of float64")

    out = function(*tensors)
    if twin:
        expect(out, twin(*(array.copy() for array in arrays)), "the result is wrong")
    expect(out.requires_grad, True, "the result must have a history: is it recorded?")
    weights = incoming_gradient(out.shape, seed)
    size = float(np.abs(out.detach().numpy()).sum())
    grad_out = tensor_of(weights)
    out.backward(grad_out)
    weights.expect_unchanged(memory_of(grad_out))

    def loss(*moved: np.ndarray) -> float:
        result = twin(*moved) if twin else function(*map(tensor_of, moved)).detach().numpy()
        return float((result * weights.array).sum())

    shown = f" {weights.array.tolist()}" if weights.array.size <= 8 else ""
    for n in varied:
        grad = tensors[n].grad
        expect(
            np.zeros(arrays[n].shape) if grad is None else grad,
            numeric_gradient(loss, arrays, n),
            f"the gradient of input {n} disagrees with finite differences, for grad_out{shown}",
            atol=1e-8 + 1e-9 * size,  # Rounding in the loss grows with the size of its terms.
        )
