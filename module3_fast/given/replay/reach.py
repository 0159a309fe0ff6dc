"""Find all the Python state that a watched step could have reached, or say why that cannot be done.

Begin from the step, its arguments and the globals that it named. Go into each container, and along
each attribute that it named. What cannot be read in full, such as an iterator, and what is not
known to be pure, such as `time.time`, is `Unsafe`.
"""

import builtins
from collections import OrderedDict, defaultdict, deque
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property, partial, partialmethod
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    GenericAlias,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
    UnionType,
    WrapperDescriptorType,
)
from typing import Any

import numpy as np

from module2_tensors.given.history import has_live_history
from module2_tensors.given.opaque import Opaque
from module2_tensors.given.replay import Declaring, Recording
from module2_tensors.given.tensor import Storage, Tensor
from module3_fast.given.replay import trust
from module3_fast.given.replay.assumptions import (
    MISSING,
    Item,
    Items,
    Origin,
    Snapshot,
    is_plain,
    is_same,
)
from module3_fast.given.replay.observer import Observer, Place, Unsafe

MOST_ITEMS = 20_000  # Checking more than this at each call would cost what a replay saves.
MOST_BYTES = 1 << 18  # Of a NumPy array.

TENSOR_FIELDS = "storage", "layout", "edge", "base", "trail"
# Things that hold nothing that can change.
INERT = (
    *(np.ufunc, UnionType, GenericAlias, MemberDescriptorType, GetSetDescriptorType),
    *(Storage, Opaque),
    *(
        type(NotImplemented),
        type(vars(Place)["line"]),
    ),  # The last is a named tuple's field.
)
# Things that only hold others, and under which names.
WRAPPERS: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    MethodWrapperType: ("__self__",),
    MethodDescriptorType: ("__objclass__",),
    WrapperDescriptorType: ("__objclass__",),
    partial: ("func", "args", "keywords"),
    partialmethod: ("func", "args", "keywords"),
    property: ("fget", "fset", "fdel"),
    cached_property: ("func",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    slice: ("start", "stop", "step"),
}
# The classes written in C whose state can all be read.
READABLE = {object, int, float, str, tuple, dict, OrderedDict, defaultdict, SimpleNamespace}
COLLECTIONS = {list, set, frozenset, deque}


def _in_cell(cell: CellType, _name: object, default: object) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # The variable has not been assigned.
        return default


def _in_slot(instance: object, slot: MemberDescriptorType, default: object) -> object:
    try:
        return slot.__get__(instance)
    except AttributeError:
        return default


def _array_state(array: np.ndarray, *_: object) -> object:
    return array.dtype, array.shape, array.strides, array.tobytes()


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _nested(code: CodeType) -> Iterable[CodeType]:
    return (constant for constant in code.co_consts if isinstance(constant, CodeType))


