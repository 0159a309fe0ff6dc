"""`torch.amp`: products in half precision, and a loss that is scaled to suit them."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from module0_operators.given.dtypes import DType
from module2_tensors.given import compute, precision, replay
from module2_tensors.given.tensor import Tensor
from module4_nn import mixed_precision
from module4_nn.given.checks import among, require

__all__ = ["GradScaler", "autocast"]

# PyTorch's names for those of your `Scale`.
FIELDS = "scale", "_growth_tracker", "growth_interval", "growth_factor", "backoff_factor"


class autocast(replay.Declaring):
    """Make products in a half dtype, and losses in float32, inside a `with` block or a function.

    The dtype is bfloat16 on the CPU and float16 on a GPU, unless one is given. No cast is kept from
    one use to the next, whatever `cache_enabled` says: `jit` is what shares them.
    """

    def __init__(
        self, device_type: str, dtype: DType | None = None, enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:  # fmt: skip
        self.device = device_type.partition(":")[0]
        among("autocast: device_type", self.device, ["cpu", "cuda", "hip"])
        dtype = dtype or (DType.bfloat16 if self.device == "cpu" else DType.float16)
        require(dtype.arithmetic is DType.float32, f"autocast: {dtype!r} is not a half dtype")
        self._half = dtype if enabled and dtype.is_half else None

    def __enter__(self) -> "autocast":
        now = precision.autocasting
        now.begin(*((self._half, now.gpu) if self.device == "cpu" else (now.cpu, self._half)))
        return self

    def __exit__(self, *error: object) -> None:
        precision.autocasting.end()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def cast(*args: Any, **options: Any) -> Any:
            with self:
                return function(*args, **options)

        return cast


class GradScaler(replay.Declaring):
    """Scales a loss up, so that small gradients survive in float16, and skips steps that overflow.

    It serves whichever device the loss is on.
    """

    declared = ("scale",)

    def __init__(
        self, device: str = "cuda", init_scale: float = 2.0**16, growth_factor: float = 2.0,
        backoff_factor: float = 0.5, growth_interval: int = 2000, enabled: bool = True,
    ) -> None:  # fmt: skip
        require(growth_factor > 1, f"GradScaler: {growth_factor=} must be above 1")
        require(0 < backoff_factor < 1, f"GradScaler: {backoff_factor=} must be between 0 and 1")
        self._enabled = enabled
        self._state: dict[str, Any] = {
            "scale": float(init_scale), "growth_factor": growth_factor,
            "backoff_factor": backoff_factor, "growth_interval": growth_interval,
            "_growth_tracker": 0,
        }  # fmt: skip
        self._is_finite: dict[object, bool] = {}  # For each optimiser, since the last `update`.
        self._stepped: set[object] = set()

    def scale(self, outputs: Any) -> Any:
        """Return a loss, or each of several, times the scale."""
        replay.assume(self.is_enabled)
        if not self._enabled:
            return outputs
        if not isinstance(outputs, Tensor):
            return type(outputs)(map(self.scale, outputs))
        return outputs * compute.live(self.get_scale, DType.float32, outputs.storage.device)

    def unscale_(self, optimizer: Any) -> None:
        """Divide an optimiser's gradients by the scale, as for clipping. `step` does it if not."""
        if not self._enabled:
            return
        if optimizer in self._is_finite:
            raise RuntimeError("unscale_: these gradients are unscaled already; call update()")
        grads = [p.grad for g in optimizer.param_groups for p in g["params"] if p.grad is not None]
        advice = "keep the weights in float32, and let autocast make the halves"
        require(all(x.dtype is not DType.float16 for x in grads), f"unscale_: {advice}")
        self._is_finite[optimizer] = mixed_precision.unscale(grads, self.get_scale())

    def step(self, optimizer: Any) -> Any:
        """Take the optimiser's step, unless a gradient has overflowed."""
        if not self._enabled:
            return optimizer.step()
        if optimizer in self._stepped:
            raise RuntimeError("step: this optimiser has had its step already; call update()")
        if optimizer not in self._is_finite:
            self.unscale_(optimizer)
        self._stepped.add(optimizer)
        return optimizer.step() if self._is_finite[optimizer] else None

    def update(self, new_scale: float | None = None) -> None:
        """Shrink the scale after an overflow, and grow it after many steps with none."""
        if not self._enabled:
            return
        state = self._state
        if new_scale is not None:
            state["scale"] = float(new_scale)
        elif not self._is_finite:
            raise RuntimeError("update: no gradient has been examined; call step(optimizer) first")
        else:
            scale = mixed_precision.Scale(*(state[name] for name in FIELDS))
            state |= zip(FIELDS, mixed_precision.next_scale(scale, all(self._is_finite.values())))
        self._is_finite, self._stepped = {}, set()

    def get_scale(self) -> float:
        """Return the scale, which is 1 if this is not enabled."""
        return self._state["scale"] if self._enabled else 1.0

    def is_enabled(self) -> bool:
        """Return whether this does anything."""
        return self._enabled

    def state_dict(self) -> dict[str, Any]:
        """Return the scale and its settings, under PyTorch's names."""
        return dict(self._state) if self._enabled else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take up what `state_dict` gave."""
        if self._enabled:
            fault = "load_state_dict: this state is not that of an enabled GradScaler"
            require(self._state.keys() <= state_dict.keys(), fault)
            self._state = {name: state_dict[name] for name in self._state}
