"""What a scheduler works with: kernels, your questions about them, and your ways to grow one."""

from module3_fast.epilogues import onto_matmul, stays_with_matmul
from module3_fast.fusion_costs import bytes_moved, is_cheap, reads_once
from module3_fast.given.fused import Kernel, Store, kernel_for
from module3_fast.inlining import inline

__all__ = [
    "Kernel",
    "Store",
    "bytes_moved",
    "inline",
    "is_cheap",
    "kernel_for",
    "onto_matmul",
    "reads_once",
    "stays_with_matmul",
]
