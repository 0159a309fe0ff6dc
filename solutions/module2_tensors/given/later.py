"""Let `Tensor` name its methods before the files that define them, and import it, are loaded.

It also means that a half-written task breaks only the methods that use it.
"""

from importlib import import_module
from typing import Any


class Later:
    """A file of module 2, whose functions are each imported when first used as a method."""

    def __init__(self, file: str) -> None:
        self._module = f"module2_tensors.{file}"

    def __getattr__(self, name: str) -> "_Method":
        return _Method(self._module, name)


class _Method:
    def __init__(self, module: str, function: str) -> None:
        self.module, self.function = module, function

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner, self.name = owner, name

    def __get__(self, instance: Any, owner: type) -> Any:
        function = getattr(import_module(self.module), self.function)
        setattr(self.owner, self.name, function)  # From now on it is an ordinary method.
        return function.__get__(instance, owner)
