"""Enough of `torchvision` for MNIST. An image is a NumPy array of bytes, not a PIL image."""

from bowdrill.vision import datasets as datasets
from bowdrill.vision import transforms as transforms
