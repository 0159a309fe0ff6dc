"""`torch.accelerator`."""

import bowdrill
from bowdrill.cuda import is_available

__all__ = ["current_accelerator", "is_available"]


def current_accelerator(check_available: bool = False) -> str | None:
    """Return the GPU, if there is one. Whatever `check_available` says, that is checked."""
    return bowdrill.device("cuda") if is_available() else None
