"""Single machine instructions that Python cannot spell, each with a plain twin for debugging."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from module3_kernels.given.compiling import natives

Function = TypeVar("Function", bound=Callable[..., Any])


def instruction(
    result: Callable[..., Any], emit: Callable[..., Any]
) -> Callable[[Function], Function]:
    """Say how a function compiles: to what `emit(context, builder, signature, values)` builds.

    `result` gives its type from those of its arguments.
    """

    def register(function: Function) -> Function:
        natives.add(function)
        type_callable(function)(lambda context: result)
        lower_builtin(function, types.VarArg(types.Any))(emit)
        return function

    return register


def _emit_fma(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = values[0].type
    if isinstance(kind, ir.VectorType):
        name = f"llvm.fmuladd.v{kind.count}{kind.element.intrinsic_name}"
    else:
        name = f"llvm.fmuladd.{kind.intrinsic_name}"
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind] * 3), name
    )
    return builder.call(function, values)


def _emit_bitcast(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.bitcast(values[0], context.get_value_type(signature.return_type))


@instruction(lambda a, b, c: a if a == b == c else None, _emit_fma)
def fma(a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, for three numbers or three vectors of one type, in one instruction."""
    return a * b + c


@instruction(lambda c, a, b: a if a == b else None, lambda _, ir, __, values: ir.select(*values))
def where(condition: bool, a: Any, b: Any) -> Any:
    """Choose between two values of one type, with no jump."""
    return a if condition else b


@instruction(lambda x: types.int32 if x == types.float32 else None, _emit_bitcast)
def bits_of(x: Any) -> Any:
    return np.float32(x).view(np.int32)


@instruction(lambda bits: types.float32 if bits == types.int32 else None, _emit_bitcast)
def float_from(bits: Any) -> Any:
    return np.int32(bits).view(np.float32)
