"""Learning rates that change as training goes on.

As in PyTorch, most work out the next rate from the present one, so that several can be combined.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from inspect import isfunction
from typing import Any

from module2_tensors.given import replay
from module4_nn.given.optim.optimizer import Optimizer


class LRScheduler(replay.Declaring):
    """Subclasses give `get_lr`, or `_factor` by which this step multiplies every rate."""

    declared: tuple[str, ...] = ("step",)

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer, self.last_epoch = optimizer, last_epoch
        groups = optimizer.param_groups
        self.base_lrs: list[Any] = [group.setdefault("initial_lr", group["lr"]) for group in groups]
        self.step()

    def _factor(self) -> float:
        return 1.0

    def get_lr(self) -> list[float]:
        return [lr * self._factor() for lr in self._present_rates()]

    def _present_rates(self) -> list[float]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def get_last_lr(self) -> list[float]:
        """Return the rates as this scheduler left them, whatever has changed them since."""
        return self._last_lr

    def step(self) -> None:
        """Move on by one step, and set the optimiser's rates."""
        replay.every_step(self._advance, vars(self), *self.optimizer.param_groups)

    def _advance(self) -> None:
        self.last_epoch += 1
        for group, lr in zip(self.optimizer.param_groups, self.get_lr()):
            group["lr"] = lr
        self._last_lr = self._present_rates()

    def state_dict(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("optimizer", "lr_lambdas")}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        state = {"_last_lr": self._present_rates()} | state_dict  # Format 1 does not hold them.
        vars(self).update({key: state[key] for key in LRScheduler.state_dict(self)})


class StepLR(LRScheduler):
    """Multiplies the rate by `gamma` once in every `step_size` steps."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1) -> None:
        if step_size < 1:
            raise ValueError(f"StepLR: step_size must be 1 or more, not {step_size}")
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer)

    def _factor(self) -> float:
        return self.gamma if self.last_epoch % self.step_size == 0 and self.last_epoch else 1.0


class ExponentialLR(StepLR):
    """Multiplies the rate by `gamma` at every step."""

    def __init__(self, optimizer: Optimizer, gamma: float) -> None:
        super().__init__(optimizer, 1, gamma)


class MultiStepLR(LRScheduler):
    """Multiplies the rate by `gamma` at each milestone."""

    def __init__(self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1) -> None:
        self.milestones, self.gamma = list(milestones), gamma
        super().__init__(optimizer)

    def _factor(self) -> float:
        return self.gamma ** self.milestones.count(self.last_epoch)


class LinearLR(LRScheduler):
    """Moves the rate in a straight line between two factors."""

    def __init__(
        self, optimizer: Optimizer, start_factor: float = 1 / 3, end_factor: float = 1.0,
        total_iters: int = 5,
    ) -> None:  # fmt: skip
        if not (0 < start_factor <= 1 and 0 <= end_factor <= 1):
            raise ValueError("LinearLR: the factors must be from 0 to 1, and the first above 0")
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer)

    def _factor(self) -> float:
        if not 0 < self.last_epoch <= self.total_iters:
            return 1.0 if self.last_epoch else self.start_factor
        slope = (self.end_factor - self.start_factor) / self.total_iters
        return 1 + slope / (self.start_factor + slope * (self.last_epoch - 1))


class CosineAnnealingLR(LRScheduler):
    """Lowers the rate along half a cosine, over `T_max` steps."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0) -> None:
        if T_max < 1:
            raise ValueError(f"CosineAnnealingLR: T_max must be 1 or more, not {T_max}")
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        epochs = max(self.last_epoch - 1, 0), self.last_epoch
        before, now = ((1 + math.cos(math.pi * epoch / self.T_max)) / 2 for epoch in epochs)
        rates, factor = (self._present_rates(), now / before) if before else (self.base_lrs, now)
        return [self.eta_min + (lr - self.eta_min) * factor for lr in rates]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Lowers the rate along half a cosine, and begins again, each time `T_mult` times as slowly."""

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0
    ) -> None:
        if min(T_0, T_mult) < 1:
            raise ValueError("CosineAnnealingWarmRestarts: T_0 and T_mult must be 1 or more")
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        super().__init__(optimizer)

    def get_lr(self) -> list[float]:
        gone, period = self.last_epoch % self.T_0 if self.T_mult == 1 else self.last_epoch, self.T_0
        while gone >= period:
            gone, period = gone - period, period * self.T_mult
        return [_along_a_cosine(lr, self.eta_min, gone / period) for lr in self.base_lrs]


def _along_a_cosine(start: float, end: float, share: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * share)) / 2


class OneCycleLR(LRScheduler):
    """Raises the rate to `max_lr` and lowers it again, while the momentum does the opposite."""

    def __init__(
        self, optimizer: Optimizer, max_lr: Any, total_steps: int | None = None,
        epochs: int | None = None, steps_per_epoch: int | None = None, pct_start: float = 0.3,
        anneal_strategy: str = "cos", cycle_momentum: bool = True, base_momentum: float = 0.85,
        max_momentum: float = 0.95, div_factor: float = 25.0, final_div_factor: float = 1e4,
    ) -> None:  # fmt: skip
        self.total_steps = total_steps or (epochs or 0) * (steps_per_epoch or 0)
        if self.total_steps < 1 or anneal_strategy not in ("cos", "linear"):
            raise ValueError(
                'OneCycleLR: give the number of steps, and anneal by "cos" or "linear"'
            )
        groups = optimizer.param_groups
        for group, top in zip(
            groups, max_lr if isinstance(max_lr, list) else [max_lr] * len(groups)
        ):
            group["initial_lr"] = top / div_factor
        self.turn, self.is_linear = pct_start * self.total_steps - 1, anneal_strategy == "linear"
        self.factors = 1.0, div_factor, 1 / final_div_factor
        self.momenta = (max_momentum, base_momentum, max_momentum) if cycle_momentum else ()
        super().__init__(optimizer)

    def _now(self, points: Sequence[float]) -> float:
        if self.last_epoch <= self.turn:
            (start, end), share = points[:2], self.last_epoch / (self.turn or 1)
        else:
            share = (self.last_epoch - self.turn) / (self.total_steps - 1 - self.turn)
            start, end = points[1:]
        return (
            start + (end - start) * share if self.is_linear else _along_a_cosine(start, end, share)
        )

    def get_lr(self) -> list[float]:
        if self.last_epoch > self.total_steps:
            raise ValueError(f"OneCycleLR: it was made for {self.total_steps} steps")
        for group in self.optimizer.param_groups if self.momenta else ():
            if "betas" in group:
                group["betas"] = self._now(self.momenta), group["betas"][1]
            else:
                group["momentum"] = self._now(self.momenta)
        return [lr * self._now(self.factors) for lr in self.base_lrs]


class LambdaLR(LRScheduler):
    """Sets the rate to the first one, times a function of the count of steps."""

    def __init__(
        self, optimizer: Optimizer, lr_lambda: Callable[[int], float] | Sequence[Any],
        last_epoch: int = -1,
    ) -> None:  # fmt: skip
        groups = len(optimizer.param_groups)
        self.lr_lambdas = [lr_lambda] * groups if callable(lr_lambda) else list(lr_lambda)
        if len(self.lr_lambdas) != groups:
            raise ValueError(f"LambdaLR: give one function, or one for each of {groups} groups")
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [lr * scale(self.last_epoch) for lr, scale in zip(self.base_lrs, self.lr_lambdas)]

    def state_dict(self) -> dict[str, Any]:
        """A callable object's attributes are saved too. A plain function has nothing to save."""
        attributes = [None if isfunction(f) else dict(vars(f)) for f in self.lr_lambdas]
        return super().state_dict() | {"lr_lambdas": attributes}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        for scale, attributes in zip(self.lr_lambdas, state_dict.get("lr_lambdas", ())):
            vars(scale).update(attributes or {})


