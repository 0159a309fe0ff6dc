"""What layers are made from: module 0's tree of modules, with tensors for its leaves."""

import inspect
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import InitVar, dataclass
from functools import reduce
from textwrap import indent
from typing import TYPE_CHECKING, Any, Self

from module0_operators import module_tree
from module0_operators.given.dtypes import DType
from module2_tensors.given import compute, copying, shapes
from module2_tensors.given.hooks import Handle
from module2_tensors.given.tensor import Tensor, as_device
from module4_nn.given.module_hooks import Hooks, add_hook

__all__ = ["Module", "Parameter"]

Plain = bool | int | float | str | None
IncompatibleKeys = namedtuple("IncompatibleKeys", ["missing_keys", "unexpected_keys"])
# PyTorch calls these methods if a subclass has them. We would not, so such a class is refused.
UNCALLED = "_apply", "_load_from_state_dict", "_save_to_state_dict", "get_extra_state"


class Parameter(Tensor, module_tree.Parameter):
    """A tensor that a module learns. It shares the memory of the tensor that it is made from."""

    def __init__(self, data: Tensor, requires_grad: bool = True) -> None:
        if not isinstance(data, Tensor):
            raise TypeError(f"Parameter: expected a tensor, got {type(data).__name__}")
        super().__init__(data.storage, data.layout)
        self.requires_grad_(requires_grad)

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        """As in PyTorch, a parameter's copy has no gradient, and shares memory with nothing."""
        return copying.leaf(type(self), compute.copy(self), self.requires_grad)

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"


def clear_gradients(parameters: Iterable[Tensor], set_to_none: bool) -> None:
    for p in parameters:
        p.grad = None if set_to_none or p.grad is None else p.grad.copy_(0)


