"""Records a backward pass, for `create_graph`, with no help from its rules.

Rules are written on `compute`, which keeps no history. So while they run, each primitive comes here
and is done by its recorded twin. They see only bare tensors, and take views of those as they like:
the history is kept beside them, by storage.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from module0_operators import arithmetic
from module0_operators.given.dtypes import DType
from module0_operators.given.tracing import Operator
from module2_tensors import second_order
from module2_tensors.contraction_gradients import contract
from module2_tensors.given import compute, formulas, history, lookup
from module2_tensors.given.history import RuleOnShares, grad_mode
from module2_tensors.given.pointwise import pointwise
from module2_tensors.given.shapes import view_of
from module2_tensors.given.tensor import Storage, Tensor
from module2_tensors.layout import contiguous
from module2_tensors.reduction_gradients import gather_along, sum_over


class Tape:
    def __init__(self) -> None:
        self.made: dict[Storage, Tensor] = {}  # What each bare storage stands for, place by place.
        self.rule: Any = None  # The one that is running.

    @contextmanager
    def _recording(self) -> Iterator[None]:
        compute.taping.tape, grad_mode.enabled = None, True
        try:
            yield
        finally:
            compute.taping.tape, grad_mode.enabled = self, False

    def _find(self, x: Tensor) -> Tensor | None:
        """Return a tensor with its history, or None if that was cut in the forward pass."""
        if x.storage in self.made:
            return view_of(self.made[x.storage], x.layout)
        if x.requires_grad or not x.dtype.is_floating_point or x.layout is compute.POINT:
            return x
        inputs = zip(self.rule.edges, self.rule.routes) if self.rule else ()
        sharers = [(edge, route) for edge, route in inputs if route[3] == id(x.storage)]
        if not sharers or x.storage in history.withheld:
            return None
        if any(edge is None for edge, _ in sharers):
            return x
        edge, (_, base, _, _, trail) = sharers[0]
        owner = Tensor(x.storage, base)
        owner.edge, owner.trail = edge, trail
        return view_of(owner, x.layout)

    def _with_history(self, x: Tensor) -> Tensor:
        if (found := self._find(x)) is None:
            fault = f"the rule of {self.rule.name} reads a value whose history was cut"
            advice = "Use the function in nn.functional, or write it with plain operations"
            raise NotImplementedError(f"create_graph: {fault}. {advice}")
        return found

    def _bare(self, x: Tensor) -> Tensor:
        """Take over a new tensor, which fills its storage."""
        self.made[x.storage] = x
        return x.data

    def outside(self, function: Callable[..., Any], *grads: Tensor | None) -> list[Tensor | None]:
        """Call a function on tensors with their histories, which records as any code does."""
        with self._recording():
            found = function(*[x if x is None else self._with_history(x) for x in grads])
            return [x if x is None else self._bare(x.clone()) for x in found or ()]

    def run(self, rule: RuleOnShares, grads_out: list[Tensor | None]) -> list[Tensor | None]:
        self.rule, again, plain = rule, rule.again, rule.rule
        if again is not None:
            return self.outside(lambda *grads: again(rule, *grads), *grads_out)
        grads = plain(*grads_out) if plain else ()
        return [x if x is None or x.storage in self.made else compute.copy(x) for x in grads]

    def map(
        self, operator: Operator, operands: Sequence[compute.Operand], dtype: DType | None,
        out: Tensor | None, add: bool,
    ) -> Tensor:  # fmt: skip
        with self._recording():
            given = compute.as_tensors(operands if out is None else (*operands, out))
            given = given[: len(operands)]
            dtype = out.dtype if out is not None else dtype or compute.result_dtype(*given)
            inputs = [x if (found := self._find(x)) is None else found for x in given]
            if not dtype.is_floating_point:
                return compute.map(operator, *inputs, dtype=dtype, out=out, add=add)
            formula = formulas.formula_of(operator, len(given))
            for n, x in enumerate(given):  # A value that is only compared needs no history.
                if inputs[n] is x and second_order.slope(formula, n) is not formulas.ZERO:
                    self._with_history(x)
            value = pointwise(second_order.rule_of(operator, len(inputs)), *inputs).to(dtype)
            return self._bare(value) if out is None else self._write(out, value, add)

    def _write(self, out: Tensor, value: Tensor, add: bool) -> Tensor:
        """Leave the memory alone, and let its storage stand for a new value from now on."""
        size = out.storage.buffer.size
        new = second_order.laid_over(value.expand(out.shape), out.layout, size)
        if out.storage in self.made:
            old = view_of(self.made[out.storage], contiguous((size,)))
            if not add:
                is_written = second_order.laid_over(out.new_ones(out.shape), out.layout, size) > 0
                old = old.masked_fill(is_written, 0)
            new = new + old
        self.made[out.storage] = new
        return out

    def reduce(self, operator: Operator, start: float, x: Tensor, axes: Sequence[int]) -> Tensor:
        with self._recording():
            if not (x := self._with_history(x)).requires_grad:
                return self._bare(compute.reduce(operator, start, x, axes))
            if operator is not arithmetic.add:
                raise NotImplementedError(f"create_graph: {self.rule.name} folds by other than add")
            return self._bare(sum_over(x, tuple(axes)))

    def contract(self, left: Tensor, left_axes: str, right: Tensor, *other_axes: str) -> Tensor:
        with self._recording():
            left, right = self._with_history(left), self._with_history(right)
            return self._bare(contract(left, left_axes, right, *other_axes))

    def gather(self, source: Tensor, index: Tensor, axis: int) -> Tensor:
        with self._recording():
            return self._bare(gather_along(self._with_history(source), index, axis))

    def scatter_add(self, out: Tensor, source: Tensor, index: Tensor, axis: int) -> Tensor:
        with self._recording():
            if not out.dtype.is_floating_point:
                return compute.scatter_add(out, source, index, axis)
            values = self._with_history(source).expand(index.shape)
            added = lookup.spread(values, index, axis, out.shape[axis])
            return self._write(out, added.to(out.dtype), add=True)
