"""Attention on module 3's tiled kernels, as one operation with a gradient of its own."""

from importlib import import_module

from module0_operators.given.dtypes import DType
from module2_tensors import recording
from module2_tensors.broadcasting import broadcast_shapes
from module2_tensors.given import compute
from module2_tensors.given.errors import ShapeError
from module2_tensors.given.joining import cat
from module2_tensors.given.launching import launch
from module2_tensors.given.tensor import Tensor
from module2_tensors.layout import contiguous
from module3_fast.given.devices import has_tiled_attention
from module4_nn.given import plainly

__all__: list[str] = []  # None of this is PyTorch's API.

# With fewer queries most lanes would be padding. With fewer keys, the square fits a cache anyway.
FEWEST_QUERIES, FEWEST_KEYS = 16, 128


def suits(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> bool:
    """Return whether the kernels can do this, and are worth it. They give a mask no gradient."""
    masks = [] if mask is None else [mask]
    return (
        all(x.dtype is DType.float32 and x.ndim >= 2 for x in (query, key, value))
        and all(x.storage.device == "cpu" and x.numel() for x in (query, key, value, *masks))
        and query.shape[-2] >= FEWEST_QUERIES
        and key.shape[-2] >= FEWEST_KEYS
        and not recording.is_recorded(masks)
        and has_tiled_attention()
    )


def _new(*shape: int) -> Tensor:
    return compute.allocate(contiguous(shape), DType.float32, "cpu")


def attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, is_causal: bool
) -> Tensor:
    """Return `softmax(query @ key.mT + mask) @ value`, in memory that grows as the lengths do."""
    heads = import_module("module3_fast.given.cpu.heads")
    masks = [] if mask is None else [mask.detach()]
    pairs = query.shape[-2], key.shape[-2]
    scores = [(*x.shape[:-2], *pairs) for x in (query, key, value)]
    try:
        batch = broadcast_shapes(*scores, *(x.shape for x in masks))[:-2]
    except ValueError:
        shapes = ", ".join(str(x.shape) for x in (query, key, value, *masks))
        raise ShapeError(f"attention: the shapes {shapes} do not fit together") from None
    # Each head is read many times over, and stays in a cache only if it lies in one piece.
    inputs = [x.contiguous().expand(*batch, *x.shape[-2:]) for x in (query, key, value)]
    saved = [x.detach() for x in inputs]
    saved += [x.expand(*batch, *pairs) for x in masks]
    out, notes = (_new(*batch, query.shape[-2], width) for width in (value.shape[-1], 2))
    launch(heads.FORWARD, is_causal, writes=[out, notes], reads=saved)
    answers = out.detach()

    def backward(grad: Tensor) -> list[Tensor]:
        grads, drift = [_new(*x.shape) for x in saved[:3]], (grad * answers).sum(-1, keepdim=True)
        reads = [grad.contiguous(), cat([notes, drift], -1), *saved]
        launch(heads.BACKWARD, is_causal, writes=grads, reads=reads)
        return grads

    recording.record("attention", out, inputs, backward, [answers, *saved])
    return plainly.attention(out, inputs, mask, is_causal)
