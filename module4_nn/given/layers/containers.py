"""Modules that only hold others. Their items are attributes, named "0", "1"... or by their keys."""

from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import Any, Self

from module4_nn.given.module import Module, Parameter


class _Container(Module):
    _holds: type = Module

    def _items(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if isinstance(part, self._holds)}

    def __len__(self) -> int:
        return len(self._items())

    def __setitem__(self, key: int | str, item: Any) -> None:
        """Replace the item at a position, or set the one of a name."""
        kind, name = type(self).__name__, key if isinstance(key, str) else list(self._items())[key]
        if not isinstance(item, self._holds):
            raise TypeError(f"{kind}: a {type(item).__name__} is not a {self._holds.__name__}")
        if name not in self._items() and hasattr(self, name):
            raise KeyError(f"{kind}: {name!r} is taken; choose another key")
        setattr(self, name, item)


class ModuleDict(_Container, MutableMapping[str, Any]):
    """A dictionary of modules, whose parameters are found."""

    __eq__, __hash__ = object.__eq__, object.__hash__  # Like any module, it equals only itself.

    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        self.update(modules or {})

    def __iter__(self) -> Iterator[str]:
        return iter(self._items())

    def __getitem__(self, name: str) -> Any:
        return self._items()[name]

    def __delitem__(self, name: str) -> None:
        delattr(self, name)


class ParameterDict(ModuleDict):
    """A dictionary of parameters, which are found."""

    _holds = Parameter


class ModuleList(_Container):
    """A list of modules, whose parameters are found."""

    def __init__(self, modules: Iterable[Any] | None = None) -> None:
        super().__init__()
        self.extend(modules or ())

    def extend(self, items: Iterable[Any]) -> Self:
        for item in items:
            self[str(len(self))] = item
        return self

    def append(self, item: Any) -> Self:
        return self.extend([item])

    __iadd__ = extend

    def insert(self, index: int, item: Any) -> None:
        """Put an item before a position. All are then named by their numbers."""
        items = list(self)
        items.insert(index, item)
        for name in self._items():
            delattr(self, name)
        self.extend(items)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items().values())

    def __getitem__(self, index: int | slice) -> Any:
        chosen = list(self)[index]
        return type(self)().extend(chosen) if isinstance(index, slice) else chosen


class ParameterList(ModuleList):
    """A list of parameters, which are found."""

    _holds = Parameter


class Sequential(ModuleList):
    """Layers that are applied in turn. Give them one by one, or as a dictionary to name them."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        is_named = len(layers) == 1 and isinstance(layers[0], Mapping)
        for name, layer in layers[0].items() if is_named else enumerate(layers):
            self[str(name)] = layer

    def __getitem__(self, index: int | slice) -> Any:
        """In a slice, the layers keep their names."""
        if isinstance(index, slice):
            return type(self)(dict(list(self._items().items())[index]))
        return super().__getitem__(index)

    def forward(self, input: Any) -> Any:
        for layer in self:
            input = layer(input)
        return input


class DataParallel(Module):
    """A process has one device, so this only calls its module. See `DistributedDataParallel`."""

    def __init__(self, module: Module, device_ids: Any = None, output_device: Any = None) -> None:
        super().__init__()
        self.module = module

    def forward(self, *args: Any, **keywords: Any) -> Any:
        return self.module(*args, **keywords)
