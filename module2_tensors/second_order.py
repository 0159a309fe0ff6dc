"""A gradient is the result of a computation, so it has a gradient too.

A backward pass is made of the same five primitives as any other work. To differentiate it, each of
those must be recorded, and `given/tape.py` sees to that. You have the rules of sums, products and
look-ups already. Two are missing: that of a map whose operator is itself a backward rule, and that
of adding into a view. Read `given/formulas.py` first. Use no NumPy.
"""

from functools import cache, reduce

from module0_operators.given.expression import Expr, steps
from module0_operators.given.tracing import Operator
from module1_autodiff.rules import Rule
from module2_tensors.given import compute
from module2_tensors.given.formulas import ONE, ZERO, formula_of, operator_of, plus, through
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import Layout, contiguous
from module2_tensors.recording import record
from module2_tensors.view_gradients import add_view_gradient, same_view_of


def slope(formula: Expr, n: int) -> Expr:
    """Return the formula of the derivative along input n, or `ZERO` itself if nothing leads there.

    A step whose dtype is not floating-point, such as a comparison, passes no slope on. There are
    two traps. A step may be used many times, so visit each once, as `steps([formula])` does. And an
    argument that does not depend on the input must add no term at all: its rule may give infinity,
    and 0 times that is NaN.

    >>> from module0_operators.given.expression import evaluate
    >>> evaluate(slope(formula_of(lambda x, y: x * x * y, 2), 0), [3.0, 10.0])
    60.0
    """
    raise NotImplementedError("slope")


@cache
def rule_of(operator: Operator, count: int) -> Rule:
    """Return the Rule of any operator with `count` inputs.

    Its `backward` is traced like any other, so it can be given to this function in its turn.
    `operator_of(formula, n)` makes an operator of the slope along input n.

    >>> rule_of(lambda x, y: x * x * y, 2).backward(2.0, 3.0, 10.0)
    (120.0, 18.0)
    """
    raise NotImplementedError("rule_of")


def laid_over(x: Tensor, view: Layout, size: int) -> Tensor:
    """Return `size` zeros, with `x` added in through a view of its shape, and record that.

    This is what the gradient of a view does, and its own gradient is that view again. The trap is
    that `grad_out` may have any strides and any offset.

    >>> from module2_tensors.given.creation import tensor
    >>> laid_over(tensor([[1.0, 2.0], [4.0, 8.0]]), Layout((2, 2), (1, 1)), 4).tolist()
    [1.0, 6.0, 8.0, 0.0]
    """
    raise NotImplementedError("laid_over")
