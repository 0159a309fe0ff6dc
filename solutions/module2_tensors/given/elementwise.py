"""Element-wise operations on tensors."""

import operator

from module0_operators.arithmetic import less
from module0_operators.given.dtypes import DType
from module1_autodiff import rules
from module2_tensors.given import compute
from module2_tensors.given.compute import Operand
from module2_tensors.given.pointwise import pointwise
from module2_tensors.given.tensor import Tensor


def add(x: Tensor, other: Operand) -> Tensor:
    return pointwise(rules.ADD, x, other)


def sub(x: Tensor, other: Operand) -> Tensor:
    return pointwise(rules.SUB, x, other)


def mul(x: Tensor, other: Operand) -> Tensor:
    return pointwise(rules.MUL, x, other)


def div(x: Tensor, other: Operand) -> Tensor:
    return pointwise(rules.DIVIDE, x, other)


def maximum(x: Tensor, other: Operand) -> Tensor:
    return pointwise(rules.MAXIMUM, x, other)


def rsub(x: Tensor, other: Operand) -> Tensor:
    return pointwise(rules.SUB, other, x)


def rdiv(x: Tensor, other: Operand) -> Tensor:
    return pointwise(rules.DIVIDE, other, x)


def neg(x: Tensor) -> Tensor:
    return mul(x, -1)


def exp(x: Tensor) -> Tensor:
    return pointwise(rules.EXP, x)


def log(x: Tensor) -> Tensor:
    return pointwise(rules.LOG, x)


def sqrt(x: Tensor) -> Tensor:
    return pointwise(rules.SQRT, x)


def tanh(x: Tensor) -> Tensor:
    return pointwise(rules.TANH, x)


def relu(x: Tensor) -> Tensor:
    return pointwise(rules.RELU, x)


def sigmoid(x: Tensor) -> Tensor:
    return pointwise(rules.SIGMOID, x)


def softplus(x: Tensor) -> Tensor:
    return pointwise(rules.SOFTPLUS, x)


def lt(x: Tensor, other: Operand) -> Tensor:
    return compute.map(less, x, other, dtype=DType.bool)


def gt(x: Tensor, other: Operand) -> Tensor:
    return compute.map(less, other, x, dtype=DType.bool)


def eq(x: Tensor, other: Operand) -> Tensor:
    return compute.map(operator.eq, x, other, dtype=DType.bool)
