"""`nn.utils`: a weight that is worked out from others, before each call of its layer."""

from typing import Any

from module2_tensors.given.tensor import Tensor
from module4_nn.given.layers.distances import normalize
from module4_nn.given.module import Parameter

__all__ = ["spectral_norm", "weight_norm"]


class _Worked:
    """The hook that sets the weight."""

    def __init__(self, name: str, axis: int | None, rounds: int = 0, eps: float = 0) -> None:
        self.name, self.axis, self.rounds, self.eps = name, axis, rounds, eps

    def attach(self, module: Any, first: Tensor, **parameters: Tensor) -> Any:
        delattr(module, self.name)
        for ending, value in parameters.items():
            module.register_parameter(f"{self.name}_{ending}", Parameter(value))
        setattr(module, self.name, first)
        module.register_forward_pre_hook(self)
        return module


class _WeightNorm(_Worked):
    def lengths(self, weight: Tensor) -> Tensor:
        if self.axis is None:
            return weight.norm()
        others = [axis for axis in range(weight.ndim) if axis != self.axis % weight.ndim]
        return weight.norm(2, others, keepdim=True) if others else weight.abs()

    def __call__(self, module: Any, inputs: object) -> None:
        length, direction = (getattr(module, f"{self.name}_{ending}") for ending in "gv")
        setattr(module, self.name, direction * (length / self.lengths(direction)))


class _SpectralNorm(_Worked):
    def __call__(self, module: Any, inputs: object) -> None:
        weight, u, v = (getattr(module, f"{self.name}_{end}") for end in ("orig", "u", "v"))
        matrix = weight.movedim(self.axis, 0).reshape(len(u), -1)
        for _ in range(self.rounds if module.training else 0):
            v.copy_(normalize(u @ matrix.data, dim=0, eps=self.eps))
            u.copy_(normalize(matrix.data @ v, dim=0, eps=self.eps))
        setattr(module, self.name, weight / (u.clone() @ matrix @ v.clone()))


def weight_norm(module: Any, name: str = "weight", dim: int | None = 0) -> Any:
    """Have a layer learn its weight's lengths and its directions apart."""
    hook, weight = _WeightNorm(name, dim), getattr(module, name).data
    return hook.attach(module, weight.clone(), g=hook.lengths(weight), v=weight)


def spectral_norm(
    module: Any, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12,
    dim: int | None = None,
) -> Any:  # fmt: skip
    """Have a layer divide its weight by the most that it can stretch a vector."""
    axis = int("ConvTranspose" in type(module).__name__) if dim is None else dim
    weight = getattr(module, name).data
    for ending, size in ("u", weight.size(axis)), ("v", weight.numel() // weight.size(axis)):
        start = normalize(weight.new_empty(size).normal_(), dim=0, eps=eps)
        module.register_buffer(f"{name}_{ending}", start)
    return _SpectralNorm(name, axis, n_power_iterations, eps).attach(module, weight, orig=weight)