class Reach:
    """`snapshot` covers the state, `objects` has by id all that was met, and `arrays` NumPy's."""

    def __init__(self, observer: Observer, recording: Recording, roots: Iterable[object]) -> None:
        self.observer, self.ledgers, self.names = observer, recording.ledgers, observer.names()
        roots, was_reflective = list(roots), self.names.is_reflective
        self._explore(roots)
        if self.names.is_reflective and not was_reflective:  # What was passed over now counts.
            self._explore(roots)
        self._check_that_all_code_was_reached()
        self.snapshot = Snapshot(self.items, self.collections)

    def _explore(self, roots: list[object]) -> None:
        self.items: list[Item] = []
        self.collections: list[Items] = []
        self.objects: dict[int, object] = {}
        self.arrays: list[np.ndarray] = []
        self.unexplored = deque((root, Origin("an argument", None)) for root in roots)
        self.size = 0
        for (_, name), (scope, place) in self.names.globals.items():
            origin = Origin(f"`{name}`", place)
            if self._item(dict.get, scope, name, origin) is MISSING:
                self._item(dict.get, vars(builtins), name, origin)
        while self.unexplored:
            value, origin = self.unexplored.popleft()
            if not is_plain(value) and value is not MISSING and id(value) not in self.objects:
                self.objects[id(value)] = value
                self._enter(value, origin)

    def _check_that_all_code_was_reached(self) -> None:
        """Code that ran, and was neither reached nor made by the step, has variables unknown."""
        ran = self.observer.watched
        known = {id(one.__code__) for one in self.objects.values() if type(one) is FunctionType}
        known.update(id(inner) for code in ran.values() for inner in _nested(code))
        for code in ran.values():
            if id(code) not in known:
                place = Place(code.co_filename, code.co_firstlineno)
                raise Unsafe(f"runs `{code.co_qualname}` without naming it", place)

    def _watch(self, get: Any, holder: object, key: object, origin: Origin) -> object:
        self.items.append(Item(get, holder, key, origin))
        return get(holder, key, MISSING)

    def _item(self, get: Any, holder: object, key: object, origin: Origin) -> object:
        """Watch one variable or attribute, and go on into what it holds."""
        value = self._watch(get, holder, key, origin)
        self.unexplored.append((value, origin))
        return value

    def _items(self, collection: Collection[object], origin: Origin) -> None:
        self.size += len(collection)
        if self.size > MOST_ITEMS:
            raise Unsafe(f"uses {origin.name}, which is too large to check each time", origin.place)
        self.collections.append(Items(collection, origin))
        self.unexplored.extend((value, origin) for value in list(collection))

    def _by_name(self, name: str, origin: Origin) -> Origin:
        """Return the origin of an attribute of something. It may be one that no line names."""
        return Origin(f"`{name}`", self.names.attributes.get(name, origin.place))

    def _named(self, attributes: Mapping[str, object]) -> list[str]:
        return [name for name in list(attributes) if name in self.names.attributes]

    def _enter(self, value: Any, origin: Origin) -> None:
        if isinstance(value, INERT):
            return
        if type(value) in WRAPPERS:
            self.unexplored.extend((getattr(value, name), origin) for name in WRAPPERS[type(value)])
        elif type(value) in COLLECTIONS:
            self._items(value, origin)
        elif type(value) is np.ndarray:
            self._enter_array(value, origin)
        elif isinstance(value, FunctionType):
            self._enter_function(value, origin)
        elif isinstance(value, BuiltinFunctionType | type(np.sum)):
            self._enter_compiled_function(value, origin)
        elif isinstance(value, ModuleType):
            self._enter_module(value, origin)
        elif isinstance(value, type):
            self._enter_class(value, origin)
        elif isinstance(value, Tensor):
            self._enter_tensor(value, origin)
        else:
            self._enter_instance(value, origin)

    def _require_pure(self, thing: Any, module: str | None, origin: Origin) -> None:
        if not trust.is_pure(thing, module):
            name = f"{module}.{thing.__name__}".removeprefix("builtins.").lstrip("_")
            raise Unsafe(f"uses `{name}`, which may not do the same again", origin.place)
        self.names.is_reflective |= thing.__name__ in trust.REFLECTIVE

    def _enter_array(self, array: np.ndarray, origin: Origin) -> None:
        if array.nbytes > MOST_BYTES or array.dtype.hasobject:
            raise Unsafe(f"uses {origin.name}, which is too large to check each time", origin.place)
        self.arrays.append(array)
        self._watch(_array_state, array, None, origin)

    def _enter_compiled_function(self, function: Any, origin: Origin) -> None:
        owner = getattr(function, "__self__", None)
        if owner is None or isinstance(owner, ModuleType):
            self._require_pure(function, function.__module__, origin)
        else:
            self.unexplored.append((owner, origin))

    def _enter_function(self, function: FunctionType, origin: Origin) -> None:
        module = function.__globals__.get("__name__")
        if trust.is_library(module):
            self._require_pure(function, module, origin)
        if not trust.is_watched(module):  # It may be a decorator's, round one of the user's.
            self.unexplored.append((getattr(function, "__wrapped__", None), origin))
            return
        self._attributes(vars(function), origin, is_whole=False)
        if id(function.__code__) not in self.observer.watched:
            return
        self._watch(getattr, function, "__code__", origin)
        self._item(getattr, function, "__defaults__", origin)
        self._item(getattr, function, "__kwdefaults__", origin)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            if name in self.names.variables:
                self._item(_in_cell, cell, name, Origin(f"`{name}`", self.names.variables[name]))

    def _enter_module(self, module: ModuleType, origin: Origin) -> None:
        name, attributes = module.__name__, vars(module)
        if trust.is_watched(name):
            self._attributes(attributes, origin, is_whole=False)
            return
        if self.names.is_reflective and trust.is_library(name) and name != "math":
            raise Unsafe(f"could look up anything in `{name}`, by `getattr` or such", origin.place)
        for key in self._named(attributes):
            self._item(dict.get, attributes, key, self._by_name(key, origin))

    def _enter_class(self, cls: type, origin: Origin) -> None:
        if trust.is_library(cls.__module__):
            self._require_pure(cls, cls.__module__, origin)
            return
        if not trust.is_written_in_python(cls) or "__getattribute__" in vars(cls):
            raise Unsafe(f"uses a `{cls.__name__}`, whose state cannot be read", origin.place)
        self.unexplored.extend((other, origin) for other in (*cls.__bases__, type(cls)))
        attributes = vars(cls)
        if trust.is_framework(cls.__module__):  # Only a method that the user put there matters.
            for name in {"forward": None} | dict.fromkeys(self._named(attributes)):
                method = self._watch(MappingProxyType.get, attributes, name, origin)
                self.unexplored.extend([(method, origin)] if type(method) is FunctionType else [])
            return
        self.collections += Items(attributes.keys(), origin), Items(attributes.values(), origin)
        for name, value in list(attributes.items()):
            # Python and the framework call methods that no line names, such as `forward`.
            is_method = (callable(value) or hasattr(value, "__get__")) and type(value) is not type
            may_be_looked_up = self.names.is_reflective and not name.startswith(("__", "_abc"))
            if is_method or may_be_looked_up or name in self.names.attributes:
                self.unexplored.append((value, self._by_name(name, origin)))

    def _enter_tensor(self, x: Tensor, origin: Origin) -> None:
        """Its values are the program's business, and its `grad` is declared."""
        if has_live_history(x):
            raise Unsafe(f"uses {origin.name}, which has a history outside the step", origin.place)
        self.unexplored.append((type(x), origin))
        for name in TENSOR_FIELDS:
            self._watch(getattr, x, name, origin)
        self.unexplored += (x.storage, origin), (x.base, origin)
        for name in (*vars(x), *(sorted(self.names.texts) if self.names.is_reflective else ())):
            if name not in TENSOR_FIELDS and not hasattr(Tensor, name):  # One that the user adds.
                self._item(dict.get, vars(x), name, self._by_name(name, origin))

    def _enter_instance(self, value: Any, origin: Origin) -> None:
        classes = type(value).__mro__
        for cls in classes:
            is_trusted = not trust.is_library(cls.__module__) or trust.is_pure(cls, cls.__module__)
            if cls not in READABLE and not (is_trusted and trust.is_written_in_python(cls)):
                what = f"{origin.name}, a `{type(value).__name__}`"
                raise Unsafe(f"uses {what}, whose state cannot be read", origin.place)
        self.unexplored.append((type(value), origin))
        if isinstance(value, tuple):
            self.unexplored.extend((item, origin) for item in tuple.__iter__(value))
        if isinstance(value, dict):
            self._enter_dictionary(value, origin)
        if trust.is_written_in_python(type(value)):
            self._watch(getattr, value, "__class__", origin)
        for cls in filter(trust.is_written_in_python, classes):
            for name, slot in vars(cls).items():
                if isinstance(slot, MemberDescriptorType):
                    self._item(_in_slot, value, slot, self._by_name(name, origin))
        if not type(value).__dictoffset__:
            return
        self._watch(getattr, value, "__dict__", origin)
        if isinstance(value, Declaring):
            self._enter_declaring(value, origin)
        else:
            # Methods that are not watched, such as a layer's, may read any attribute.
            bases = [cls for cls in classes[:-1] if cls.__module__ not in ("abc", "typing")]
            is_whole = not all(trust.is_watched(cls.__module__) for cls in bases)
            self._attributes(vars(value), origin, is_whole)

    def _enter_dictionary(self, table: Any, origin: Origin) -> None:
        if id(table) in self.ledgers:
            raise Unsafe(f"uses {origin.name}, which the framework changes too", origin.place)
        kind: Any = OrderedDict if isinstance(table, OrderedDict) else dict
        self._items(kind.keys(table), origin)
        self._items(kind.values(table), origin)
        if isinstance(table, defaultdict):
            self._item(getattr, table, "default_factory", origin)

    def _attributes(self, attributes: dict[str, Any], origin: Origin, is_whole: bool) -> None:
        self.collections.append(Items(attributes.keys(), origin))
        is_whole |= self.names.is_reflective
        for name in list(attributes):
            is_used = name in self.names.attributes or name == "__wrapped__"
            if is_used or (is_whole and not _is_special(name)):
                self._item(dict.get, attributes, name, self._by_name(name, origin))

    def _enter_declaring(self, value: Declaring, origin: Origin) -> None:
        """Watch only what the step's own code names: the rest is declared, and may change."""
        for cls in type(value).__mro__:
            for name, method in vars(cls).items():
                has_run = id(getattr(method, "__code__", None)) in self.observer.unwatched
                if has_run and not name.startswith("_") and name not in value.declared:
                    text = f"calls `{cls.__name__}.{name}`, which a replay cannot repeat"
                    raise Unsafe(text, self._by_name(name, origin).place)
        attributes = vars(value)
        _, before = self.ledgers.get(id(attributes), (None, None))
        for name, now in list(attributes.items()):
            is_looked_up = self.names.is_reflective and name in self.names.texts
            if name in self.names.attributes or is_looked_up:
                inner = self._by_name(name, origin)
                if before and (name in self.names.stored or not is_same(now, before.get(name))):
                    raise Unsafe(f"uses `{name}`, which the framework changes too", inner.place)
                self._item(dict.get, attributes, name, inner)