def _each_once(named: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, part in named:
        if id(part) not in seen:
            seen.add(id(part))
            yield name, part


def _convert_own_tensors(module: module_tree.Module, target: str) -> None:
    """A parameter stays the object that optimisers know. A buffer may be shared, so is replaced."""
    for name, x in list(vars(module).items()):
        is_own = isinstance(x, Parameter) or name in getattr(module, "_buffers", ())
        if not is_own or x is None or (isinstance(target, DType) and not x.is_floating_point()):
            continue
        if isinstance(x, Parameter):
            for part in [x] if x.grad is None else [x, x.grad]:
                part.data = part.data.to(target)
        else:
            setattr(module, name, x.to(target))


class Module(module_tree.Module):
    """The base of every layer. A buffer is a tensor that is saved and moved, but not learned."""

    _buffers: Mapping[str, bool] = {}  # Each buffer's name, and whether it is saved.
    _reserved: frozenset[str] = frozenset()  # Names that keep their places while they hold None.
    _hooks: Hooks | None = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if names := [name for name in UNCALLED if hasattr(cls, name)]:
            fault = f"PyTorch would call its {names[0]}, which is not supported; rename it"
            raise NotImplementedError(f"{cls.__name__}: {fault}")

    def __init__(self) -> None:
        self.training = True

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if self._hooks is None:
            return self.forward(*args, **keywords)
        return self._hooks.call(self, args, keywords)

    def _own_hooks(self) -> Hooks:
        self._hooks = self._hooks or Hooks()
        return self._hooks

    def register_forward_pre_hook(self, hook: Callable[..., Any]) -> Handle:
        """Call `hook(module, inputs)` before each call. It may return other inputs."""
        return add_hook(self._own_hooks().before, hook)

    def register_forward_hook(self, hook: Callable[..., Any]) -> Handle:
        """Call `hook(module, inputs, output)` after each call. It may return another output."""
        return add_hook(self._own_hooks().after, hook)

    def register_full_backward_hook(self, hook: Callable[..., Any]) -> Handle:
        """Call `hook(module, grad_inputs, grad_outputs)`. It may return other `grad_inputs`."""
        return add_hook(self._own_hooks().backward, hook)

    if TYPE_CHECKING:  # What a type checker has not seen assigned can only be a buffer.

        def __getattr__(self, name: str) -> Tensor: ...

    def __setattr__(self, name: str, value: Any) -> None:
        old = vars(self).get(name)
        if isinstance(old, Parameter) and not isinstance(value, Parameter | None):
            raise TypeError(f"{name} is a Parameter: assign another, or copy into its .data")
        is_new = not isinstance(old, Parameter | Module) and name not in self._reserved
        if isinstance(value, Parameter | Module) and is_new and name in vars(self):
            delattr(self, name)  # So that it comes last in the order, and is no longer a buffer.
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        if name in self._buffers:
            self._buffers = {key: saved for key, saved in self._buffers.items() if key != name}

    def _check_part(self, operation: str, name: str, part: Any, kind: type) -> None:
        if part is not None and not isinstance(part, kind):
            raise TypeError(f"{operation}: a {type(part).__name__} is not a {kind.__name__}")
        if not name or "." in name or callable(getattr(type(self), name, None)):
            raise KeyError(f"{operation}: {name!r} is empty, has a dot, or is taken by a method")

    def add_module(self, name: str, module: Any) -> None:
        """Make a module one of this one's children."""
        self._check_part("add_module", name, module, module_tree.Module)
        setattr(self, name, module)
        self._reserved |= {name}

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Make a parameter one of this module's own."""
        self._check_part("register_parameter", name, param, Parameter)
        setattr(self, name, param)
        self._reserved |= {name}

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Keep a tensor that moves with the module. If `persistent`, it is saved too."""
        self._check_part("register_buffer", name, tensor, Tensor)
        if isinstance(tensor, Parameter):  # This module must not count it among those it learns.
            tensor = shapes.view_of(tensor, tensor.layout)
        setattr(self, name, tensor)
        self._buffers = {**self._buffers, name: persistent}

    def _every_child(self) -> Iterator[tuple[str, Any]]:
        """Unlike `named_children`, yield a child under each of its names."""
        return super().named_children()

    def named_children(self) -> Iterator[tuple[str, Any]]:
        """Yield each module that this one holds directly, once, with its name."""
        return _each_once(self._every_child())

    def children(self) -> Iterator[Any]:
        """Yield each module that this one holds directly."""
        return (child for _, child in self.named_children())

    def modules(self) -> Iterator[Any]:
        """Yield this module, and every one below it."""
        return (module for _, module in self.named_modules())

    def named_parameters(self, prefix: str = "", recurse: bool = True) -> Iterator[tuple[str, Any]]:
        """Yield every parameter in the tree, or only this module's own, with its dotted path."""
        named = super().named_parameters()
        return ((module_tree.dotted(prefix, at), p) for at, p in named if recurse or "." not in at)

    def parameters(self, recurse: bool = True) -> Iterator[Any]:
        """Yield every parameter in the tree, or only this module's own."""
        return (p for path, p in self.named_parameters() if recurse or "." not in path)

    def get_submodule(self, target: str) -> Any:
        """Return the module at a dotted path."""
        return reduce(getattr, filter(None, target.split(".")), self)

    def named_buffers(self) -> Iterator[tuple[str, Tensor]]:
        """Yield every buffer in the tree, with its dotted path."""
        return _each_once(
            (module_tree.dotted(path, name), vars(module)[name])
            for path, module in self.named_modules()
            for name in getattr(module, "_buffers", ())
            if vars(module)[name] is not None
        )

    def buffers(self) -> Iterator[Tensor]:
        """Yield every buffer in the tree."""
        return (buffer for _, buffer in self.named_buffers())

    def _own_state(self, prefix: str) -> dict[str, Tensor]:
        parts = vars(self)
        names = [name for name, part in parts.items() if isinstance(part, Parameter)]
        names += [name for name, saved in self._buffers.items() if saved]
        return {prefix + name: parts[name] for name in names if parts[name] is not None}

    def state_dict(
        self, *, destination: Any = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Tensor]:
        """Return the parameters and saved buffers, not copied. A tied one has all of its names."""
        state = {} if destination is None else destination
        state |= {key: x if keep_vars else x.data for key, x in self._own_state(prefix).items()}
        for name, child in self._every_child():
            child.state_dict(destination=state, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        return state

    def _whole_state(self, prefix: str = "") -> dict[str, Tensor]:
        """Return the tensors to load into. A subclass's own `state_dict` may give others."""
        state = self._own_state(prefix)
        for name, child in self._every_child():
            state |= child._whole_state(f"{prefix}{name}.")
        return state

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True) -> Any:
        """Copy values into the module's own tensors. If anything does not fit, change nothing."""
        own = self._whole_state()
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
            own[key].data.copy_(value.data)
        return IncompatibleKeys(missing, unexpected)

    def apply(self, fn: Callable[[Any], object]) -> Self:
        """Call a function on every module in the tree, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def to(
        self, *targets: Any, device: Any = None, dtype: DType | None = None,
        non_blocking: bool = False, memory_format: Any = None,
    ) -> Self:  # fmt: skip
        """Move every tensor to a device, or convert the floating-point ones to a dtype.

        A `memory_format` changes nothing: `jit` chooses how images are stored.
        """
        for target in (*targets, device, dtype):
            if isinstance(target, Tensor):
                Module.to(self, target.dtype, target.device)
            elif isinstance(target, DType) and not target.is_floating_point:
                raise TypeError(f"Module.to: the dtype must be floating-point, not {target}")
            elif target is not None:
                for _, module in self.named_modules():
                    _convert_own_tensors(module, target)
        return self

    def cpu(self) -> Self:
        """Move every tensor to the CPU."""
        return self.to("cpu")

    def cuda(self, device: str | int | None = None) -> Self:
        """Move every tensor to the GPU."""
        return self.to(as_device("cuda" if device is None else device))

    def half(self) -> Self:
        """Convert the floating-point tensors to float16."""
        return self.to(DType.float16)

    def bfloat16(self) -> Self:
        """Convert the floating-point tensors to bfloat16."""
        return self.to(DType.bfloat16)

    def float(self) -> Self:
        """Convert the floating-point tensors to float32."""
        return self.to(DType.float32)

    def double(self) -> Self:
        """Convert the floating-point tensors to float64."""
        return self.to(DType.float64)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Let every parameter be trained, or freeze them all."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Clear every parameter's gradient."""
        clear_gradients(self.parameters(), set_to_none)

    def extra_repr(self) -> str:
        """Return the settings to show when this module is printed."""
        shown = [name for name, part in vars(self).items() if isinstance(part, Plain | tuple)]
        public = [name for name in shown if name != "training" and not name.startswith("_")]
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in public)

    def __repr__(self) -> str:
        children = [f"({name}): {child!r}" for name, child in self._every_child()]
        inside = "\n".join(filter(None, [self.extra_repr(), *children]))
        inside = f"\n{indent(inside, '  ')}\n" if children else inside
        return f"{type(self).__name__}({inside})"


