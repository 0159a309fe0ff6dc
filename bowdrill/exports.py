"""Fills a module of the `import bowdrill as torch` front with names from the active tree."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any

from bowdrill.tree import activate


def export(namespace: dict[str, Any], source: str) -> Callable[[str], Any]:
    """Copy in the `__all__` of a module, or of every file in a package. Return a `__getattr__`."""
    activate()
    importlib.import_module("bowdrill.front")  # It chooses the back ends.
    modules = [importlib.import_module(source)]
    for file in pkgutil.iter_modules(getattr(modules[0], "__path__", [])):
        modules.append(importlib.import_module(f"{source}.{file.name}"))
    names = {name: getattr(m, name) for m in modules for name in getattr(m, "__all__", ())}
    namespace.update(names, __all__=sorted(names))

    def unsupported(name: str) -> Any:
        raise AttributeError(f"{namespace['__name__']}.{name} is not supported by Bowdrill")

    return unsupported
