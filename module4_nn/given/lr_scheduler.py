"""Learning rates that change as training goes on. Most follow a curve, a function of the epoch."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from module2_tensors.given import replay
from module4_nn.given import checks
from module4_nn.given.optim.optimizer import Optimizer

UNSAVED = "optimizer", "curve", "lr_lambdas"


class LRScheduler:
    """Subclasses give `get_lr`."""

    get_lr: Callable[..., list[float]]

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer, self.last_epoch = optimizer, last_epoch
        self.base_lrs: Any = [g.setdefault("initial_lr", g["lr"]) for g in optimizer.param_groups]
        self.step()

    def get_last_lr(self) -> list[float]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def step(self) -> None:
        replay.every_step(self._advance)

    def _advance(self) -> None:
        self.last_epoch += 1
        for group, lr in zip(self.optimizer.param_groups, self.get_lr()):
            group["lr"] = lr

    def state_dict(self) -> dict[str, Any]:
        """Return how far it has come. A curve is code, and is not saved."""
        return {k: v for k, v in vars(self).items() if k not in UNSAVED}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update({key: state_dict[key] for key in self.state_dict()})


class LambdaLR(LRScheduler):
    """Sets each rate to its first value times a curve."""

    def __init__(self, optimizer: Optimizer, lr_lambda: Any, last_epoch: int = -1) -> None:
        groups = len(optimizer.param_groups)
        self.lr_lambdas = [lr_lambda] * groups if callable(lr_lambda) else list(lr_lambda)
        checks.require(len(self.lr_lambdas) == groups, f"LambdaLR: give one function, or {groups}")
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [lr * curve(self.last_epoch) for lr, curve in zip(self.base_lrs, self.lr_lambdas)]


class _Following(LRScheduler):
    """Scales what each rate has above a floor, by as much as a curve changes from epoch to epoch.

    It starts from the present rate, not the first, so that several schedulers can be combined.
    """

    def __init__(self, optimizer: Optimizer, curve: Callable[..., float], floor: float = 0) -> None:
        self.curve, self.floor = curve, floor
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        now = self.curve(self.last_epoch)
        before = self.curve(self.last_epoch - 1) if self.last_epoch else 1.0
        rates, factor = (self.get_last_lr(), now / before) if before else (self.base_lrs, now)
        return [self.floor + (lr - self.floor) * factor for lr in rates]


class StepLR(_Following):
    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1) -> None:
        checks.within("StepLR: step_size", step_size, 1)
        super().__init__(optimizer, lambda epoch: gamma ** (epoch // step_size))


class MultiStepLR(_Following):
    def __init__(self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1) -> None:
        drops = list(milestones)
        super().__init__(optimizer, lambda epoch: gamma ** sum(drop <= epoch for drop in drops))


class ExponentialLR(_Following):
    def __init__(self, optimizer: Optimizer, gamma: float) -> None:
        super().__init__(optimizer, lambda epoch: gamma**epoch)


class CosineAnnealingLR(_Following):
    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0) -> None:
        checks.within("CosineAnnealingLR: T_max", T_max, 1)
        super().__init__(optimizer, lambda n: (1 + math.cos(math.pi * n / T_max)) / 2, eta_min)


class LinearLR(_Following):
    def __init__(
        self, optimizer: Optimizer, start_factor: float = 1 / 3, end_factor: float = 1.0,
        total_iters: int = 5,
    ) -> None:  # fmt: skip
        fits = 0 < start_factor <= 1 and 0 <= end_factor <= 1
        checks.require(fits, "LinearLR: the factors must be from 0 to 1, and the first above 0")
        slope = (end_factor - start_factor) / max(total_iters, 1)
        super().__init__(optimizer, lambda epoch: start_factor + slope * min(epoch, total_iters))


class ReduceLROnPlateau(LRScheduler):
    """Its `step` reads a measurement, so it belongs outside a jitted step."""

    def __init__(
        self, optimizer: Optimizer, mode: str = "min", factor: float = 0.1, patience: int = 10,
        threshold: float = 1e-4, *, cooldown: int = 0, min_lr: float = 0.0,
    ) -> None:  # fmt: skip
        checks.among("ReduceLROnPlateau: mode", mode, ["min", "max"])
        checks.require(factor < 1, f"ReduceLROnPlateau: factor must be below 1, not {factor}")
        self.optimizer, self.mode, self.factor, self.patience = optimizer, mode, factor, patience
        self.threshold, self.cooldown, self.min_lr = threshold, cooldown, min_lr
        self.best = math.inf if mode == "min" else -math.inf
        self.num_bad_epochs = self.cooldown_counter = 0

    def step(self, metrics: Any) -> None:  # type: ignore[override]
        value, sign = float(metrics), 1 if self.mode == "min" else -1
        improved = sign * value < sign * self.best * (1 - sign * self.threshold)
        self.best = value if improved else self.best
        self.num_bad_epochs = 0 if improved or self.cooldown_counter else self.num_bad_epochs + 1
        self.cooldown_counter = max(self.cooldown_counter - 1, 0)
        if self.num_bad_epochs > self.patience:
            self.num_bad_epochs, self.cooldown_counter = 0, self.cooldown
            for group in self.optimizer.param_groups:
                group["lr"] = min(group["lr"], max(group["lr"] * self.factor, self.min_lr))
