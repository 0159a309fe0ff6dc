"""`torch.cuda.amp`: `torch.amp`, for a GPU."""

from typing import Any

import bowdrill

__all__ = ["GradScaler", "autocast"]


def autocast(enabled: bool = True, dtype: Any = None, cache_enabled: bool = True) -> Any:
    """Return `torch.amp.autocast("cuda", ...)`."""
    return bowdrill.amp.autocast("cuda", dtype, enabled, cache_enabled)


def GradScaler(*args: Any, **options: Any) -> Any:
    """Return `torch.amp.GradScaler("cuda", ...)`."""
    return bowdrill.amp.GradScaler("cuda", *args, **options)
