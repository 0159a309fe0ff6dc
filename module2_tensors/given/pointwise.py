"""Apply a scalar rule to tensors, with its gradient. A new operator needs nothing more."""

from module0_operators.given.dtypes import DType, widest
from module1_autodiff.rules import Rule
from module2_tensors.given import compute
from module2_tensors.given.compute import Operand
from module2_tensors.given.rule_parts import inputs_read
from module2_tensors.given.tensor import Tensor
from module2_tensors.pointwise_gradients import pointwise_gradient
from module2_tensors.recording import is_recorded, record


def rule_dtype(rule: Rule, *operands: Operand) -> DType:
    dtype = compute.result_dtype(*operands)
    return dtype if rule.keeps_integers else widest(dtype, DType.float32)


def pointwise(rule: Rule, *operands: Operand) -> Tensor:
    """Apply a rule at every index of some tensors and numbers, which broadcast."""
    name = rule.forward.__name__
    inputs = compute.as_tensors(name, operands)
    out = compute.map(rule.forward, *inputs, dtype=rule_dtype(rule, *operands))
    if not is_recorded(inputs):
        return out

    # Keep only what the gradients will read: a sum, for one, reads neither of its inputs.
    shapes = [x.shape if x.requires_grad else None for x in inputs]
    read = inputs_read(rule, tuple([shape is not None for shape in shapes]))
    unread = compute.scalar(0, out.dtype, out.storage.device)
    kept = [x if n in read else unread for n, x in enumerate(inputs)]

    def backward(grad_out: Tensor) -> list[Tensor | None]:
        return [
            None if shape is None else pointwise_gradient(rule, n, shape, grad_out, kept)
            for n, shape in enumerate(shapes)
        ]

    return record(name, out, inputs, backward, saved=kept)
