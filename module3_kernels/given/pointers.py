"""Raw memory for generated CPU code, and the instructions that let threads share out a step."""

import operator
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

from module3_kernels.given.instructions import instruction

WORD = ir.IntType(64)


class Pointer(types.Type):
    """Pointers with different tags never reach the same element, and LLVM is told so."""

    def __init__(self, dtype: Any, tag: int) -> None:
        self.dtype, self.tag = dtype, tag
        super().__init__(f"Pointer({dtype}, {tag})")


@register_model(Pointer)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer: Pointer) -> None:
        super().__init__(manager, pointer, manager[pointer.dtype].get_data_type().as_pointer())


@templates.infer_global(operator.getitem)
@templates.infer_global(operator.setitem)
class _Indexing(templates.AbstractTemplate):
    def generic(self, args: Any, keywords: Any) -> Any:
        if not isinstance(pointer := args[0], Pointer):
            return None
        if len(args) == 2:
            return pointer.dtype(pointer, types.intp)
        return types.none(pointer, types.intp, pointer.dtype)


def _tagged(builder: Any, access: Any, pointer: Pointer) -> Any:
    metadata = builder.module.add_metadata
    kind = metadata([f"operand {pointer.tag}", metadata(["operands"]), WORD(0)])
    access.set_metadata("tbaa", metadata([kind, kind, WORD(0)]))
    return access


@lower_builtin(operator.getitem, Pointer, types.Integer)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = signature.args[0]
    data = _tagged(builder, builder.load(builder.gep(values[0], values[1:], True)), pointer)
    return context.data_model_manager[pointer.dtype].from_data(builder, data)


@lower_builtin(operator.setitem, Pointer, types.Integer, types.Any)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> None:
    pointer = signature.args[0]
    data = context.data_model_manager[pointer.dtype].as_data(builder, values[2])
    _tagged(builder, builder.store(data, builder.gep(values[0], values[1:2], True)), pointer)


def _native(name: str, result: Any, emit: Any) -> Any:
    def function(*args: Any) -> Any:
        raise RuntimeError("generated kernels need Numba: unset NUMBA_DISABLE_JIT to use jit")

    function.__name__ = name
    return instruction(result, emit)(function)


def _emit_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.inttoptr(values[0], context.get_value_type(signature.return_type))


@cache
def pointer_maker(dtype: str, tag: int | None) -> Any:
    """Return the function that makes a pointer of an address. With no tag, `carray` takes it."""
    element = types.boolean if dtype == "bool" else getattr(types, dtype)
    kind = types.CPointer(element) if tag is None else Pointer(element, tag)
    return _native(f"pointer_{dtype}_{tag}", lambda address: kind, _emit_pointer)


def _emit_call(context: Any, builder: Any, signature: Any, values: Any) -> None:
    function = ir.FunctionType(ir.VoidType(), [WORD] * 3)
    builder.call(builder.inttoptr(values[0], function.as_pointer()), values[1:])


def _emit_increment(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.atomic_rmw(
        "add", builder.inttoptr(values[0], WORD.as_pointer()), WORD(1), "acq_rel"
    )


def _emit_peek(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load_atomic(builder.inttoptr(values[0], WORD.as_pointer()), "acquire", 8)


def _emit_extreme(name: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = values[0].type
        full_name, function = (
            f"llvm.{name}.{kind.intrinsic_name}",
            ir.FunctionType(kind, [kind] * 2),
        )
        return builder.call(
            cgutils.get_or_insert_function(builder.module, function, full_name), values
        )

    return emit


call = _native("call", lambda function, arguments, start, stop: types.none, _emit_call)
increment = _native(
    "increment", lambda address: types.int64, _emit_increment
)  # Gives the old count.
peek = _native("peek", lambda address: types.int64, _emit_peek)

# Ways to fold floats that LLVM recognises, and so can vectorise.
FOLDS = {
    name: _native(name, lambda a, b: a, _emit_extreme(name)) for name in ("maximum", "minimum")
}
FOLDS["add"] = _native(
    "add", lambda a, b: a, lambda _, ir, __, ab: ir.fadd(*ab, flags=["reassoc", "nsz"])
)
