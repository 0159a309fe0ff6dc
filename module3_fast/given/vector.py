"""A small vector type: `WIDTH` numbers that sit in registers and are worked on all at once.

`load`, `store` and `splat` make and keep vectors, and `fma(a, b, c)` is a * b + c in every lane.
Two vectors may be joined by `+`, `-`, `*` and `maximum`, and `lane_sum` adds up one.
As plain Python a vector is a NumPy array. Compiled, nothing checks that it lies inside its buffer.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from module3_fast.given.cpu.instructions import fma, instruction, intrinsic

__all__ = [
    "ROWS",
    "WIDTH",
    "aligned",
    "fma",
    "lane_sum",
    "load",
    "maximum",
    "splat",
    "store",
    "zeros",
]


def _width() -> int:
    """Return how many float32s make a row: enough that six rows keep the multipliers busy."""
    features = binding.get_host_cpu_features()
    if features.get("avx512f"):
        return 32  # Its registers could hold 64, but a narrow layer would then be mostly padding.
    return 16 if features.get("avx") or "x86" not in binding.get_process_triple() else 8


ROWS, WIDTH = 6, _width()


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({lanes} x {dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    """In memory, as in a list, a vector is wrapped in a packed struct, which may lie anywhere.

    LLVM would otherwise assume that its address is a multiple of its size, and crash if it is not.
    """

    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))

    def get_data_type(self) -> Any:
        return ir.LiteralStructType([self.get_value_type()], packed=True)

    def as_data(self, builder: Any, value: Any) -> Any:
        return builder.insert_value(self.get_data_type()(ir.Undefined), value, 0)

    def from_data(self, builder: Any, value: Any) -> Any:
        return builder.extract_value(value, 0)


def _emit_load(builder: Any, kind: Any, data: Any, at: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(data, [at]), kind.as_pointer()), align=4)


def _emit_store(builder: Any, _: Any, data: Any, at: Any, vector: Any) -> None:
    place = builder.bitcast(builder.gep(data, [at]), vector.type.as_pointer())
    builder.store(vector, place, align=4)


def _emit_splat(builder: Any, kind: Any, data: Any, at: Any) -> Any:
    number, lane = builder.load(builder.gep(data, [at])), ir.IntType(32)
    first = builder.insert_element(kind(ir.Undefined), number, lane(0))
    return builder.shuffle_vector(first, first, ir.VectorType(lane, WIDTH)(None))


def _vector_from(buffer: Any, at: Any) -> Vector | None:
    flat = isinstance(buffer, types.Array) and buffer.ndim == 1 and buffer.layout == "C"
    return Vector(buffer.dtype, WIDTH) if flat and isinstance(at, types.Integer) else None


def _nothing_from(buffer: Any, at: Any, vector: Any) -> Any:
    return types.none if _vector_from(buffer, at) == vector else None


@instruction(_vector_from, _emit_load)
def load(buffer: np.ndarray, at: int) -> Any:
    """Return the vector of `buffer[at : at + WIDTH]`."""
    return buffer[at + np.arange(WIDTH)]


@instruction(_vector_from, _emit_splat)
def splat(buffer: np.ndarray, at: int) -> Any:
    """Return the vector that has `buffer[at]` in every lane."""
    return np.full(WIDTH, buffer[at])


@instruction(_nothing_from, _emit_store)
def store(buffer: np.ndarray, at: int, vector: Any) -> None:
    """Write a vector to `buffer[at : at + WIDTH]`."""
    buffer[at + np.arange(WIDTH)] = vector


@instruction(lambda buffer: _vector_from(buffer, types.int64), lambda _, kind, data: kind(None))
def zeros(buffer: np.ndarray) -> Any:
    """Return a vector of zeros, of the same dtype as a buffer."""
    return np.zeros(WIDTH, buffer.dtype)


def _same_vectors(a: Any, b: Any) -> Vector | None:
    return a if isinstance(a, Vector) and a == b else None


@instruction(_same_vectors, intrinsic("maximum"))
def maximum(a: Any, b: Any) -> Any:
    """Return the greater in each lane, or NaN if either is."""
    return np.maximum(a, b)


def _emit_lane_sum(builder: Any, kind: Any, vector: Any) -> Any:
    name = f"llvm.vector.reduce.fadd.v{vector.type.count}{kind.intrinsic_name}"
    signature = ir.FunctionType(kind, [kind, vector.type])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, [kind(-0.0), vector], fastmath=["reassoc"])


@instruction(lambda vector: vector.dtype if isinstance(vector, Vector) else None, _emit_lane_sum)
def lane_sum(vector: Any) -> Any:
    """Return the sum of a vector's lanes. It takes several instructions: keep it out of a loop."""
    return np.add.reduce(vector)


def _teach_numba(operation: Any, opcode: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, opcode)(*values)

    type_callable(operation)(lambda context: _same_vectors)
    lower_builtin(operation, Vector, Vector)(emit)


for _name in "add", "sub", "mul":
    _teach_numba(getattr(operator, _name), f"f{_name}")
    _teach_numba(getattr(operator, f"i{_name}"), f"f{_name}")


def aligned(size: int, dtype: Any) -> np.ndarray:
    """Return scratch space that starts on a cache line, so that no vector straddles two."""
    space = np.empty(size + 16, dtype)
    start = -np.int64(space.ctypes.data) % 64 // space.itemsize
    return space[start : start + size]
