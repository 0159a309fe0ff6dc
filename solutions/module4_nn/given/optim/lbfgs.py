"""Newton's method, with the curvature guessed from the last few steps."""

from collections.abc import Callable, Iterable
from typing import Any

from module2_tensors.given.autograd import enable_grad
from module2_tensors.given.joining import cat
from module2_tensors.given.tensor import Tensor
from module4_nn.given.optim.optimizer import Optimizer


def _downhill(grad: Tensor, steps: list[Tensor], changes: list[Tensor]) -> Tensor:
    """Nocedal's two loops. Each of the `changes` is what one of the `steps` did to the gradient."""
    direction, shares = -grad, []
    for step, change in zip(steps[::-1], changes[::-1]):
        shares.append(step @ direction / (step @ change))
        direction = direction - shares[-1] * change
    if steps:
        direction = direction * (steps[-1] @ changes[-1] / (changes[-1] @ changes[-1]))
    for step, change, share in zip(steps, changes, shares[::-1]):
        direction = direction + (share - change @ direction / (step @ change)) * step
    return direction


class LBFGS(Optimizer):
    """Its `step` needs a closure for the loss and its gradients. It has no line search."""

    declared = ("zero_grad",)  # type: ignore[assignment]

    def __init__(
        self, params: Iterable[Any], lr: float = 1, max_iter: int = 20, max_eval: int | None = None,
        tolerance_grad: float = 1e-7, tolerance_change: float = 1e-9, history_size: int = 100,
        line_search_fn: None = None,
    ) -> None:  # fmt: skip
        if line_search_fn is not None:
            raise NotImplementedError(f"LBFGS: {line_search_fn=} is not supported")
        limits = {"max_iter": max_iter, "max_eval": max_eval or max_iter * 5 // 4}
        tolerances = {"tolerance_grad": tolerance_grad, "tolerance_change": tolerance_change}
        super().__init__(params, {"lr": lr, "history_size": history_size, **limits, **tolerances})
        if len(self.param_groups) != 1:
            raise ValueError("LBFGS: give one group of parameters")

    def _gradient(self) -> Tensor:
        grads = [p.new_zeros(p.shape) if p.grad is None else p.grad for p in self._parameters()]
        return cat([grad.data.flatten() for grad in grads])

    def _move(self, step: Tensor) -> None:
        parameters = self._parameters()
        for p, part in zip(parameters, step.split([p.numel() for p in parameters])):
            p.data.add_(part.view(p.shape))

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Take up to `max_iter` steps, and return the loss before the first."""
        if closure is None:
            raise TypeError("LBFGS.step needs a closure")
        group, state = self.param_groups[0], self.state[self._parameters()[0]]
        steps, changes = state.setdefault("steps", []), state.setdefault("changes", [])
        evaluate, small = enable_grad(closure), group["tolerance_change"]
        first = evaluate()
        loss, grad = float(first), self._gradient()
        for count in range(1, group["max_iter"] + 1):
            if grad.abs().max() <= group["tolerance_grad"]:
                break
            if "last" in state and (change := grad - state["grad"]) @ state["last"] > 1e-10:
                steps[:] = [*steps, state["last"]][-group["history_size"] :]
                changes[:] = [*changes, change][-group["history_size"] :]
            direction = _downhill(grad, steps, changes)
            rate = group["lr"] * (1 if "last" in state else min(1, 1 / float(grad.abs().sum())))
            state.update(last=direction * rate, grad=grad)
            if grad @ direction > -small:
                break
            self._move(state["last"])
            if count == group["max_iter"]:
                break
            before, loss, grad = loss, float(evaluate()), self._gradient()
            has_stalled = state["last"].abs().max() <= small or abs(loss - before) < small
            if has_stalled or count + 1 >= group["max_eval"]:
                break
        return first
