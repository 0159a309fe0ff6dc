"""The parts of `torchvision` that small programs use, on Pillow."""

from bowdrill.vision import datasets as datasets
from bowdrill.vision import transforms as transforms
from bowdrill.vision import utils as utils


def __getattr__(name: str) -> object:
    raise AttributeError(f"torchvision.{name} is not supported by Bowdrill")
