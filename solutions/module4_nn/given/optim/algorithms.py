"""PyTorch's optimisers, as the updates of `optimisers.py` and `momentum.py`."""

from collections.abc import Iterable
from typing import Any

from module0_operators.given.primitives import divide, sqrt
from module2_tensors.given import compute
from module2_tensors.given.tensor import Tensor
from module4_nn.given.optim.optimizer import Group, Numbers, Optimizer
from module4_nn.momentum import momentum_direction
from module4_nn.optimisers import adam_descend, adam_update, blend, blend_square, sgd_update, warmth


class SGD(Optimizer):
    """Steps against the gradient, with momentum if it is asked for."""

    _memories = ("momentum_buffer",)

    def __init__(
        self, params: Iterable[Any], lr: float = 1e-3, momentum: float = 0, dampening: float = 0,
        weight_decay: float = 0, nesterov: bool = False, *, foreach: bool | None = None,
        fused: bool | None = None,
    ) -> None:  # fmt: skip
        if nesterov and (not momentum or dampening):
            raise ValueError("SGD: nesterov needs some momentum, and no dampening")
        motion = {"momentum": momentum, "dampening": dampening, "nesterov": nesterov}
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay, **motion})

    def _numbers(self, group: Group, step: int) -> dict[str, float]:
        return {"momentum": group["momentum"], "kept": 1 - group["dampening"] if step > 1 else 1}

    def _update(self, p: Tensor, grad: Tensor, group: Group, numbers: Numbers) -> None:
        if group["momentum"]:
            grad = grad * numbers["kept"] if group["dampening"] else grad
            velocity = self.state[p]["momentum_buffer"]
            grad = momentum_direction(velocity, grad, numbers["momentum"], group["nesterov"])
        sgd_update(p, grad, numbers["lr"])


class Adam(Optimizer):
    """`foreach` and `fused` change nothing, as `jit` is what fuses an update."""

    _memories = "exp_avg", "exp_avg_sq"

    def __init__(
        self, params: Iterable[Any], lr: float = 1e-3, betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8, weight_decay: float = 0, amsgrad: bool = False, *,
        foreach: bool | None = None, fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:  # fmt: skip
        decay = {"weight_decay": weight_decay, "decoupled_weight_decay": decoupled_weight_decay}
        super().__init__(
            params, {"lr": lr, "betas": betas, "eps": eps, "amsgrad": amsgrad, **decay}
        )

    def _kept(self, group: Group) -> list[str]:
        return [*self._memories, *["max_exp_avg_sq"] * bool(group.get("amsgrad"))]

    def _numbers(self, group: Group, step: int) -> dict[str, float]:
        rate1, rate2 = 1 - group["betas"][0], 1 - group["betas"][1]
        warmths = {"warmth1": warmth(rate1, step), "warmth2": warmth(rate2, step)}
        return {"eps": group["eps"], "rate1": rate1, "rate2": rate2, **warmths}

    def _update(self, p: Tensor, grad: Tensor, group: Group, numbers: Numbers) -> None:
        mean, square = self.state[p]["exp_avg"], self.state[p]["exp_avg_sq"]
        if not group.get("amsgrad"):
            adam_update(p, grad, mean, square, **numbers)
            return
        largest = self.state[p]["max_exp_avg_sq"]
        compute.map(blend, mean, grad, numbers["rate1"], out=mean)
        compute.map(blend_square, square, grad, numbers["rate2"], out=square)
        largest.copy_(largest.maximum(square))
        settings = [numbers[name] for name in ("lr", "eps", "warmth1", "warmth2")]
        compute.map(adam_descend, p, mean, largest, *settings, out=p)


class AdamW(Adam):
    """Adam, with weight decay that shrinks the weights and leaves the gradient alone."""

    def __init__(
        self, params: Iterable[Any], lr: float = 1e-3, betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8, weight_decay: float = 1e-2, amsgrad: bool = False, *,
        foreach: bool | None = None, fused: bool | None = None,
    ) -> None:  # fmt: skip
        super().__init__(params, lr, betas, eps, weight_decay, amsgrad, decoupled_weight_decay=True)


def _over_root(grad: float, square: float, eps: float) -> float:
    return divide(grad, sqrt(square) + eps)


class RMSprop(Optimizer):
    """Divides each gradient by a running average of its size."""

    _memories = "square_avg", "momentum_buffer"

    def __init__(
        self, params: Iterable[Any], lr: float = 1e-2, alpha: float = 0.99, eps: float = 1e-8,
        weight_decay: float = 0, momentum: float = 0,
    ) -> None:  # fmt: skip
        settings = {"alpha": alpha, "eps": eps, "weight_decay": weight_decay, "momentum": momentum}
        super().__init__(params, {"lr": lr, **settings})

    def _numbers(self, group: Group, step: int) -> dict[str, float]:
        return {"rate": 1 - group["alpha"], "eps": group["eps"], "momentum": group["momentum"]}

    def _update(self, p: Tensor, grad: Tensor, group: Group, numbers: Numbers) -> None:
        state, square = self.state[p], self.state[p]["square_avg"]
        compute.map(blend_square, square, grad, numbers["rate"], out=square)
        step = compute.map(_over_root, grad, square, numbers["eps"])
        if group["momentum"]:
            step = momentum_direction(state["momentum_buffer"], step, numbers["momentum"], False)
        sgd_update(p, step, numbers["lr"])


def _in_units_of_steps(grad: float, square: float, step_square: float, eps: float) -> float:
    return divide(sqrt(step_square + eps), sqrt(square + eps)) * grad


class Adadelta(Optimizer):
    """Scales each gradient by the ratio of its recent steps to its recent sizes."""

    _memories = "square_avg", "acc_delta"

    def __init__(
        self, params: Iterable[Any], lr: float = 1.0, rho: float = 0.9, eps: float = 1e-6,
        weight_decay: float = 0,
    ) -> None:  # fmt: skip
        super().__init__(params, {"lr": lr, "rho": rho, "eps": eps, "weight_decay": weight_decay})

    def _numbers(self, group: Group, step: int) -> dict[str, float]:
        return {"rate": 1 - group["rho"], "eps": group["eps"]}

    def _update(self, p: Tensor, grad: Tensor, group: Group, numbers: Numbers) -> None:
        square, step_square = self.state[p]["square_avg"], self.state[p]["acc_delta"]
        compute.map(blend_square, square, grad, numbers["rate"], out=square)
        step = compute.map(_in_units_of_steps, grad, square, step_square, numbers["eps"])
        compute.map(blend_square, step_square, step, numbers["rate"], out=step_square)
        sgd_update(p, step, numbers["lr"])


class Adagrad(Optimizer):
    """Divides each gradient by the root of the sum of all its squares so far."""

    _memories = ("sum",)

    def __init__(
        self, params: Iterable[Any], lr: float = 1e-2, lr_decay: float = 0, weight_decay: float = 0,
        *, eps: float = 1e-10,
    ) -> None:  # fmt: skip
        settings = {"lr_decay": lr_decay, "eps": eps, "weight_decay": weight_decay}
        super().__init__(params, {"lr": lr, **settings})

    def _numbers(self, group: Group, step: int) -> dict[str, float]:
        return {"eps": group["eps"], "slowing": 1 + (step - 1) * group["lr_decay"]}

    def _update(self, p: Tensor, grad: Tensor, group: Group, numbers: Numbers) -> None:
        squares = self.state[p]["sum"].addcmul_(grad, grad)
        step = compute.map(_over_root, grad, squares, numbers["eps"])
        sgd_update(p, step, numbers["lr"] / numbers["slowing"])
