"""Errors that can be caught by their natural Python type, or as PyTorch's RuntimeError."""


class ShapeError(ValueError, RuntimeError):
    """The shapes, axes, devices or values given to an operation do not suit it."""


class DTypeError(TypeError, RuntimeError):
    """An operation cannot work on this kind of number."""
