"""Vectors of LANES float32s, loaded from narrow numbers in one or two instructions.

They have the same size on every machine, unlike those of `vector.py`, so that a quantised matrix
has one layout. `fma`, `+`, `*` and `lane_sum` work on them as on those.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from module3_fast.given.cpu.instructions import instruction
from module3_fast.given.vector import Vector, fma, lane_sum

__all__ = ["LANES", "fma", "keep", "lane_sum", "nibbles", "prefetch", "spread", "widen"]

LANES = 16
FLOATS, WORDS = (ir.VectorType(kind, LANES) for kind in (ir.FloatType(), ir.IntType(32)))


def _from(*dtypes: Any) -> Any:
    def result(buffer: Any, at: Any) -> Vector | None:
        is_flat = isinstance(buffer, types.Array) and buffer.ndim == 1 and buffer.layout == "C"
        fits = is_flat and buffer.dtype in dtypes and isinstance(at, types.Integer)
        return Vector(types.float32, LANES) if fits else None

    return result


def _raw(builder: Any, data: Any, at: Any) -> Any:
    kind = ir.VectorType(data.type.pointee, LANES)
    return builder.load(builder.bitcast(builder.gep(data, [at]), kind.as_pointer()), align=1)


def _emit_widen(builder: Any, _: Any, data: Any, at: Any) -> Any:
    raw = _raw(builder, data, at)
    if raw.type == FLOATS:
        return raw
    if raw.type.element.width == 8:
        return builder.sitofp(raw, FLOATS)
    return builder.bitcast(builder.shl(builder.zext(raw, WORDS), WORDS([16] * LANES)), FLOATS)


@instruction(_from(types.int8, types.uint16, types.float32), _emit_widen)
def widen(buffer: np.ndarray, at: int) -> Any:
    """Return `buffer[at : at + LANES]` as floats. It has int8s, bfloat16s' bits, or float32s."""
    raw = np.asarray(buffer[at + np.arange(LANES)])
    return (
        (raw.astype("uint32") << 16).view("float32") if raw.dtype == "uint16" else np.float32(raw)
    )


def _emit_keep(builder: Any, _: Any, data: Any, at: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(builder.gep(data, [at]), FLOATS.as_pointer()), align=4)


@instruction(
    lambda buffer, at, x: types.none if _from(types.float32)(buffer, at) else None, _emit_keep
)
def keep(buffer: np.ndarray, at: int, vector: Any) -> None:
    """Write a vector to `buffer[at : at + LANES]`, which has float32s."""
    buffer[at + np.arange(LANES)] = vector


def _two_vectors(buffer: Any, at: Any) -> Any:
    return (vector := _from(types.int8)(buffer, at)) and types.UniTuple(vector, 2)


def _emit_nibbles(builder: Any, pair: Any, data: Any, at: Any) -> Any:
    words = builder.sext(_raw(builder, data, at), WORDS)
    low = builder.ashr(builder.shl(words, WORDS([28] * LANES)), WORDS([28] * LANES))
    high = builder.ashr(words, WORDS([4] * LANES))
    return cgutils.pack_array(builder, [builder.sitofp(half, FLOATS) for half in (low, high)])


@instruction(_two_vectors, _emit_nibbles)
def nibbles(buffer: np.ndarray, at: int) -> Any:
    """Return the low and the high four bits of LANES int8s, each as a number from -8 to 7."""
    raw = np.asarray(buffer[at + np.arange(LANES)])
    return np.float32(raw << 4 >> 4), np.float32(raw >> 4)


def _emit_spread(builder: Any, _: Any, number: Any) -> Any:
    first = builder.insert_element(FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, WORDS(None))


@instruction(lambda x: Vector(x, LANES) if x == types.float32 else None, _emit_spread)
def spread(number: float) -> Any:
    """Return the vector that has one float32 in every lane."""
    return np.full(LANES, number, "float32")


def _emit_prefetch(builder: Any, _: Any, data: Any, at: Any) -> None:
    if data.type.pointee == FLOATS.element:  # The processor keeps ahead of those by itself.
        return
    word, place = ir.IntType(32), builder.bitcast(builder.gep(data, [at]), cgutils.voidptr_t)
    signature = ir.FunctionType(ir.VoidType(), [place.type, word, word, word])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [place, word(0), word(3), word(1)])  # To read; keep it near; data.


@instruction(lambda buffer, at: types.none, _emit_prefetch)
def prefetch(buffer: np.ndarray, at: int) -> None:
    """Ask memory for the 64 bytes round `buffer[at]`, and do not wait. It may lie past the end."""
