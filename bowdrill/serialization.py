"""`torch.serialization`. Our `load` runs no code at all, so these lists change nothing."""

from contextlib import AbstractContextManager, nullcontext

__all__ = ["add_safe_globals", "safe_globals"]


def add_safe_globals(safe_globals: list[object]) -> None:
    """Do nothing."""


def safe_globals(safe_globals: list[object]) -> AbstractContextManager[None]:
    """Do nothing, for a `with` block."""
    return nullcontext()
