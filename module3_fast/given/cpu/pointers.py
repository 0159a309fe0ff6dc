"""Raw memory for generated CPU code, and the instructions that only it needs."""

import operator
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import lower_builtin, models, register_model

from module0_operators.given.dtypes import DType
from module3_fast.given.compiling import compiled
from module3_fast.given.cpu.instructions import instruction, intrinsic

WORD = ir.IntType(64)
ALL = 1 << 60  # The length of an array that is known only by its address.


class Pointer(numba.types.CPointer):
    """Pointers in different `addrspace`s never reach the same element, and LLVM is told so."""


register_model(Pointer)(models.PointerModel)


@lower_builtin(operator.getitem, Pointer, numba.types.Integer)
@lower_builtin(operator.setitem, Pointer, numba.types.Integer, numba.types.Any)
def _access(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer, metadata = signature.args[0], builder.module.add_metadata
    model, place = context.data_model_manager[pointer.dtype], builder.gep(values[0], values[1:2], 1)
    stored = [model.as_data(builder, value) for value in values[2:]]
    access = builder.store(*stored, place) if stored else builder.load(place)
    kind = metadata([f"operand {pointer.addrspace}", metadata(["operands"]), WORD(0)])
    access.set_metadata("tbaa", metadata([kind, kind, WORD(0)]))
    return None if stored else model.from_data(builder, access)


@cache
def pointer_maker(dtype: str, space: int) -> Any:
    """Return the function that makes a pointer of an address."""

    def make(address: int) -> None:
        """Only compiled code can do this."""

    make.__name__ = f"pointer_{dtype}_{space}"
    pointer = Pointer(numba.from_dtype(DType(dtype).storage), space)
    return instruction(lambda _: pointer, lambda builder, to, at: builder.inttoptr(at, to))(make)


def _emit_call(builder: Any, _: Any, function: Any, *arguments: Any) -> None:
    signature = ir.FunctionType(ir.VoidType(), [WORD] * 3)
    builder.call(builder.inttoptr(function, signature.as_pointer()), arguments)


@instruction(lambda function, arguments, start, stop: numba.void, _emit_call)
def call(function: int, arguments: int, start: int, stop: int) -> None:
    """Run a compiled kernel, given its address and that of its arguments."""
    raise RuntimeError("generated kernels need Numba: unset NUMBA_DISABLE_JIT to use jit")


def _launch_all(launches: Any) -> None:
    """Each row has the address of some compiled code, and that of its arguments."""
    for function, arguments, extent, parts in launches:
        if parts == 1:
            call(function, arguments, 0, extent)
        else:
            for part in numba.prange(parts):
                done = extent * np.int64(part)
                call(function, arguments, done // parts, (done + extent) // parts)


launch_all = compiled(_launch_all, parallel=True)


def _fold(meaning: np.ufunc, emit: Any) -> Any:
    def fold(a: float, b: float) -> float:
        return float(meaning(a, b))

    fold.__name__ = meaning.__name__
    return instruction(lambda a, b: a, emit)(fold)


# The ways to fold floats that LLVM recognises, and so can vectorise.
FOLDS = [_fold(meaning, intrinsic(meaning.__name__)) for meaning in (np.maximum, np.minimum)]
FOLDS += [_fold(np.add, lambda builder, _, a, b: builder.fadd(a, b, flags=["reassoc", "nsz"]))]
