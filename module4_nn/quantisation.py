"""Writing a token reads every weight once, so fewer bytes a weight mean more tokens a second.

Store a weight as a small whole number, its *code*, times a scale that it shares with its
neighbours. With 8 bits, one scale for a row is enough. With 4, one large weight would round all the
others to 0, so each GROUP of a row has its own. Use no NumPy, and no loops.
"""

from module0_operators.given.dtypes import DType
from module2_tensors.given.joining import cat
from module2_tensors.given.tensor import Tensor

GROUP = 32


def to_bytes(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Return int8 codes of the same shape as a matrix, and a float32 scale for each row.

    A row's largest size has the code 127 or -127, and every code is the nearest. The trap is a row
    of zeros, whose scale is 0.

    >>> from module2_tensors.given.creation import tensor
    >>> [part.tolist() for part in to_bytes(tensor([[-254.0, 4.9, 5.1]]))]
    [[[-127, 2, 3]], [2.0]]
    """
    raise NotImplementedError("to_bytes")


def from_bytes(codes: Tensor, scales: Tensor) -> Tensor:
    """Return the float32 weights that some codes stand for. Any axes may come before the last."""
    raise NotImplementedError("from_bytes")


def packed(codes: Tensor) -> Tensor:
    """Put (..., GROUP) whole numbers from -8 to 7 into (..., GROUP / 2) int8s.

    Byte n has number n in its low four bits, and number n + GROUP / 2 in its high four, so that one
    load gives two whole vectors. Both are in two's complement: -1 is 1111. The codes are int64.

    >>> from module2_tensors.given.creation import tensor
    >>> packed(tensor([1, -1] + [0] * 14 + [2, -8] + [0] * 14))[:2].tolist()
    [33, -113]
    """
    raise NotImplementedError("packed")


def unpacked(pairs: Tensor) -> Tensor:
    """Undo `packed`, and return int64s."""
    raise NotImplementedError("unpacked")


def to_nibbles(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Return packed codes (rows, columns / 2), and float32 scales (rows, columns / GROUP).

    There are eight negative codes, and only seven positive. So give the code -8 to the weight of a
    group that is furthest from 0, whatever its sign: a scale may be negative. If two are as far,
    take the positive one. Every other code is the nearest from -8 to 7.
    """
    raise NotImplementedError("to_nibbles")


def from_nibbles(codes: Tensor, scales: Tensor) -> Tensor:
    """Return the float32 weights that `to_nibbles` stands for."""
    raise NotImplementedError("from_nibbles")