class Fixed:
    """One of a PyTorch layer's settings, of which only the default is supported."""

    def __init__(self, default: Plain) -> None:
        self.default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, layer: object, owner: type) -> Plain:
        return self.default

    def __set__(self, layer: object, value: object) -> None:
        if value != self.default:
            fault = f"{self.name} can only be {self.default!r}, not {value!r}"
            raise NotImplementedError(f"{type(layer).__name__}: {fault}")


class Layer(Module):
    """Calls a function, whose arguments other than `input` and `target` are its attributes.

    So `class ReLU(Layer, function=relu)` is a whole layer. Each file in `layers/` holds both kinds:
    its public functions make up `nn.functional`, and its public classes `nn`.
    """

    _function: Callable[..., Tensor]
    _arguments: list[inspect.Parameter]

    def __init_subclass__(cls, function: Callable[..., Tensor] | None = None) -> None:
        super().__init_subclass__()
        if function is not None:
            arguments = inspect.signature(function).parameters.values()
            cls._function = function
            cls._arguments = [a for a in arguments if a.name not in ("input", "target")]

    def __init__(self, *args: Any, **keywords: Any) -> None:
        """Take those arguments, with the function's own defaults. Weights become buffers."""
        super().__init__()
        try:
            bound = inspect.Signature(self._arguments).bind(*args, **keywords)
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}: {error}") from None
        bound.apply_defaults()
        for name, value in bound.arguments.items():
            (self.register_buffer if name.endswith("weight") else self.__setattr__)(name, value)

    def forward(self, *inputs: Any, **named: Any) -> Any:
        attributes = {argument.name: getattr(self, argument.name) for argument in self._arguments}
        return type(self)._function(*inputs, **named, **attributes)


@dataclass(eq=False, repr=False, kw_only=True)
class Learner(Layer):
    """A layer that makes parameters of its own.

    A subclass is a dataclass, whose fields are the constructor's arguments. Its `_build` checks
    them and makes the parameters, and may replace a field by what it asks for: a `bias` of True
    becomes the bias itself. Their values come from `reset_parameters`, which users may override.
    """

    device: InitVar[Any] = None
    dtype: InitVar[Any] = None

    def __post_init__(self, device: Any, dtype: Any) -> None:
        self.training = True
        self._build()
        Module.to(self, device, dtype)
        self._initialise()

    def _build(self) -> None: ...

    def _initialise(self) -> None:
        self.reset_parameters()  # type: ignore[operator]


# These are only arguments: `layer.device` must be an error, and not None.
del Learner.device, Learner.dtype  # type: ignore[attr-defined]
