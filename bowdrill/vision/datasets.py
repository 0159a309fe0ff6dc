"""`torchvision.datasets`."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import bowdrill as torch
from bowdrill.datasets import mnist
from bowdrill.errors import UsageError
from bowdrill.utils.data import Dataset
from bowdrill.vision.transforms import ToPILImage

__all__ = ["CIFAR10", "FakeData", "FashionMNIST", "ImageFolder", "MNIST"]

ENDINGS = ".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp"
Transform = Callable[[Any], Any] | None


class _Images(Dataset):
    transform: Transform
    target_transform: Transform

    def _transformed(self, image: Any, label: Any) -> tuple[Any, Any]:
        return (
            self.transform(image) if self.transform else image,
            self.target_transform(label) if self.target_transform else label,
        )


class MNIST(_Images):
    """The digits in `root`/MNIST/raw, where torchvision keeps them, or directly in `root`."""

    def __init__(
        self,
        root: str | Path,
        train: bool = True,
        transform: Callable[[Any], Any] | None = None,
        target_transform: Callable[[Any], Any] | None = None,
        download: bool = False,
    ) -> None:
        self.root, self.train = root, train
        self.transform, self.target_transform = transform, target_transform
        self._images: Any
        self._images, labels = self._read(root, train, download)
        self.targets = torch.tensor(labels)

    def _read(self, root: str | Path, train: bool, download: bool) -> tuple[Any, Any]:
        try:
            return mnist.read(root, train)
        except UsageError as error:
            if not download:
                raise RuntimeError(f"MNIST: {error} Or pass download=True.") from None
            folder = mnist.download(Path(root).expanduser() / "MNIST" / "raw")
            return mnist.read(folder, train)

    @property
    def data(self) -> Any:
        """The pixels, from 0 to 255."""
        if not torch.is_tensor(self._images):
            self._images = torch.tensor(self._images)
        return self._images

    @data.setter
    def data(self, images: Any) -> None:
        self._images = images

    def __len__(self) -> int:
        return len(self._images)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        image = Image.fromarray(np.asarray(self._images[index]).astype(np.uint8))
        return self._transformed(image, int(self.targets[index]))


class FashionMNIST(MNIST):
    """The four files in `root`/FashionMNIST/raw. They are not downloaded."""

    def _read(self, root: str | Path, train: bool, download: bool) -> tuple[Any, Any]:
        try:
            return mnist.read(Path(root).expanduser() / "FashionMNIST" / "raw", train)
        except UsageError as error:
            advice = "Get them from https://github.com/zalandoresearch/fashion-mnist"
            raise RuntimeError(f"FashionMNIST: {error} {advice}") from None


class CIFAR10(_Images):
    """The batches in `root`/cifar-10-batches-py. They are not downloaded."""

    classes = "airplane automobile bird cat deer dog frog horse ship truck".split()  # noqa: SIM905

    def __init__(
        self, root: str | Path, train: bool = True, transform: Transform = None,
        target_transform: Transform = None, download: bool = False,
    ) -> None:  # fmt: skip
        from module4_nn.given.pickles import Reader

        self.train, self.transform, self.target_transform = train, transform, target_transform
        folder, batches = Path(root).expanduser() / "cifar-10-batches-py", []
        for name in [f"data_batch_{n}" for n in range(1, 6)] if train else ["test_batch"]:
            if not (folder / name).is_file():
                advice = (
                    "Unpack the Python version from https://www.cs.toronto.edu/~kriz/cifar.html"
                )
                raise RuntimeError(f"CIFAR10: there is no {folder / name}. {advice} in {root}")
            with (folder / name).open("rb") as file:
                batches.append(Reader(file, None).load())
        pixels = np.concatenate([batch["data"] for batch in batches])
        self.data = pixels.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        self.targets = [label for batch in batches for label in batch["labels"]]

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return self._transformed(Image.fromarray(self.data[index]), self.targets[index])


def _opened(path: str) -> Any:
    with Image.open(path) as image:
        return image.convert("RGB")


class ImageFolder(_Images):
    """The images below each folder of `root`, which names their class."""

    def __init__(
        self, root: str | Path, transform: Transform = None, target_transform: Transform = None,
        loader: Callable[[str], Any] = _opened,
    ) -> None:  # fmt: skip
        self.root, self.loader = Path(root).expanduser(), loader
        self.transform, self.target_transform = transform, target_transform
        self.classes = sorted(path.name for path in self.root.iterdir() if path.is_dir())
        self.class_to_idx = {name: n for n, name in enumerate(self.classes)}
        self.samples = self.imgs = [
            (os.path.join(folder, file), label)
            for label, name in enumerate(self.classes)
            for folder, _, files in sorted(os.walk(self.root / name, followlinks=True))
            for file in sorted(files)
            if file.lower().endswith(ENDINGS)
        ]
        self.targets = [label for _, label in self.samples]
        if not self.classes or len(set(self.targets)) < len(self.classes):
            raise FileNotFoundError(f"ImageFolder: {root} needs a folder of images for each class")

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        path, label = self.samples[index]
        return self._transformed(self.loader(path), label)


@dataclass(eq=False)
class FakeData(_Images):
    """Images of noise, with random classes."""

    size: int = 1000
    image_size: tuple[int, int, int] = (3, 224, 224)
    num_classes: int = 10
    transform: Transform = None
    target_transform: Transform = None
    random_offset: int = 0

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        chance = np.random.default_rng(range(self.size)[index] + self.random_offset)
        pixels = chance.integers(256, size=self.image_size, dtype=np.uint8).transpose(1, 2, 0)
        return self._transformed(ToPILImage()(pixels), int(chance.integers(self.num_classes)))


def __getattr__(name: str) -> Any:
    raise AttributeError(f"torchvision.datasets.{name} is not supported by Bowdrill")
