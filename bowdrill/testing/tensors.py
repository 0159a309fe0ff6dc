"""Tensors made from samples, and finite differences as the judge of their gradients."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from bowdrill.testing import Mismatch, expect
from bowdrill.testing.differences import how_wrong, is_vague
from bowdrill.testing.views import Sample, stored
from module0_operators.given.dtypes import DType
from module2_tensors.given.devices import backend_for, use_backend
from module2_tensors.given.python_backend import PythonBackend
from module2_tensors.given.tensor import Storage, Tensor
from module2_tensors.given.view import View

STEP = 2.0**-17
MOST_SLOPES = 100
UNRECORDED = "the result must have a history: is it recorded? On a view that has no effect"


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


def operations_of(work: Callable[[], object]) -> list[tuple[str, list[Any]]]:
    """Return each primitive and each download that some work calls, with its views' shapes."""
    found: list[tuple[str, list[Any]]] = []
    plain, spy = PythonBackend(), PythonBackend()

    def noted(name: str) -> Callable[..., Any]:
        def method(*args: Any, **keywords: Any) -> Any:
            found.append((name, [view.shape for view in args if isinstance(view, View)]))
            return getattr(plain, name)(*args, **keywords)

        return method

    for name in "download", "map", "reduce", "matmul", "gather", "scatter_add":
        setattr(spy, name, noted(name))
    spy.verify = plain.verify  # type: ignore[method-assign]
    with use_backend(spy):
        work()
    return found


def largest_buffer(work: Callable[[], object]) -> int:
    """Return the most elements that some work writes by one primitive."""
    return max(math.prod(shapes[0]) for _, shapes in operations_of(work) if shapes)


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
    sizes = np.resize(
        random.permutation([2.0, 3.0, 5.0, 7.0, 1.0][: max(1, math.prod(shape))]), shape
    )
    values = sizes * random.choice([-1, 1], shape)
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
    expect(out.requires_grad, True, UNRECORDED)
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
        try:
            expect(
                np.zeros(arrays[n].shape) if grad is None else grad,
                numeric_gradient(loss, arrays, n),
                f"the gradient of input {n} disagrees with finite differences, for grad_out{shown}",
                atol=1e-8 + 5e-9 * size,  # Rounding in the loss grows with the size of its terms.
            )
        except Mismatch as mismatch:
            mismatch.how = partial(_how_slopes_differ, function, given, n, mismatch.how)
            raise


def _how_slopes_differ(
    function: Callable[..., Tensor], given: Sequence[Sample], n: int, otherwise: Callable[[], str]
) -> str:
    """A gradient mixes many slopes. Take them apart, by sending back one result at a time."""
    arrays = [sample.array for sample in given]
    shape = function(*map(tensor_of, arrays)).shape
    if not is_vague(otherwise()) or math.prod(shape) * arrays[n].size > MOST_SLOPES:
        return otherwise()
    found, wanted = [], []
    for unit in np.eye(math.prod(shape)).reshape(-1, *shape):
        tensors = [tensor_of(sample, k == n) for k, sample in enumerate(given)]
        function(*tensors).backward(tensor_of(unit))
        grad = tensors[n].grad
        found.append(np.zeros(arrays[n].size) if grad is None else grad.numpy().ravel())
        wanted.append(numeric_gradient(partial(_weighted, function, unit), arrays, n).ravel())
    if np.allclose(found, wanted, 1e-5, 1e-6):
        return "it is right when grad_out is a single 1 among zeros"
    remark = how_wrong(np.array(found), np.array(wanted), 1e-5, 1e-6)
    table = "as a table of slopes, with a row for each result and a column for each element"
    return otherwise() if is_vague(remark) else f"{table}: {remark}"


def _weighted(function: Callable[..., Tensor], weights: np.ndarray, *arrays: np.ndarray) -> float:
    return float((function(*map(tensor_of, arrays)).detach().numpy() * weights).sum())
