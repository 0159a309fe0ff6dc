"""`torch.utils`."""

from bowdrill.utils import checkpoint as checkpoint
from bowdrill.utils import data as data
