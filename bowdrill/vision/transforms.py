"""`torchvision.transforms`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

import bowdrill as torch
from bowdrill.vision.colours import ColorJitter, Grayscale
from bowdrill.vision.geometry import (
    CenterCrop,
    InterpolationMode,
    Pad,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomRotation,
    RandomVerticalFlip,
    Resize,
)

__all__ = [
    "CenterCrop", "ColorJitter", "Compose", "Grayscale", "InterpolationMode", "Lambda", "Normalize",
    "Pad", "RandomCrop", "RandomHorizontalFlip", "RandomResizedCrop", "RandomRotation",
    "RandomVerticalFlip", "Resize", "ToPILImage", "ToTensor",
]  # fmt: skip


@dataclass
class Compose:
    """Applies several transforms in turn."""

    transforms: Sequence[Callable[[Any], Any]]

    def __call__(self, image: Any) -> Any:
        for transform in self.transforms:
            image = transform(image)
        return image


@dataclass
class Lambda:
    """Applies any function."""

    lambd: Callable[[Any], Any]

    def __call__(self, image: Any) -> Any:
        return self.lambd(image)


@dataclass
class ToPILImage:
    """Undo `ToTensor`. An array has its channels last already."""

    mode: str | None = None

    def __call__(self, image: Any) -> Any:
        if isinstance(image, torch.Tensor):
            image = (image.permute(1, 2, 0) if image.ndim == 3 else image).numpy()
        if image.dtype.kind == "f" and self.mode != "F":
            image = (image * 255).astype(np.uint8)
        pixels = image[..., 0] if image.shape[2:] == (1,) else image
        made = Image.fromarray(np.ascontiguousarray(pixels))
        return made if self.mode is None else Image.frombytes(self.mode, made.size, made.tobytes())


class ToTensor:
    """Turn (height, width) or (height, width, channels) into channels first, and bytes into 0-1."""

    def __call__(self, image: Any) -> Any:
        pixels = np.asarray(image)
        if isinstance(image, torch.Tensor) or pixels.ndim not in (2, 3):
            raise TypeError(f"ToTensor: a {type(image).__name__} of {pixels.shape} is not an image")
        pixels = pixels.astype(np.float32) if getattr(image, "mode", None) == "1" else pixels
        planes = np.ascontiguousarray(np.atleast_3d(pixels).transpose(2, 0, 1))
        return torch.from_numpy(planes / np.float32(255) if planes.dtype == np.uint8 else planes)


class Normalize:
    """Subtract each channel's mean, and divide by its standard deviation."""

    def __init__(self, mean: Any, std: Any, inplace: bool = False) -> None:
        if not np.all(std):
            raise ValueError(f"Normalize: std must not be 0, but is {std}")
        self.mean, self.std, self.inplace = mean, std, inplace

    def __call__(self, image: Any) -> Any:
        if not isinstance(image, torch.Tensor):
            raise TypeError("Normalize: expected a tensor; put ToTensor() before it")
        if not image.is_floating_point() or image.ndim < 3:
            fault = f"expected floats with channels first, not {image.dtype} of shape {image.shape}"
            raise TypeError(f"Normalize: {fault}")
        shift, scale = (image.new_tensor(v).view(-1, 1, 1) for v in (self.mean, self.std))
        out = (image - shift) / scale
        return image.copy_(out) if self.inplace else out


def __getattr__(name: str) -> Any:
    raise AttributeError(f"torchvision.transforms.{name} is not supported by Bowdrill")
