"""What layers are made from: module 0's tree of modules, with tensors for its leaves."""

import inspect
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import InitVar, dataclass
from functools import partialmethod
from textwrap import indent
from typing import Any, Self

from module0_operators import module_tree
from module0_operators.given.dtypes import DType
from module2_tensors.given import compute, replay
from module2_tensors.given.tensor import Tensor

__all__ = ["Module", "Parameter"]

Plain = bool | int | float | str | None
IncompatibleKeys = namedtuple("IncompatibleKeys", ["missing_keys", "unexpected_keys"])


class Parameter(Tensor, module_tree.Parameter):
    """A tensor that a module learns. It shares the memory of the tensor that it is made from."""

    def __init__(self, data: Tensor, requires_grad: bool = True) -> None:
        if not isinstance(data, Tensor):
            raise TypeError(f"Parameter: expected a tensor, got {type(data).__name__}")
        super().__init__(data.storage, data.layout)
        self.requires_grad_(requires_grad)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Parameter":
        return Parameter(compute.copy(self), self.requires_grad)

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


def clear_gradients(parameters: Iterable[Tensor], set_to_none: bool) -> None:
    for p in parameters:
        p.grad = None if set_to_none or p.grad is None else p.grad.copy_(0)


def _identity(part: object) -> object:
    """Return something that stays equal until `part` is replaced, whatever a tensor holds."""
    if isinstance(part, Tensor):
        return part.storage, part.layout, part.requires_grad
    return part if isinstance(part, Plain | Module) else id(part)


