"""A wide load for `numba.cuda`, which has none of its own: 16 bytes in one instruction."""

from typing import Any

from llvmlite import ir
from numba import cuda, types
from numba.cuda.extending import intrinsic

FOUR = 4


@intrinsic
def _vector_at(context: Any, array: Any, index: Any) -> Any:
    result = types.UniTuple(array.dtype, FOUR)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        vector_type = ir.VectorType(ir.FloatType(), FOUR)
        place = builder.bitcast(builder.gep(data, [arguments[1]]), vector_type.as_pointer())
        vector = builder.load(place, align=16)
        lanes = [builder.extract_element(vector, ir.IntType(32)(n)) for n in range(FOUR)]
        return context.make_tuple(builder, result, lanes)

    return result(array, types.int64), generate


_vector_at.is_wide_load = True  # By this, the kernel checker knows to stand in for it.


@cuda.jit(device=True)
def load_four(array: Any, index: int) -> tuple[float, float, float, float]:
    """Return `array[index]` and the next three, from a flat global array of float32s.

    The index must be a multiple of 4.
    """
    return _vector_at(array, index)
