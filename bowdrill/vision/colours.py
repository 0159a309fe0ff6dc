"""The transforms that change the colours of a PIL image."""

from dataclasses import dataclass
from typing import Any

from PIL import Image, ImageEnhance

from bowdrill.vision.geometry import chance


def _require_pillow(name: str, image: Any) -> None:
    if not isinstance(image, Image.Image):
        raise TypeError(f"{name}: expected a PIL image; put it before ToTensor()")


@dataclass
class Grayscale:
    """Keep only the brightness, in one channel or three."""

    num_output_channels: int = 1

    def __call__(self, image: Any) -> Any:
        _require_pillow("Grayscale", image)
        return image.convert("L").convert("L" if self.num_output_channels == 1 else "RGB")


def _turned(image: Any, share: float) -> Any:
    if image.mode != "RGB":
        return image
    hue, *rest = image.convert("HSV").split()
    hue = hue.point(lambda level: (level + int(share * 255)) % 256)
    return Image.merge("HSV", [hue, *rest]).convert("RGB")


@dataclass
class ColorJitter:
    """Change each of four qualities by a random amount, in a random order."""

    brightness: Any = 0
    contrast: Any = 0
    saturation: Any = 0
    hue: Any = 0

    def __call__(self, image: Any) -> Any:
        _require_pillow("ColorJitter", image)
        random = chance()
        tools = ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color, None
        amounts = self.brightness, self.contrast, self.saturation, self.hue
        for tool, amount in random.sample(list(zip(tools, amounts)), 4):
            if not amount:
                continue
            if isinstance(amount, int | float):
                amount = (max(0, 1 - amount), 1 + amount) if tool else (-amount, amount)
            drawn = random.uniform(*amount)
            image = tool(image).enhance(drawn) if tool else _turned(image, drawn)
        return image
