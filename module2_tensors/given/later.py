"""Let `Tensor` name its methods before the files that define them, and import it, are loaded.

It also means that a half-written task breaks only the methods that use it.
"""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any

NUMPY_NAMES = {"axis": "dim", "keepdims": "keepdim"}

# Methods whose ideas belong to module 4, which this module may not import. The front fills it.
from_module4: dict[str, Callable[..., Any]] = {}


def with_numpy_names(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let a function take NumPy's `axis` and `keepdims` too, as PyTorch's do."""

    @wraps(function)
    def renaming(*args: Any, **options: Any) -> Any:
        return function(*args, **{NUMPY_NAMES.get(name, name): options[name] for name in options})

    return renaming


class Later:
    """A file of module 2, whose functions are each imported when first used as a method."""

    def __init__(self, file: str, numpy_names: bool = False) -> None:
        self._module, self._numpy_names = f"module2_tensors.{file}", numpy_names

    def __getattr__(self, name: str) -> "_Method":
        return _Method(self._module, name, self._numpy_names)


class _Method:
    def __init__(self, module: str, function: str, numpy_names: bool) -> None:
        self.module, self.function, self.numpy_names = module, function, numpy_names

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner, self.name = owner, name

    def __get__(self, instance: Any, owner: type) -> Any:
        function = getattr(import_module(self.module), self.function)
        function = with_numpy_names(function) if self.numpy_names else function
        setattr(self.owner, self.name, function)  # From now on it is an ordinary method.
        return function.__get__(instance, owner)
