from dataclasses import dataclass
from types import SimpleNamespace

from hypothesis import example, given
from hypothesis import strategies as st

from bowdrill.testing import expect
from module0_operators.module_tree import Module
from module1_autodiff.scalar import ScalarParameter
from module1_autodiff.sgd import SGD

numbers = st.floats(-10, 10)


@dataclass(eq=False)
class Pair:
    """The least that a tensor is: several numbers with arithmetic, neither true nor false."""

    values: complex

    def __add__(self, other):
        return Pair(self.values + other.values)

    def __sub__(self, other):
        return Pair(self.values - other.values)

    def __mul__(self, number):
        return Pair(self.values * number)

    def __imul__(self, number):
        self.values *= number
        return self

    def __neg__(self):
        return Pair(-self.values)

    def __bool__(self, *other):
        raise AssertionError("a gradient may be a tensor, so test it only with `is None`")

    __rmul__, __eq__ = __mul__, __bool__


def parameters_with(values):
    parameters = [ScalarParameter(data) for data, _ in values]
    for parameter, (_, grad) in zip(parameters, values):
        parameter.grad = grad
    return parameters


@given(st.lists(st.tuples(numbers, st.none() | numbers), max_size=4), st.floats(0, 2))
@example([(3.0, 2.0)], 0.25)
@example([(1.0, None), (2.0, -8.0), (3.0, 0.0), (4.0, 1.0)], 0.5)
def test_a_step_goes_against_each_gradient(data_and_grads, lr):
    parameters = parameters_with(data_and_grads)
    SGD(iter(parameters), lr).step()
    expected = [data - lr * (grad or 0.0) for data, grad in data_and_grads]
    expect([p.data for p in parameters], expected, "each parameter's data after a step")
    expect([p.grad for p in parameters], [g for _, g in data_and_grads], "a step must leave `grad`")


def test_zero_grad_forgets_every_gradient():
    parameters = parameters_with([(1.0, 2.0), (2.0, None), (3.0, 0.0), (4.0, -1.0)])
    SGD(parameters, 0.5).zero_grad()
    expect([p.grad for p in parameters], [None] * 4, "each `grad` after zero_grad")
    expect([p.data for p in parameters], [1.0, 2.0, 3.0, 4.0], "zero_grad must leave `data`")


def test_the_learning_rate_may_change():
    (weight,) = parameters_with([(0.0, 1.0)])
    optimizer = SGD([weight], 1.0)
    optimizer.step()
    optimizer.lr = 0.25
    optimizer.step()
    expect(weight.data, -1.25, "steps from 0 with a gradient of 1, at lr = 1 and then lr = 0.25")


def test_it_will_work_on_tensors_too():
    weight = SimpleNamespace(data=Pair(1 + 2j), grad=Pair(4 - 8j))
    optimizer = SGD([weight], 0.25)
    optimizer.step()
    expect(weight.data.values, 0 + 4j, "(1, 2) after a step of 0.25 against (4, -8)")
    expect(weight.grad.values, 4 - 8j, "a step must leave `grad`")
    optimizer.zero_grad()
    assert weight.grad is None, "zero_grad must set `grad` to None"


def test_descent_finds_the_bottom_of_a_bowl():
    model = Module()
    model.x, model.y = ScalarParameter(5.0), ScalarParameter(5.0)
    optimizer = SGD(model.parameters(), lr=0.2)
    for _ in range(60):
        optimizer.zero_grad()
        ((model.x - 1) * (model.x - 1) + 2 * (model.y + 3) * (model.y + 3)).backward()
        optimizer.step()
    expect([model.x.data, model.y.data], [1.0, -3.0], "the lowest point of (x-1)**2 + 2(y+3)**2")
