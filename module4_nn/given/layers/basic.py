"""Linear, dropout and reshaping layers."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

from module0_operators.given.dtypes import DType
from module2_tensors.given.tensor import Tensor
from module4_nn import linear
from module4_nn.given.functional.basic import check_probability, dropout, dropout2d
from module4_nn.given.module import Module, Parameter

__all__ = ["Dropout", "Dropout2d", "Flatten", "Identity", "Linear", "Module", "Parameter"]


class FunctionLayer(Module):
    """A function as a layer. Its arguments after the first `inputs` are given to the constructor.

    They become attributes, and any tensor among them a buffer.
    """

    function: ClassVar[Callable[..., Tensor]]
    inputs = 1

    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__()
        settings = list(inspect.signature(type(self).function).parameters.values())[self.inputs :]
        try:
            bound = inspect.Signature(settings).bind(*args, **keywords)
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}: {error}") from None
        bound.apply_defaults()
        self._names = tuple(bound.arguments)
        for name, value in bound.arguments.items():
            (self.register_buffer if isinstance(value, Tensor) else self.__setattr__)(name, value)

    def forward(self, *inputs: Tensor, **named: Tensor) -> Tensor:
        return type(self).function(*inputs, **named, **{n: vars(self)[n] for n in self._names})


class Linear(linear.Linear):
    def __init__(
        self, in_features: int, out_features: int, bias: bool = True,
        device: Any = None, dtype: DType | None = None,
    ) -> None:  # fmt: skip
        if min(in_features, out_features) < 0:
            raise ValueError(f"Linear: cannot map {in_features} features to {out_features}")
        super().__init__(in_features, out_features, bias)
        self.to(device, dtype)

    def reset_parameters(self) -> None:
        fresh = linear.Linear(self.in_features, self.out_features, self.bias is not None)
        self.load_state_dict(fresh.state_dict())


class Dropout(Module):
    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        self.p, self.inplace = check_probability(p), inplace

    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training, self.inplace)


class Dropout2d(Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return dropout2d(input, self.p, self.training, self.inplace)


class Flatten(Module):
    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: Tensor) -> Tensor:
        return input.flatten(self.start_dim, self.end_dim)


class Identity(Module):
    """Stands in for any layer, so it accepts any layer's arguments."""

    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input
