"""`torch.backends.cuda`. `matmul.allow_tf32` is false until it is set."""

from bowdrill.front.modules import activate

activate()

from module2_tensors.given.precision import matmuls as matmul  # noqa: E402

__all__ = ["matmul"]
