"""Misuse raises an error that names the operation and the values, and changes nothing."""

import numpy as np
import pytest

from bowdrill.testing import expect
from module2_tensors.given import devices
from module2_tensors.given.creation import ones, tensor
from module2_tensors.given.joining import cat, stack
from module2_tensors.given.python_backend import PythonBackend
from module2_tensors.recording import no_grad


class SecondDevice(PythonBackend):
    device = "cuda"


@pytest.fixture(autouse=True)
def two_plain_devices():
    with devices.use_backend(PythonBackend()), devices.use_backend(SecondDevice()):
        yield


def expect_error(call, kind, *words):
    with pytest.raises(kind) as caught:
        call()
    message = str(caught.value)
    assert [word for word in words if word not in message] == [], message


# In each line of source, `x` has the shape (2, 3), and `far` is like it but on another device.
SHAPES = [
    ("x + ones(2)", "add", "(2, 3)", "(2,)"),
    ("x * ones(4, 3)", "mul", "(2, 3)", "(4, 3)"),
    ("x < ones(2)", "less", "(2, 3)", "(2,)"),
    ("x.where(ones(4) > 0, x)", "where", "(2, 3)", "(4,)"),
    ("x.add_(ones(4, 2, 3))", "add", "(2, 3)", "(4, 2, 3)"),
    ("x.copy_(ones(2))", "copy_", "(2, 3)", "(2,)"),
    ("x[0] = ones(2)", "copy_", "(3,)", "(2,)"),
    ("x @ x", "matmul", "(2, 3)"),
    ("ones(2, 1, 1) @ ones(3, 1, 1)", "matmul", "(2, 1, 1)", "(3, 1, 1)"),
    ("x @ tensor(1.0)", "matmul", "(2, 3)", "()"),
    ("x.view(4)", "view", "(2, 3)", "(4,)"),
    ("x.T.view(6)", "view", "(3, 2)", "(6,)", "reshape"),
    ("x.reshape(-1, -1)", "reshape", "(2, 3)", "(-1, -1)"),
    ("x.reshape(-2, -3)", "reshape", "(2, 3)", "(-2, -3)"),
    ("x.expand(4, 3)", "expand", "(2, 3)", "(4, 3)"),
    ("x.expand(3)", "expand", "(2, 3)", "(3,)"),
    ("x.permute(0, 0)", "permute", "(0, 0)"),
    ("x.permute(0)", "permute", "(2, 3)"),
    ("x.unfold(1, 4, 1)", "unfold", "4", "(2, 3)"),
    ("x.unfold(1, 2, 0)", "unfold", "step 0", "(2, 3)"),
    ("x.narrow(1, 2, 2)", "narrow", "(2, 3)"),
    ("x[:, ::-1]", "index", "-1", "flip"),
    ("x[:0].amax(0)", "amax", "(0, 3)"),
    ("x.gather(0, tensor([0]))", "gather", "(2, 3)", "(1,)"),
    ("x.gather(0, tensor([[0] * 4]))", "gather", "(2, 3)", "(1, 4)"),
    ("cat([x, x.T])", "cat", "(2, 3)", "(3, 2)"),
    ("stack([x, x.T])", "stack", "(2, 3)", "(3, 2)"),
    ("x.item()", "item", "(2, 3)"),
    ("ones(2, -1)", "(2, -1)"),
]
AXES = [
    "x.sum(AXIS)",
    "x.mean(AXIS)",
    "x.amax(AXIS)",
    "x.max(AXIS)",
    "x.argmax(AXIS)",
    "x.cumsum(AXIS)",
    "x.transpose(0, AXIS)",
    "x.permute(0, AXIS)",
    "x.unsqueeze(AXIS)",
    "x.squeeze(AXIS)",
    "x.flatten(AXIS)",
    "x.unfold(AXIS, 1, 1)",
    "x.select(AXIS, 0)",
    "x.gather(AXIS, x.long())",
    "x.index_select(AXIS, tensor([0]))",
    "cat([x, x], AXIS)",
]
INDICES = [
    ("x[:, BAD]", "index"),
    ("x[:, [0, BAD]]", "index"),
    ("x[0, tensor(BAD)]", "index"),
    ("x[:, BAD] = 0", "index"),
    ("x[:, [0, BAD]] = 0", "index"),
    ("x.select(1, BAD)", "select"),
    ("x.gather(1, tensor([[0], [BAD]]))", "gather"),
    ("x.index_select(1, tensor([0, BAD]))", "index_select"),
    ("x.scatter_(1, tensor([[0], [BAD]]), 5.0)", "scatter"),
    ("x.scatter_add_(1, tensor([[0], [BAD]]), ones(2, 1))", "scatter_add"),
]
DEVICES = [
    ("x + far", "add"),
    ("x.mul_(far)", "mul"),
    ("x @ far.T", "matmul"),
    ("x.gather(0, far.long())", "gather"),
    ("x.scatter_add_(0, x.long(), far)", "scatter_add"),
    ("cat([x, far])", "cat"),
    ("(x.clone().requires_grad_() * 2).backward(far)", "backward"),
]
WRITES = [  # A write that is composed of others names the one that refused.
    ("VIEW.copy_(5.0)", "copy_"),
    ("VIEW.add_(5.0)", "add_"),
    ("VIEW.exp_()", "exp_"),
    ("VIEW.uniform_()", "copy_"),
    ("VIEW[...] = 5.0", "copy_"),
    ("VIEW.scatter_add_(0, (VIEW * 0).long(), VIEW * 5)", "add_"),
]


