"""What is said of a name that PyTorch has, and Bowdrill lacks."""

import re
from typing import Any, NoReturn

REASONS = {
    "sparse": "there are no sparse tensors; make it dense, or use index_add",
    "complex|cfloat|cdouble|polar|fft|stft": "there are no complex numbers; keep two real tensors",
    r"jit\.|onnx": "there is no TorchScript; leave the call out, or use torch.compile",
    "multiprocessing": "ranks are started from outside, by `run --ranks N`",
}


def refusal(name: str) -> str:
    reasons = (reason for pattern, reason in REASONS.items() if re.search(pattern, name))
    return f"{name} is not supported by Bowdrill: {next(reasons, 'docs/pytorch.md lists what is')}"


class Refused:
    """An attribute of a class that says why it is missing."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: Any = None) -> NoReturn:
        raise AttributeError(refusal(self.name))

    def __call__(self, *args: Any, **options: Any) -> NoReturn:
        raise NotImplementedError(refusal(self.name))
