"""`torch.backends.cuda`. `matmul.allow_tf32` is false until it is set."""

from bowdrill.front.modules import activate

activate()

from module2_tensors.given import precision  # noqa: E402

matmul: precision.Matmuls = precision.matmuls
"""Its `allow_tf32` lets a GPU round the factors of float32 products."""

__all__ = ["matmul"]
