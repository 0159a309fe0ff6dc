"""`nn.utils.rnn`: sequences of several lengths, padded or packed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from module2_tensors.given import creation
from module2_tensors.given.tensor import Tensor
from module4_nn.given.checks import require


class PackedSequence(NamedTuple):
    """Every sequence's first step, longest sequence first, then every second step, and so on."""

    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None = None
    unsorted_indices: Tensor | None = None


def pad_sequence(
    sequences: Sequence[Tensor], batch_first: bool = False, padding_value: float = 0.0
) -> Tensor:
    """Stack sequences, with a value after the end of each short one."""
    first = sequences[0]
    out = first.new_full(
        (len(sequences), max(map(len, sequences)), *first.shape[1:]), padding_value
    )
    for n, sequence in enumerate(sequences):
        out[n, : len(sequence)] = sequence
    return out if batch_first else out.transpose(0, 1).contiguous()


def _rows(batch_sizes: list[int], count: int, device: str) -> Tensor:
    """Return where each packed row lies in (steps, count)."""
    rows = [step * count + n for step, size in enumerate(batch_sizes) for n in range(size)]
    return creation.tensor(rows, device=device)


def pack_padded_sequence(
    input: Tensor, lengths: Any, batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Leave out the padding, so that a recurrent layer stops at the end of each sequence."""
    name, x = "pack_padded_sequence", input.transpose(0, 1) if batch_first else input
    sizes = [int(length) for length in creation.as_tensor(lengths).tolist()]
    fits = len(sizes) == x.size(1) and all(0 < size <= len(x) for size in sizes)
    require(fits, f"{name}: the lengths {sizes} do not suit shape {input.shape}")
    order = None
    if enforce_sorted:
        is_sorted = sizes == sorted(sizes, reverse=True)
        require(is_sorted, f"{name}: put the longest first, or pass enforce_sorted=False")
    else:
        order = creation.tensor(sizes, device=x.device).argsort(descending=True)
        x = x.index_select(1, order)
    counts = [sum(size > step for size in sizes) for step in range(max(sizes))]
    data = x.flatten(0, 1)[_rows(counts, len(sizes), x.device)]
    back = None if order is None else order.argsort()
    return PackedSequence(data, creation.tensor(counts), order, back)


def pad_packed_sequence(
    sequence: PackedSequence, batch_first: bool = False, padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    """Undo `pack_padded_sequence`, and return the lengths too."""
    data, counts, back = sequence.data, sequence.batch_sizes.tolist(), sequence.unsorted_indices
    steps = len(counts) if total_length is None else total_length
    require(steps >= len(counts), f"pad_packed_sequence: a sequence is longer than {total_length}")
    flat = data.new_full((steps * counts[0], *data.shape[1:]), padding_value)
    flat[_rows(counts, counts[0], data.device)] = data
    out = flat.unflatten(0, (steps, counts[0]))
    lengths = creation.tensor([sum(count > n for count in counts) for n in range(counts[0])])
    if back is not None:
        out, lengths = out.index_select(1, back), lengths[back.cpu()]
    return out.transpose(0, 1) if batch_first else out, lengths
