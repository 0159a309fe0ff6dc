"""Modules that only hold others. Their items are attributes, named "0", "1"... or by their keys."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from module4_nn.given.module import Module, Parameter

__all__ = ["ModuleDict", "ModuleList", "ParameterList", "Sequential"]


class _Container(Module):
    holds: type = Module

    def _items(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if isinstance(part, self.holds)}

    def _put(self, name: str, item: Any) -> None:
        if not isinstance(item, self.holds):
            kinds = f"a {self.holds.__name__}, not a {type(item).__name__}"
            raise TypeError(f"{type(self).__name__}: each item must be {kinds}")
        if name not in self._items() and hasattr(self, name):
            raise KeyError(f"{type(self).__name__}: {name!r} is taken; choose another key")
        setattr(self, name, item)

    def __len__(self) -> int:
        return len(self._items())


class ModuleList(_Container):
    def __init__(self, modules: Iterable[Any] | None = None) -> None:
        super().__init__()
        self.extend(modules or ())

    def append(self, item: Any) -> Self:
        self._put(str(len(self)), item)
        return self

    def extend(self, items: Iterable[Any]) -> Self:
        for item in items:
            self.append(item)
        return self

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items().values())

    def __getitem__(self, index: int | slice) -> Any:
        chosen = list(self)[index]
        return type(self)().extend(chosen) if isinstance(index, slice) else chosen

    def __setitem__(self, index: int, item: Any) -> None:
        self._put(list(self._items())[index], item)


class Sequential(ModuleList):
    """Layers that are applied in turn. Give them one by one, or as a dictionary to name them."""

    def __init__(self, *layers: Any) -> None:
        named = layers[0] if len(layers) == 1 and isinstance(layers[0], Mapping) else None
        super().__init__(layers if named is None else ())
        for name, layer in (named or {}).items():
            self._put(name, layer)

    def forward(self, input: Any) -> Any:
        for layer in self:
            input = layer(input)
        return input


class ModuleDict(_Container):
    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        self.update(modules or {})

    def update(self, items: Any) -> None:
        for name, item in dict(items).items():
            self[name] = item

    def keys(self) -> Iterable[str]:
        return self._items().keys()

    def values(self) -> Iterable[Any]:
        return self._items().values()

    def items(self) -> Iterable[tuple[str, Any]]:
        return self._items().items()

    def __iter__(self) -> Iterator[str]:
        return iter(self._items())

    def __getitem__(self, name: str) -> Any:
        return self._items()[name]

    def __setitem__(self, name: str, item: Any) -> None:
        self._put(name, item)


class ParameterList(ModuleList):
    holds = Parameter
