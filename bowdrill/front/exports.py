"""Fills a module of the `import bowdrill as torch` front with names from the active tree."""

import pkgutil
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

from bowdrill.front.modules import activate


def public(source: str) -> dict[str, Any]:
    """Return a file's `__all__`, or else what it defines itself with no leading underscore.

    For a package, return that of each of its files.
    """
    module = import_module(source)
    if hasattr(module, "__all__"):
        return {name: getattr(module, name) for name in module.__all__}
    found = {}
    for name, value in vars(module).items():
        maker = getattr(value, "func", value)  # A `partial` belongs where its function does.
        if not name.startswith("_") and getattr(maker, "__module__", None) == source:
            found[name] = value
    for file in pkgutil.iter_modules(getattr(module, "__path__", [])):
        found |= public(f"{source}.{file.name}")
    return found


def export(
    namespace: dict[str, Any], source: str, wanted: Callable[[Any], bool] = callable,
    inner: str = "",
) -> Callable[[str], Any]:  # fmt: skip
    """Add the `public` names of a file or package that are `wanted`. Return a `__getattr__`.

    `inner` names the files of PyTorch's own package that programs import from. Each is this module.
    """
    if inner:
        namespace.update(dict.fromkeys(inner.split(), sys.modules[namespace["__name__"]]))
        namespace.setdefault("__path__", [])
    activate()
    import_module("bowdrill.front.torch")  # It chooses the back ends.
    names = {name: value for name, value in public(source).items() if wanted(value)}
    namespace.update(names, __all__=sorted([*names, *namespace.get("__all__", ())]))

    def unsupported(name: str) -> Any:
        raise AttributeError(f"{namespace['__name__']}.{name} is not supported by Bowdrill")

    return unsupported
