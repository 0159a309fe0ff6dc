"""What every optimiser shares: groups of parameters, their state, and saving it.

A step can be captured by `jit`. Its settings reach the kernels as live numbers, its count is kept
in Python, and its state is made before the first step and then changed in place.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from module2_tensors.given import compute, replay
from module2_tensors.given.geometry import dense_like
from module2_tensors.given.tensor import Tensor
from module4_nn.given.module import clear_gradient

__all__ = ["Optimizer"]

Group = dict[str, Any]
UNSUPPORTED = ("amsgrad", "centered", "differentiable", "maximize")


class Optimizer:
    """Subclasses give `_memories`, `_numbers` and `_update`, or else a `step` of their own."""

    def __init__(self, params: Iterable[Any], defaults: Group) -> None:
        self.defaults = defaults
        self.state: dict[Tensor, dict[str, Any]] = defaultdict(dict)
        self.param_groups: list[Group] = []
        items = [] if isinstance(params, Tensor) else list(params)
        if not items:
            raise ValueError(f"{type(self).__name__}: pass a list of parameters that is not empty")
        for group in items if isinstance(items[0], dict) else [{"params": items}]:
            self.add_param_group(group)

    def _memories(self, group: Group) -> list[str]:
        """Return the names of the tensors, zero at first, that are kept for each parameter."""
        return []

    def _numbers(self, group: Group, step: int) -> dict[str, float]:
        """Return the numbers that `_update` needs in this step. The first step is number 1."""
        raise TypeError(f"{type(self).__name__} needs a `step` method")

    def _update(self, p: Tensor, grad: Tensor, group: Group, numbers: dict[str, Tensor]) -> None:
        """Change one parameter and its state. Of `group`, rely only on which settings are zero."""

    def _check(self, group: Group) -> None:
        name = type(self).__name__
        for key, value in group.items():
            if key in UNSUPPORTED and value and key not in self.defaults:
                raise ValueError(f"{name}: {key} is not supported")
            if key in self.defaults and isinstance(value, int | float) and not value >= 0:
                raise ValueError(f"{name}: {key} must be 0 or more, not {value}")
        if not all(0 <= beta < 1 for beta in group.get("betas", ())):
            raise ValueError(f"{name}: betas must be at least 0 and below 1, not {group['betas']}")

    def add_param_group(self, param_group: Group) -> None:
        given = param_group["params"]
        parameters = [given] if isinstance(given, Tensor) else list(given)
        group = self.defaults | param_group | {"params": parameters}
        self._check(group)
        if not all(isinstance(p, Tensor) and p.is_leaf for p in parameters):
            raise ValueError(f"{type(self).__name__}: each parameter must be a leaf tensor")
        if not set(parameters).isdisjoint(self._parameters()):
            raise ValueError(f"{type(self).__name__}: a parameter is in two groups")
        self.param_groups.append(group)
        for p in parameters:
            if p.requires_grad and self._memories(group):
                self._prepare(p, group)

    def _parameters(self) -> list[Tensor]:
        return [p for group in self.param_groups for p in group["params"]]

    def _prepare(self, p: Tensor, group: Group) -> dict[str, Any]:
        """Return a parameter's state, complete, and following it to a new dtype or device."""
        state = self.state[p]
        state.setdefault("step", 0)
        for name in self._memories(group):
            if name not in state:
                state[name] = compute.full(dense_like(p.layout), 0, p.dtype, p.storage.device)
            elif (state[name].dtype, state[name].device) != (p.dtype, p.device):
                state[name] = state[name].to(p.dtype).to(p.device)
        return state

    def _structure(self) -> list[object]:
        """Return all that decides which kernels a step runs, and on what memory."""
        switches = [bool(g[key]) for g in self.param_groups for key in self.defaults if key != "lr"]
        states = [self.state[p] for p in self._parameters()]
        memory = [x.storage for state in states for x in state.values() if isinstance(x, Tensor)]
        return [switches, memory, list(map(id, states)), [p.storage for p in self._parameters()]]

    def zero_grad(self, set_to_none: bool = True) -> None:
        for p in self._parameters():
            clear_gradient(p, set_to_none)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient."""
        loss = closure() if closure else None
        replay.assume(self._structure)
        for group in self.param_groups:
            alike = defaultdict(list)
            for p in group["params"]:
                if p.grad is not None:
                    alike[self._prepare(p, group)["step"], p.dtype, p.storage.device].append(p)
            for parameters in alike.values():
                self._step_together(parameters, group)
        return loss

    def _step_together(self, parameters: list[Any], group: Group) -> None:
        """Update parameters that have taken equally many steps, and so can share their numbers."""
        states = [self.state[p] for p in parameters]
        numbers: dict[str, float] = {}

        def count() -> None:
            for state in states:
                state["step"] += 1
            numbers.update(self._numbers(group, states[0]["step"]))

        replay.assume(lambda: len({state["step"] for state in states}))
        replay.every_step(count)
        dtype, device = parameters[0].dtype, parameters[0].storage.device
        live = {n: compute.live(partial(numbers.__getitem__, n), dtype, device) for n in numbers}
        for p in parameters:
            self._update(p, p.grad, group, live)

    def state_dict(self) -> dict[str, Any]:
        """Return the state, not copied, and the settings. Parameters are named by their numbers."""
        index = {p: n for n, p in enumerate(self._parameters())}
        used = [p for p in index if self.state[p] and self.state[p].get("step", 1)]
        groups = [g | {"params": [index[p] for p in g["params"]]} for g in self.param_groups]
        return {"state": {index[p]: dict(self.state[p]) for p in used}, "param_groups": groups}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Copy in what `state_dict` gave, here or in PyTorch."""
        groups = state_dict["param_groups"]
        if [len(g["params"]) for g in groups] != [len(g["params"]) for g in self.param_groups]:
            raise ValueError("load_state_dict: this state is for other groups of parameters")
        saved = [state_dict["state"].get(n, {}) for group in groups for n in group["params"]]
        for p, state in zip(self._parameters(), saved):
            for name in {name for group in self.param_groups for name in self._memories(group)}:
                if state and (name not in state or state[name].shape != p.shape):
                    raise ValueError(f"load_state_dict: there is no {name} of shape {p.shape}")
        for group in groups:
            self._check(group)

        for own, group in zip(self.param_groups, groups):
            own |= group | {"params": own["params"]}
        for p, state in zip(self._parameters(), saved):
            self.state[p] = {
                name: compute.copy(x.data.to(p.device), p.dtype) if isinstance(x, Tensor) else x
                for name, x in state.items()
            }
            if state:
                self.state[p]["step"] = int(state.get("step", 1))
