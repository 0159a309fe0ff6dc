"""Module 0's tree of modules, with tensors for leaves and PyTorch's ways to save and move them."""

from collections.abc import Callable, Iterator, Mapping
from textwrap import indent
from typing import Any, NamedTuple, Self

from module0_operators import module_tree
from module0_operators.given.dtypes import DType
from module0_operators.module_tree import dotted
from module2_tensors.given import compute, replay
from module2_tensors.given.tensor import Tensor

PLAIN = (bool, int, float, str, type(None))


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


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


class Module(module_tree.Module):
    """The base of every layer. A buffer is a tensor that is saved and moved, but not learned."""

    _buffers: Mapping[str, bool] = {}  # Each buffer's name, and whether it is saved.

    def __init__(self) -> None:
        self.training = True

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if replay.recordings:
            declared = [read for read, _ in replay.recordings[-1].assumptions]
            for module in self.modules():
                if module._settings not in declared:
                    replay.assume(module._settings)
        return self.forward(*args, **keywords)

    def __setattr__(self, name: str, value: Any) -> None:
        is_learned = isinstance(vars(self).get(name), Parameter)
        if is_learned and not isinstance(value, Parameter | None):  # It would stop being trained.
            raise TypeError(f"{name} is a Parameter: assign another, or copy into its .data")
        super().__setattr__(name, value)

    def _settings(self) -> list[object]:
        """Return what `forward` may depend on, apart from the values inside tensors."""
        return [
            (part.storage, part.layout, part.requires_grad) if isinstance(part, Tensor)
            else part if isinstance(part, _COMPARABLE) else id(part)
            for part in vars(self).values()
        ]  # fmt: skip

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        self._buffers = {**self._buffers, name: persistent}
        setattr(self, name, tensor)

    def add_module(self, name: str, module: Any) -> None:
        setattr(self, name, module)

    register_parameter = add_module

    def children(self) -> Iterator[Any]:
        return iter({child: None for _, child in self.named_children()})

    def modules(self) -> Iterator[Any]:
        return (module for _, module in self.named_modules())

    def named_buffers(self) -> Iterator[tuple[str, Tensor]]:
        for path, module in self.named_modules():
            for name in getattr(module, "_buffers", ()):
                if vars(module).get(name) is not None:
                    yield dotted(path, name), vars(module)[name]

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

    def load_state_dict(
        self, state_dict: Mapping[str, Tensor], strict: bool = True
    ) -> IncompatibleKeys:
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
            tensors = [*self.parameters(), *self.buffers()]
            for x in tensors + [x.grad for x in tensors if x.grad is not None]:
                if not isinstance(target, DType):
                    x.data = x.data.to(target)
                elif not target.is_floating_point:
                    raise TypeError(f"Module.to: the dtype must be floating-point, not {target}")
                elif x.dtype.is_floating_point:
                    x.data = x.data.to(target)
        return self

    def cpu(self) -> Self:
        return self.to("cpu")

    def cuda(self) -> Self:
        return self.to("cuda")

    def double(self) -> Self:
        return self.to(DType.float64)

    def float(self) -> Self:
        return self.to(DType.float32)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        for parameter in self.parameters():
            clear_gradient(parameter, set_to_none)

    def extra_repr(self) -> str:
        shown = {name: part for name, part in vars(self).items() if name != "training"}
        return ", ".join(
            f"{name}={part!r}"
            for name, part in shown.items()
            if isinstance(part, (*PLAIN, tuple)) and not name.startswith("_")
        )

    def __repr__(self) -> str:
        children = [f"({name}): {child!r}" for name, child in self.named_children()]
        inside = "\n".join(filter(None, [self.extra_repr(), *children]))
        return type(self).__name__ + (
            f"(\n{indent(inside, '  ')}\n)" if children else f"({inside})"
        )


_COMPARABLE = (*PLAIN, Module)


def clear_gradient(parameter: Tensor, set_to_none: bool) -> None:
    if set_to_none:
        parameter.grad = None
    elif parameter.grad is not None:
        parameter.grad.copy_(0)
