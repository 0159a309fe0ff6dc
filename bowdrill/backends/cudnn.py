"""`torch.backends.cudnn`. There is no cuDNN here, so these settings change nothing.

A convolution is a matmul, and follows `torch.backends.cuda.matmul.allow_tf32`.
"""

__all__ = ["allow_tf32", "benchmark", "deterministic", "enabled", "is_available"]

allow_tf32 = benchmark = deterministic = enabled = False


def is_available() -> bool:
    """Return False."""
    return False
