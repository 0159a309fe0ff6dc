"""`torch.utils.tensorboard`, by tensorboardX, which is given arrays in place of tensors."""

from collections.abc import Callable
from typing import Any

import bowdrill

try:
    import tensorboardX
except ModuleNotFoundError:
    raise ModuleNotFoundError("torch.utils.tensorboard needs: pip install tensorboardX") from None

__all__ = ["SummaryWriter"]


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if not bowdrill.is_tensor(value):
        return value
    return (value.float() if value.dtype.is_half else value).numpy()


class SummaryWriter:
    """Writes the files that TensorBoard shows. It has no `add_graph`."""

    def __init__(self, log_dir: Any = None, comment: str = "", **options: Any) -> None:
        self._writer = tensorboardX.SummaryWriter(log_dir and str(log_dir), comment, **options)
        self.log_dir = self._writer.logdir

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name == "add_graph" or name.startswith("_"):
            raise AttributeError(f"SummaryWriter.{name} is not supported by Bowdrill")
        method = getattr(self._writer, name)
        return lambda *args, **options: method(*map(_plain, args), **_plain(options))

    def __enter__(self) -> "SummaryWriter":
        return self

    def __exit__(self, *error: object) -> None:
        self._writer.close()
