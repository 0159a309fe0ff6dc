"""A small vector type: `WIDTH` numbers that sit in registers and are worked on all at once.

`load`, `store` and `splat` make and keep vectors, and `fma(a, b, c)` is a * b + c in every lane.
As plain Python a vector is a NumPy array. Compiled, nothing checks that it lies inside its buffer.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.extending import models, register_model

from module3_kernels.given.instructions import fma, instruction

__all__ = ["ROWS", "WIDTH", "fma", "load", "splat", "store"]


def _width() -> int:
    """Return how many float32s make a row, so that six rows nearly fill the registers."""
    features = binding.get_host_cpu_features()
    if features.get("avx512f"):
        return 64  # Four of its 32 registers.
    return 16 if features.get("avx") or "x86" not in binding.get_process_triple() else 8


ROWS, WIDTH = 6, _width()


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({lanes} x {dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _pointer(context: Any, builder: Any, signature: Any, values: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    at = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [at]), context.get_value_type(vector).as_pointer())


def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(
        _pointer(context, builder, signature, values, signature.return_type), align=4
    )


def _emit_store(context: Any, builder: Any, signature: Any, values: Any) -> None:
    builder.store(
        values[2], _pointer(context, builder, signature, values, signature.args[2]), align=4
    )


def _emit_splat(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    number = builder.load(
        builder.gep(data, [context.cast(builder, values[1], signature.args[1], types.intp)])
    )
    vector, lane = context.get_value_type(signature.return_type), ir.IntType(32)
    first = builder.insert_element(vector(ir.Undefined), number, lane(0))
    return builder.shuffle_vector(first, first, ir.VectorType(lane, vector.count)(None))


def _vector_from(buffer: Any, at: Any) -> Vector | None:
    flat = isinstance(buffer, types.Array) and buffer.ndim == 1 and buffer.layout == "C"
    return Vector(buffer.dtype, WIDTH) if flat and isinstance(at, types.Integer) else None


@instruction(_vector_from, _emit_load)
def load(buffer: np.ndarray, at: int) -> Any:
    """Return the vector of `buffer[at : at + WIDTH]`."""
    return buffer[at + np.arange(WIDTH)]


@instruction(_vector_from, _emit_splat)
def splat(buffer: np.ndarray, at: int) -> Any:
    """Return the vector that has `buffer[at]` in every lane."""
    return np.full(WIDTH, buffer[at])


@instruction(
    lambda buffer, at, v: types.none if _vector_from(buffer, at) == v else None, _emit_store
)
def store(buffer: np.ndarray, at: int, vector: Any) -> None:
    """Write a vector to `buffer[at : at + WIDTH]`."""
    buffer[at + np.arange(WIDTH)] = vector
