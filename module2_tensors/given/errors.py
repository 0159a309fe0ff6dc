"""Errors that can be caught by their natural Python type, or as PyTorch's RuntimeError."""


class ShapeError(ValueError, RuntimeError):
    """The shapes, axes or devices given to an operation do not suit it."""


class DTypeError(TypeError, RuntimeError):
    """An operation cannot work on this kind of number."""


class DomainError(ValueError, RuntimeError):
    """An operation has no meaning for these values."""


class RangeError(IndexError, RuntimeError):
    """A tensor of indices points outside an axis."""
