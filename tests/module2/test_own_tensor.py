"""These use only what the task's docstring states, so any design can pass."""

import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bowdrill.testing import expect
from module2_tensors.own_tensor import tensor

ON_ARRAYS = {
    "permute": lambda x, *axes: x.transpose(axes),
    "expand": lambda x, *shape: np.broadcast_to(x, shape),
    "exp": np.exp,
    "log": np.log,
    "relu": lambda x: np.maximum(x, 0),
}
ON_TENSORS = {name: lambda x, *args, name=name: getattr(x, name)(*args) for name in ON_ARRAYS}
SHAPES = st.lists(st.integers(1, 3), max_size=3).map(tuple)


def counting(shape, first=1):
    return np.arange(first, first + math.prod(shape), dtype=float).reshape(shape)


def on_arrays(formula, **arrays):
    return np.asarray(eval(formula, ON_ARRAYS | arrays))


@st.composite
def views(draw, shape):
    """Draw the text of up to three views of x, one after another."""
    text = "x"
    for _ in range(draw(st.integers(0, 3))):
        sizes = on_arrays(text, x=counting(shape)).shape
        keys = [draw(st.sampled_from([":", "0", "-1", "::2", "-2:", "-1:"])) for _ in sizes]
        ways = [f"expand({text}, 2, *{sizes})"]
        if sizes:
            ways.append(f"permute({text}, *{tuple(draw(st.permutations(range(len(sizes)))))})")
            ways.append(f"{text}[{', '.join(keys[: draw(st.integers(1, len(sizes)))])}]")
        text = draw(st.sampled_from(ways[::-1]))
    return text


@st.composite
def formulas(draw):
    """Draw a formula, and the shapes of its x and y."""
    shape = draw(SHAPES)
    seen = draw(views(shape))
    sizes = on_arrays(seen, x=counting(shape)).shape
    other = tuple(draw(st.sampled_from([n, 1])) for n in sizes[draw(st.integers(0, len(sizes))) :])
    ways = ["{}", "{} + y", "y - {}", "{} * y", "y / {}", "{} / y", "2 - {}", "6 / {} + 1", "-{}"]
    ways += ["exp({} / 9)", "log({})", "relu({} - 2.5)", "{0} * {0}", "{}.sum()"]
    ways += [f"{{}}.sum({axis})" for axis in range(len(sizes))]
    ways += [f"{{}}.reshape({math.prod(sizes)})", "{0} @ permute({0}, 1, 0)"][
        : 1 + (len(sizes) == 2)
    ]
    return draw(st.sampled_from(ways)).format(seen), shape, other


@settings(max_examples=200)
@given(formulas())
@example(("x + y", (2, 1), (3,)))
@example(("x @ y", (2, 3), (3, 2)))
@example(("permute(x, 1, 2, 0)", (2, 3, 2), ()))
@example(("x[1:][1:, ::2]", (3, 3), ()))
def test_a_formula_and_its_gradients(formula_and_shapes):
    formula, *shapes = formula_and_shapes
    arrays = {"x": counting(shapes[0]), "y": counting(shapes[1], 2)}
    tensors = {name: tensor(array.tolist(), requires_grad=True) for name, array in arrays.items()}
    result, wanted = eval(formula, ON_TENSORS | tensors), on_arrays(formula, **arrays)
    expect(result.shape, wanted.shape, "the result's shape")
    expect(result.tolist(), wanted, "the result, where x counts from 1 and y from 2")

    weights = counting(wanted.shape)
    (result * tensor(weights.tolist())).sum().backward()
    for name, array in arrays.items():
        slopes = np.zeros(array.shape)
        for index in np.ndindex(array.shape):
            for sign in 1, -1:
                moved = array.copy()
                moved[index] += sign * 1e-5
                slopes[index] += (
                    sign * (on_arrays(formula, **arrays | {name: moved}) * weights).sum()
                )
        grad = tensors[name].grad
        found = np.zeros(array.shape) if grad is None else grad.tolist()
        why = f"{name}.grad, where x and the result's gradient count from 1, and y from 2"
        expect(found, slopes / 2e-5, why, rtol=1e-4, atol=1e-3)


