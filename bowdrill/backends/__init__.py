"""`torch.backends`."""

from bowdrill.backends import cuda as cuda
from bowdrill.backends import cudnn as cudnn
from bowdrill.backends import mps as mps