class Module(module_tree.Module):
    """The base of every layer. A buffer is a tensor that is saved and moved, but not learned."""

    _buffers: Mapping[str, bool] = {}  # Each buffer's name, and whether it is saved.

    def __init__(self) -> None:
        self.training = True

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        for recording in replay.recordings:
            declared = [read for read, _ in recording.assumptions]
            for module in self.modules():
                if module._settings not in declared:
                    replay.assume(module._settings)
        return self.forward(*args, **keywords)

    def _settings(self) -> list[object]:
        """Return what `forward` may depend on, apart from the values inside tensors."""
        return [_identity(part) for part in vars(self).values()]

    def __setattr__(self, name: str, value: Any) -> None:
        was_learned = isinstance(vars(self).get(name), Parameter)
        if was_learned and not isinstance(value, Parameter | None):  # It would stop being trained.
            raise TypeError(f"{name} is a Parameter: assign another, or copy into its .data")
        if isinstance(value, Parameter) and not was_learned:  # A new one comes last in the order.
            vars(self).pop(name, None)
        super().__setattr__(name, value)

    def add_module(self, name: str, module: Any) -> None:
        setattr(self, name, module)

    register_parameter = add_module

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        self._buffers = {**self._buffers, name: persistent}
        setattr(self, name, tensor)

    def children(self) -> Iterator[Any]:
        return iter({child: None for _, child in self.named_children()})

    def modules(self) -> Iterator[Any]:
        return (module for _, module in self.named_modules())

    def named_buffers(self) -> Iterator[tuple[str, Tensor]]:
        for path, module in self.named_modules():
            for name in getattr(module, "_buffers", ()):
                if vars(module).get(name) is not None:
                    yield module_tree.dotted(path, name), vars(module)[name]

    def buffers(self) -> Iterator[Tensor]:
        return (buffer for _, buffer in self.named_buffers())

    def state_dict(self, *, prefix: str = "") -> dict[str, Tensor]:
        """Return the parameters and saved buffers, not copied. A tied one has all of its names."""
        parts = vars(self)
        names = [name for name, part in parts.items() if isinstance(part, Parameter)]
        names += [name for name, saved in self._buffers.items() if saved]
        state = {prefix + name: parts[name].data for name in names if parts.get(name) is not None}
        for name, child in self.named_children():
            state |= Module.state_dict(child, prefix=f"{prefix}{name}.")  # type: ignore[arg-type]
        return state

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True) -> Any:
        """Copy values into the module's own tensors. If anything does not fit, change nothing."""
        own = self.state_dict()
        missing = [key for key in own if key not in state_dict]
        unexpected = [key for key in state_dict if key not in own]
        found = {key: state_dict[key] for key in own if key in state_dict}
        faults = [f"missing key {key!r}" for key in missing if strict]
        faults += [f"unexpected key {key!r}" for key in unexpected if strict]
        for key, value in found.items():
            if not isinstance(value, Tensor):
                faults.append(f"{key!r} is a {type(value).__name__}, not a Bowdrill tensor")
            elif value.shape != own[key].shape:
                faults.append(f"{key!r} has shape {value.shape}, not {own[key].shape}")
        if faults:
            raise RuntimeError(f"load_state_dict for {type(self).__name__}: {'; '.join(faults)}")
        for key, value in found.items():
            own[key].copy_(value.data)
        return IncompatibleKeys(missing, unexpected)

    def apply(self, fn: Callable[[Any], object]) -> Self:
        """Call a function on every module in the tree, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def to(self, *targets: Any, device: Any = None, dtype: DType | None = None) -> Self:
        """Move every tensor to a device, or convert the floating-point ones to a dtype."""
        for target in filter(None, (*targets, device, dtype)):
            if isinstance(target, DType) and not target.is_floating_point:
                raise TypeError(f"Module.to: the dtype must be floating-point, not {target}")
            tensors = [*self.parameters(), *self.buffers()]
            for x in tensors + [x.grad for x in tensors if x.grad is not None]:
                if x.dtype.is_floating_point or not isinstance(target, DType):
                    x.data = x.data.to(target)
        return self

    cpu, cuda = partialmethod(to, "cpu"), partialmethod(to, "cuda")
    float, double = partialmethod(to, DType.float32), partialmethod(to, DType.float64)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        clear_gradients(self.parameters(), set_to_none)

    def extra_repr(self) -> str:
        shown = [name for name, part in vars(self).items() if isinstance(part, Plain | tuple)]
        public = [name for name in shown if name != "training" and not name.startswith("_")]
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in public)

    def __repr__(self) -> str:
        children = [f"({name}): {child!r}" for name, child in self.named_children()]
        inside = "\n".join(filter(None, [self.extra_repr(), *children]))
        inside = f"\n{indent(inside, '  ')}\n" if children else inside
        return f"{type(self).__name__}({inside})"


class Layer(Module):
    """Calls a function, whose arguments other than `input` and `target` are its attributes.

    So `class ReLU(Layer, function=relu)` is a whole layer. Each file in `layers/` holds both kinds:
    its public functions make up `nn.functional`, and its public classes `nn`.
    """

    _function: Callable[..., Tensor]
    _arguments: list[inspect.Parameter]

    def __init_subclass__(cls, function: Callable[..., Tensor] | None = None) -> None:
        if function is not None:
            arguments = inspect.signature(function).parameters.values()
            cls._function = function
            cls._arguments = [a for a in arguments if a.name not in ("input", "target")]

    def __init__(self, *args: Any, **keywords: Any) -> None:
        """Take those arguments, with the function's own defaults. A tensor becomes a buffer."""
        super().__init__()
        try:
            bound = inspect.Signature(self._arguments).bind(*args, **keywords)
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}: {error}") from None
        bound.apply_defaults()
        for name, value in bound.arguments.items():
            (self.register_buffer if isinstance(value, Tensor) else self.__setattr__)(name, value)

    def forward(self, *inputs: Any, **named: Any) -> Any:
        attributes = {argument.name: getattr(self, argument.name) for argument in self._arguments}
        return type(self)._function(*inputs, **named, **attributes)


@dataclass(eq=False, repr=False, kw_only=True)
class Learner(Layer):
    """A layer that makes parameters of its own.

    A subclass is a dataclass, whose fields are the constructor's arguments. Its `_build` checks
    them and makes the parameters, and may replace a field by what it asks for: a `bias` of True
    becomes the bias itself.
    """

    device: InitVar[Any] = None
    dtype: InitVar[Any] = None

    def __post_init__(self, device: Any, dtype: Any) -> None:
        self.training = True
        self._build()
        self.to(device, dtype)

    def _build(self) -> None: ...


# These are only arguments: `layer.device` must be an error, and not None.
del Learner.device, Learner.dtype  # type: ignore[attr-defined]
