"""`torchvision.utils`."""

import math
from typing import Any

from PIL import Image

import bowdrill as torch

__all__ = ["make_grid", "save_image"]


def _stretched(x: Any, ends: tuple[float, float] | None) -> Any:
    low, high = ends or (float(x.min()), float(x.max()))
    return (x.clamp(low, high) - low) / max(high - low, 1e-5)


def make_grid(
    tensor: Any, nrow: int = 8, padding: int = 2, normalize: bool = False,
    value_range: tuple[float, float] | None = None, scale_each: bool = False,
    pad_value: float = 0.0,
) -> Any:  # fmt: skip
    """Lay a batch of images out as one, with `nrow` in each row."""
    images = (torch.stack(tensor) if isinstance(tensor, list) else tensor).detach()
    if not 2 <= images.ndim <= 4:
        raise ValueError(f"make_grid: shape {images.shape} is not an image, or a batch of them")
    images = images.reshape((1,) * (4 - images.ndim) + images.shape)
    images = images.repeat(1, 3, 1, 1) if images.size(1) == 1 else images
    if normalize:
        groups = images.split(1) if scale_each else [images]
        images = torch.cat([_stretched(group, value_range) for group in groups])
    count, channels, height, width = images.shape
    if count == 1:
        return images[0]
    across = min(nrow, count)
    down = math.ceil(count / across)
    cells = torch.nn.functional.pad(
        images, (padding, 0, padding, 0, 0, 0, 0, across * down - count), value=pad_value
    )
    grid = cells.unflatten(0, (down, across)).permute(2, 0, 3, 1, 4).flatten(1, 2).flatten(2, 3)
    return torch.nn.functional.pad(grid, (0, padding, 0, padding), value=pad_value)


def save_image(tensor: Any, fp: Any, format: str | None = None, **options: Any) -> None:
    """Write images, whose values run from 0 to 1, to a file. The options are `make_grid`'s."""
    pixels = (make_grid(tensor, **options) * 255 + 0.5).clamp(0, 255).byte()
    Image.fromarray(pixels.permute(1, 2, 0).numpy()).save(fp, format=format)
