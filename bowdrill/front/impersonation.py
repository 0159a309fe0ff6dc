"""Makes `import torch` and `import torchvision` give Bowdrill, even where PyTorch is installed."""

import importlib
import importlib.util
import sys
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import NoReturn

import bowdrill
from bowdrill.course import tree
from bowdrill.front import PARTS
from bowdrill.front.refusals import refusal

PACKAGES = {"torch": "bowdrill", "torchvision": "bowdrill.vision"}
# Programs often import these and never use them. So it is each name in them that is refused.
EMPTY = "torch.multiprocessing", "torch.onnx", "torch.sparse", "torchvision.models"


def _torch() -> ModuleType:
    """Return a module with PyTorch's names and no others: `bowdrill` itself also has the tools."""
    module = ModuleType("bowdrill")

    def look_up(name: str) -> object:
        tree.activate()
        value = vars(module)[name] = importlib.import_module("bowdrill.front.torch").look_up(name)
        return value

    vars(module).update(__getattr__=look_up, __path__=[], __version__=bowdrill.__version__)
    return module


def _our_name(name: str) -> str | None:
    """Return the module of ours that a name means, which may be one that holds it as its own."""
    package, *parts = name.split(".")
    found = PACKAGES[package]
    for part in parts:
        if found == "bowdrill" and part not in PARTS:  # The rest are the tools.
            return None
        parent = importlib.import_module(found)
        if vars(parent).get(part) is not parent:
            found = f"{found}.{part}"
            if not hasattr(parent, "__path__") or not importlib.util.find_spec(found):
                return None
    return found


class _Aliases(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in PACKAGES:
            return None
        if name not in EMPTY and not _our_name(name):
            raise ModuleNotFoundError(refusal(name), name=name)
        return ModuleSpec(name, self)

    def exec_module(self, module: ModuleType) -> None:
        """Put our own module in its place, so that each class exists once, under both names."""
        name = module.__name__
        if name in EMPTY:
            vars(module)["__getattr__"] = partial(_refuse, name)
        elif name == "torch":
            sys.modules[name] = _torch()
        else:
            sys.modules[name] = importlib.import_module(str(_our_name(name)))


def _refuse(module: str, name: str) -> NoReturn:
    raise AttributeError(refusal(f"{module}.{name}"))


def impersonate_pytorch() -> None:
    sys.meta_path.insert(0, _Aliases())