def expect_refusal(source, kind, *words):
    x = ones(2, 3)
    names = {"x": x, "far": ones(2, 3, device="cuda"), "cat": cat, "stack": stack}
    expect_error(lambda: exec(source, globals() | names), kind, *words)
    expect(x, np.ones((2, 3)), "a refused operation must change nothing")


@pytest.mark.parametrize("case", SHAPES, ids=lambda case: case[0])
def test_shapes_that_do_not_fit(case):
    expect_refusal(case[0], ValueError, *case[1:])


@pytest.mark.parametrize("axis", ["3", "-4"])
@pytest.mark.parametrize("source", AXES)
def test_an_axis_out_of_range(source, axis):
    operation = source.removeprefix("x.").partition("(")[0]
    expect_refusal(source.replace("AXIS", axis), IndexError, operation, axis)


@pytest.mark.parametrize("index", ["3", "-4", str(2**62)])
@pytest.mark.parametrize(("source", "operation"), INDICES)
def test_an_index_out_of_range(source, operation, index):
    expect_refusal(source.replace("BAD", index), IndexError, operation, index, "size 3")


def test_no_index_is_in_range_on_an_empty_axis():
    expect_refusal("x[:0][[0]]", IndexError, "index", "size 0")
    expect_refusal("x[:0].gather(0, tensor([[0, 0, 0]]))", IndexError, "gather", "size 0")


@pytest.mark.parametrize(("source", "operation"), DEVICES)
def test_tensors_on_two_devices(source, operation):
    expect_refusal(source, RuntimeError, operation, "cpu", "cuda", ".to(")


@pytest.mark.parametrize("view", ["x[:1].expand(2, 3)", "x[0].unfold(0, 2, 1)"])
@pytest.mark.parametrize(("source", "operation"), WRITES)
def test_a_write_to_a_view_that_overlaps_itself(source, operation, view):
    expect_refusal(source.replace("VIEW", view), RuntimeError, operation, "strides", "clone")


@pytest.mark.parametrize("source", ["x.add_(1)", "x[0] = 2", "x.T.mul_(2)", "x.exp_()"])
def test_a_write_to_a_leaf(source):
    expect_refusal(f"x.requires_grad_(); {source}", RuntimeError, "leaf", "no_grad")


@pytest.mark.parametrize("change", ["y.add_(1)", "y.T[0] = 5", "y.detach().zero_()"])
@pytest.mark.parametrize(
    ("source", "operation"),
    [("y * y", "mul"), ("y.log()", "log"), ("y @ y.T", "matmul"), ("y.amax(0)", "amax")],
)
def test_a_change_to_a_tensor_that_backward_needs(source, operation, change):
    names = {"y": ones(2, 3, requires_grad=True) + 1}
    loss = eval(source, names).sum()
    exec(change, names)
    expect_error(loss.backward, RuntimeError, operation, "(2, 3)", "changed in place")


def test_a_parameter_that_is_updated_before_backward():
    weight = ones(2, requires_grad=True)
    loss = (weight * weight).sum()
    with no_grad():
        weight -= 1
    expect_error(loss.backward, RuntimeError, "mul", "(2,)", "changed in place")


def test_a_second_backward_needs_the_history_to_be_retained():
    x = tensor(3.0, requires_grad=True)
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    expect_error(y.backward, RuntimeError, "mul", "retain_graph=True")
    expect(x.grad, 12.0)


def test_backward_needs_a_history_and_a_gradient_of_the_right_shape():
    x = ones(2, 3, requires_grad=True)
    expect_error(x.detach().sum().backward, RuntimeError, "backward", "requires_grad=True")
    expect_error((x * 2).backward, ValueError, "backward", "(2, 3)")
    expect_error(lambda: (x * 2).backward(ones(3)), ValueError, "backward", "(2, 3)")
    expect(x.grad, None)
