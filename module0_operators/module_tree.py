"""A network is a tree: modules hold other modules, and the leaves are the numbers it learns.

Training has to find every one of those numbers, however deep it sits. A module keeps no list of
them: its parts are just its attributes, which `vars(self)` gives in the order they were first set.

>>> layer, net = Module(), Module()
>>> layer.weight, net.layer, net.scale = Parameter(2.0), layer, Parameter(3.0)

Use no NumPy.
"""

from collections.abc import Iterator
from typing import Any, Self


class Parameter:
    """A value that training may change."""

    def __init__(self, data: Any) -> None:
        self.data = data


class Module:
    """A part of a network. Subclasses set attributes in `__init__` and compute in `forward`."""

    training = True

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self.forward(*args, **keywords)

    def forward(self, *args: Any, **keywords: Any) -> Any:
        raise TypeError(f"{type(self).__name__} cannot be called: give it a `forward` method")

    def named_children(self) -> Iterator[tuple[str, "Module"]]:
        """Yield the name and value of each attribute that is a Module. This is done for you."""
        return ((name, part) for name, part in vars(self).items() if isinstance(part, Module))

    def named_modules(self) -> Iterator[tuple[str, "Module"]]:
        """Yield this module, named "", then every module below it, with its dotted path.

        Go depth first: a child and everything below it come before the next child. A module that
        is used in two places is yielded once, under the first of its names.

        >>> net = Module()
        >>> net.a, net.b = Module(), Module()
        >>> net.a.inner = Module()
        >>> [name for name, _ in net.named_modules()]
        ['', 'a', 'a.inner', 'b']
        """
        raise NotImplementedError("named_modules")

    def named_parameters(self) -> Iterator[tuple[str, Any]]:
        """Yield every Parameter in the tree with its dotted path, in the order of `named_modules`.

        A parameter that is used in two places is yielded once, or it would be trained twice.
        Compare parameters by `id`, since later in the course `==` will compare their values.

        >>> net = Module()
        >>> net.layer, net.scale = Module(), Parameter(3.0)
        >>> net.layer.weight = Parameter(2.0)
        >>> [name for name, _ in net.named_parameters()]
        ['scale', 'layer.weight']
        """
        raise NotImplementedError("named_parameters")

    def train(self, mode: bool = True) -> Self:
        """Set `training` to `mode` on this module and all below it, and return this module.

        Some parts of a network behave differently while it is being trained, adding noise, say.

        >>> net = Module()
        >>> net.layer = Module()
        >>> net.train(False).layer.training
        False
        """
        raise NotImplementedError("train")

    def eval(self) -> Self:
        return self.train(False)

    def parameters(self) -> Iterator[Any]:
        return (parameter for _, parameter in self.named_parameters())


def dotted(path: str, name: str) -> str:
    """Add a name to a path.

    >>> dotted("net.layer", "weight"), dotted("", "weight")
    ('net.layer.weight', 'weight')
    """
    return f"{path}.{name}" if path else name