@given(SHAPES.flatmap(lambda shape: st.tuples(st.just(shape), views(shape))))
def test_a_view_and_its_source_see_each_others_writes(shape_and_view):
    shape, text = shape_and_view
    array = counting(shape)
    x = tensor(array.tolist())
    view = eval(text, ON_TENSORS | {"x": x})
    x.detach().copy_(x * 10)
    expect(view.tolist(), on_arrays(text, x=array) * 10, "the view, after x was multiplied by 10")
    if "expand" not in text:
        view.copy_(tensor(0))
        wanted = np.where(np.isin(array, on_arrays(text, x=array)), 0, array * 10)
        expect(x.tolist(), wanted, "x, after 0 was then copied into the view")


def test_a_copy_may_overlap_its_source():
    x = tensor([[1, 2], [3, 4]])
    x.copy_(x.permute(1, 0))
    expect(x.tolist(), [[1, 3], [2, 4]], "[[1, 2], [3, 4]], after its own transpose was copied in")


def test_a_view_holds_nothing_for_each_element():
    x = tensor([1, 2, 3], requires_grad=True)
    tracemalloc.start()
    try:
        view = x.expand(200, 200, 3).permute(2, 0, 1)[1:, ::2].detach()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 50_000, f"four views of 3 numbers took {peak:,} bytes"
    expect((view.shape, view[1, 99, 199].tolist()), ((2, 100, 200), 3))


def test_gradients_add_up_and_stop_at_detach():
    x, constant = tensor([1, 2], requires_grad=True), tensor([3, 4])
    assert x.grad is None, "a grad is None until a gradient comes"
    for wanted in [4, 6], [8, 12]:
        (x * constant + x * x.detach()).sum().backward()
        expect(x.grad.tolist(), wanted, "x.grad, after x * [3, 4] + x * x.detach() at [1, 2]")
    assert constant.grad is None, "a tensor that was made without requires_grad gets no grad"


def test_each_grad_has_memory_of_its_own():
    x, y = (tensor([1, 2], requires_grad=True) for _ in range(2))
    (x + y).sum().backward()
    x.grad[0].copy_(tensor(7))
    expect([x.grad.tolist(), y.grad.tolist()], [[7, 1], [1, 1]], "after a write to x.grad[0]")


def test_a_deep_formula_with_very_many_paths():
    x = y = tensor([1, 2], requires_grad=True)
    for _ in range(700):
        y = y * 0.5 + y * 0.5
    y.sum().backward()
    expect(x.grad.tolist(), [1, 1])


@pytest.mark.parametrize(
    ("formula", "error"),
    [
        ("x + tensor([1, 2])", ValueError),
        ("x @ x", ValueError),
        ("x @ tensor([[1, 2]])", ValueError),
        ("x.expand(4, 3)", ValueError),
        ("x.reshape(4)", ValueError),
        ("x[0].copy_(x)", ValueError),
        ("x[2]", IndexError),
        ("x[0, 3]", IndexError),
        ("x[0, -4]", IndexError),
    ],
)
def test_what_does_not_fit_is_refused(formula, error):
    try:
        eval(formula, {"x": tensor([[1, 2, 3], [4, 5, 6]]), "tensor": tensor})
    except error:
        return
    raise AssertionError(f"for a 2 by 3 x, {formula} must raise {error.__name__}")


def test_it_trains_a_network_to_tell_a_ring_from_its_middle():
    draw = np.random.default_rng(0)
    points = draw.normal(size=(24, 2))
    x, labels = tensor(points.tolist()), tensor(np.sign((points**2).sum(1) - 1.2).tolist())
    weights = [tensor(draw.normal(size=s).tolist(), requires_grad=True) for s in [(3, 6), (7, 1)]]
    for _ in range(80):
        first, second = weights
        scores = (x @ first[:2] + first[2]).relu() @ second[:6] + second[6]
        loss = (1 + (-labels * scores[:, 0]).exp()).log().sum() / 24
        loss.backward()
        for weight in weights:
            weight.copy_(weight - weight.grad)
            weight.grad = None
    assert loss.tolist() < 0.15, f"after 80 steps, the loss is still {loss.tolist():.3f}"