class ReduceLROnPlateau(LRScheduler):
    """Its `step` reads a measurement, so a jitted step that calls it is not replayed."""

    declared = ()

    def __init__(
        self, optimizer: Optimizer, mode: str = "min", factor: float = 0.1, patience: int = 10,
        threshold: float = 1e-4, *, cooldown: int = 0, min_lr: float = 0.0,
    ) -> None:  # fmt: skip
        if mode not in ("min", "max") or factor >= 1:
            raise ValueError("ReduceLROnPlateau: mode must be 'min' or 'max', and factor below 1")
        self.optimizer, self.mode, self.factor, self.patience = optimizer, mode, factor, patience
        self.threshold, self.cooldown, self.min_lr = threshold, cooldown, min_lr
        self.best = math.inf if mode == "min" else -math.inf
        self.num_bad_epochs = self.cooldown_counter = 0
        self._last_lr = self._present_rates()

    def step(self, metrics: Any) -> None:  # type: ignore[override]
        value, sign = float(metrics), 1 if self.mode == "min" else -1
        improved = sign * value < sign * self.best * (1 - sign * self.threshold)
        self.best = value if improved else self.best
        self.num_bad_epochs = 0 if improved or self.cooldown_counter else self.num_bad_epochs + 1
        self.cooldown_counter = max(self.cooldown_counter - 1, 0)
        if self.num_bad_epochs > self.patience:
            self.num_bad_epochs, self.cooldown_counter = 0, self.cooldown
            for group in self.optimizer.param_groups:
                lower = max(group["lr"] * self.factor, self.min_lr)
                if group["lr"] - lower > 1e-8:  # As in PyTorch, a smaller step is not taken.
                    group["lr"] = lower
        self._last_lr = self._present_rates()
