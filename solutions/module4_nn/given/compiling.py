"""`torch.compile`, which is `jit`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from module3_fast.given.devices import has_compiler, jit
from module4_nn.given.module import Module


class OptimizedModule(Module):
    """A module whose calls are jitted. Its other attributes are the original's."""

    def __init__(self, module: Module) -> None:
        self._orig_mod, self._jitted = module, _jitted(module.__call__)
        self.training = module.training

    def forward(self, *args: Any, **keywords: Any) -> Any:
        return self._jitted(*args, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._orig_mod, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or name == "training":
            super().__setattr__(name, value)
        else:
            setattr(self._orig_mod, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must call its own copy of the module."""
        return type(self), (self._orig_mod,)


def _jitted(function: Callable[..., Any]) -> Callable[..., Any]:
    return jit(function) if has_compiler() else function


def compile(model: Any = None, *, disable: bool = False, **tuning: Any) -> Any:
    """Return a module or a function under `jit`, or as it is until the compiler track is written.

    PyTorch's other options choose among its own compilers, and change nothing here.
    """
    if unknown := tuning.keys() - {"backend", "dynamic", "fullgraph", "mode", "options"}:
        raise TypeError(f"compile: there is no option {min(unknown)}")
    if model is None:
        return partial(compile, disable=disable)
    if disable:
        return model
    return OptimizedModule(model) if isinstance(model, Module) else _jitted(model)
