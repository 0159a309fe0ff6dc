"""`torch.utils`."""

from bowdrill.utils import data as data
