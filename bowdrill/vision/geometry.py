"""The transforms that move pixels. Each takes a PIL image, or a tensor (..., height, width)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from random import Random
from typing import Any

import numpy as np
from PIL import Image, ImageOps

import bowdrill as torch


class InterpolationMode(IntEnum):
    """Pillow's filters, whose own names do as well."""

    NEAREST, LANCZOS, BILINEAR, BICUBIC, BOX, HAMMING = range(6)


def chance() -> Random:
    """Return random numbers that follow from `manual_seed`."""
    return Random(torch.default_generator.next_key())


def _pair(size: Any) -> tuple[int, int]:
    sizes = [size] if isinstance(size, int) else list(size)
    return int(sizes[0]), int(sizes[-1])


def _size_of(image: Any) -> tuple[int, int]:
    if isinstance(image, Image.Image):
        return image.height, image.width
    if not torch.is_tensor(image):
        raise TypeError(f"expected a PIL image or a tensor, got {type(image).__name__}")
    return image.size(-2), image.size(-1)


def _through_pillow(image: Any, change: Callable[[Image.Image], Image.Image]) -> Any:
    """A tensor goes through a plane at a time, as floats."""
    if isinstance(image, Image.Image):
        return change(image)
    if image.requires_grad and torch.is_grad_enabled():
        raise NotImplementedError("this transform has no gradient; use nn.functional.interpolate")
    planes = image.float().reshape(-1, *_size_of(image)).contiguous().numpy()
    out = torch.tensor(np.stack([np.asarray(change(Image.fromarray(x))) for x in planes]))
    out = out.view(*image.shape[:-2], *out.shape[-2:])
    return (out if image.is_floating_point() else out.round().clamp(0, 255)).to(image)


def _crop(image: Any, top: int, left: int, height: int, width: int) -> Any:
    """Whatever lies outside the image is 0."""
    if isinstance(image, Image.Image):
        return image.crop((left, top, left + width, top + height))
    rows, columns = _size_of(image)
    return torch.nn.functional.pad(
        image, (-left, left + width - columns, -top, top + height - rows)
    )


@dataclass
class Resize:
    """Resize to (height, width), or so that the shorter side has one length."""

    size: Any
    interpolation: int = InterpolationMode.BILINEAR
    antialias: bool = True

    def __call__(self, image: Any) -> Any:
        old = _size_of(image)
        if isinstance(self.size, int) or len(self.size) == 1:
            new = tuple(int(_pair(self.size)[0] * side / min(old)) for side in old)
        else:
            new = _pair(self.size)
        mode = InterpolationMode(self.interpolation)
        if torch.is_tensor(image) and (mode is InterpolationMode.NEAREST or not self.antialias):
            batch = image.float().reshape(1, -1, *old)
            out = torch.nn.functional.interpolate(batch, new, mode=mode.name.lower())
            out = out if image.is_floating_point() else out.round().clamp(0, 255)
            return out.reshape(*image.shape[:-2], *new).to(image)
        return _through_pillow(image, lambda plane: plane.resize((new[1], new[0]), mode))


@dataclass
class CenterCrop:
    """Keep the middle."""

    size: Any

    def __call__(self, image: Any) -> Any:
        spare = (old - new for old, new in zip(_size_of(image), _pair(self.size)))
        top, left = (round(n / 2) if n >= 0 else -(-n // 2) for n in spare)
        return _crop(image, top, left, *_pair(self.size))


@dataclass
class Pad:
    """Add a border: one width, or (sides, ends), or (left, top, right, bottom)."""

    padding: Any
    fill: Any = 0
    padding_mode: Any = "constant"

    def __call__(self, image: Any) -> Any:
        widths = [self.padding] if isinstance(self.padding, int) else list(self.padding)
        left, top, right, bottom = widths * (4 // len(widths))
        if torch.is_tensor(image):
            mode = {"edge": "replicate"}.get(self.padding_mode, self.padding_mode)
            return torch.nn.functional.pad(image, (left, right, top, bottom), mode, self.fill)
        if self.padding_mode == "constant":
            return ImageOps.expand(image, (left, top, right, bottom), _colour(image, self.fill))
        pixels: Any = np.asarray(image)
        borders = [(top, bottom), (left, right), (0, 0)][: pixels.ndim]
        return Image.fromarray(np.pad(pixels, borders, self.padding_mode))


def _colour(image: Image.Image, fill: Any) -> Any:
    bands = len(image.getbands())
    return (fill,) * bands if bands > 1 and isinstance(fill, int | float) else fill


@dataclass
class RandomCrop:
    """Keep a part, from anywhere."""

    size: Any
    padding: Any = None
    pad_if_needed: bool = False
    fill: Any = 0
    padding_mode: Any = "constant"

    def __call__(self, image: Any) -> Any:
        size, random = _pair(self.size), chance()
        image = Pad(self.padding, self.fill, self.padding_mode)(image) if self.padding else image
        rows, columns = (max(0, new - old) for old, new in zip(_size_of(image), size))
        if (rows or columns) and not self.pad_if_needed:
            raise ValueError(f"RandomCrop: {size} is larger than the image, of {_size_of(image)}")
        if rows or columns:
            image = Pad((columns, rows), self.fill, self.padding_mode)(image)
        top, left = (random.randint(0, old - new) for old, new in zip(_size_of(image), size))
        return _crop(image, top, left, *size)


@dataclass
class RandomResizedCrop:
    """Keep a part of a random area and shape, and resize it."""

    size: Any
    scale: tuple[float, float] = (0.08, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)
    interpolation: int = InterpolationMode.BILINEAR
    antialias: bool = True

    def _part(self, image: Any) -> Any:
        (rows, columns), random = _size_of(image), chance()
        for _ in range(10):
            area = rows * columns * random.uniform(*self.scale)
            ratio = math.exp(random.uniform(*map(math.log, self.ratio)))
            height, width = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
            if 0 < height <= rows and 0 < width <= columns:
                return RandomCrop((height, width))(image)
        height, width = round(columns / min(self.ratio)), round(rows * max(self.ratio))
        return CenterCrop((min(rows, height), min(columns, width)))(image)

    def __call__(self, image: Any) -> Any:
        return Resize(_pair(self.size), self.interpolation, self.antialias)(self._part(image))


@dataclass
class RandomHorizontalFlip:
    """Exchange left and right, with some probability."""

    p: float = 0.5

    def __call__(self, image: Any) -> Any:
        if chance().random() >= self.p:
            return image
        return image.flip(-1) if torch.is_tensor(image) else ImageOps.mirror(image)


@dataclass
class RandomVerticalFlip:
    """Exchange top and bottom, with some probability."""

    p: float = 0.5

    def __call__(self, image: Any) -> Any:
        if chance().random() >= self.p:
            return image
        return image.flip(-2) if torch.is_tensor(image) else ImageOps.flip(image)


@dataclass
class RandomRotation:
    """Turn by up to so many degrees either way, or by some number between two."""

    degrees: Any
    interpolation: Any = InterpolationMode.NEAREST
    expand: bool = False
    center: Any = None
    fill: Any = 0

    def __call__(self, image: Any) -> Any:
        is_one = isinstance(self.degrees, int | float)
        angle = chance().uniform(*((-self.degrees, self.degrees) if is_one else self.degrees))
        how = angle, self.interpolation, self.expand, self.center
        return _through_pillow(image, lambda x: x.rotate(*how, fillcolor=_colour(x, self.fill)))
