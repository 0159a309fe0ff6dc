"""How generated GPU code spells its steps, and the function that goes round them.

Where C and the CPU back end would disagree, the CPU's meaning is spelled out: integers wrap and
divide downwards, and a float that no integer can hold becomes the lowest one.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from module0_operators.given.dtypes import DType
from module0_operators.given.expression import FUNCTIONS, Expr, steps
from module3_fast.given import index_text
from module3_fast.given.nest import Nest
from module3_fast.given.source import SIGNS, indented

# Macros, since a compiler's own headers may have types of these names.
TYPES = [f"#define {dtype} {dtype.c_name}" for dtype in DType if dtype.c_name != dtype]
PRELUDE = """\
typedef unsigned long long word;
#define inf (1.0 / 0.0)
#define nan (0.0 / 0.0)
#define add_float32 atomicAdd
#define add_float64 atomicAdd
#define add_int64(place, x) atomicAdd((word *)(place), (word)(x))
#define add_bool(place, x) if (x) *(place) = true
#define thread ((int64)blockIdx.x * blockDim.x + threadIdx.x)"""
THREADS = 256  # In a block.
MOST_TERMS = 1024  # That one thread may add to a float32 total.

# Each step, with {0}, {1}... for its arguments. {f} ends the name of a function on float32.
FORMS = {
    **{name: name + "{f}({0})" for name in FUNCTIONS},
    **{name: "{0} " + sign + " {1}" for name, sign in SIGNS.items()},
    "power": "pow{f}({0}, {1})",
    "fmod": "fmod{f}({0}, {1})",
    "abs": "fabs{f}({0})",
    "neg": "-{0}",
    "where": "{0} ? {1} : {2}",
    "cast": "{0}",
    "constant": "{value}",
    "bits_of": "__float_as_uint({0})",
    "with_bits": "__uint_as_float((unsigned){0})",
}
INTEGER_FORMS = FORMS | {
    "add": "(word){0} + {1}",
    "sub": "(word){0} - {1}",
    "mul": "(word){0} * {1}",
    "neg": "-(word){0}",
    "abs": "{0} < 0 ? -(word){0} : {0}",
    "lshift": "(word){0} << {1}",
    "cast": "-0x1p63f < {0} && {0} < 0x1p63f ? (int64){0} : 1ULL << 63",
    "floordiv": "{1} < -1 || {1} > 0 ? {0} / {1} - ({0} % {1} && ({0} ^ {1}) < 0)"
    " : (word){0} * {1}",
}


class Sharing(NamedTuple):
    """How many threads of a block share each fold, and how far apart those are."""

    sharers: int
    spacing: int


def c_lines(formulas: Sequence[Expr], inputs: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return one declaration for each step, and the variables that end up holding the formulas."""
    names = {step: f"v{n}" for n, step in enumerate(steps(formulas))}
    lines = []
    for step, name in names.items():
        if step.op == "input":
            text = inputs[step.value]
        else:
            form = (INTEGER_FORMS if step.dtype == DType.int64 else FORMS)[step.op]
            suffix = "f" if step.dtype == DType.float32 else ""
            text = form.format(*(names[arg] for arg in step.args), f=suffix, value=step.value)
        lines.append(f"{step.dtype} {name} = {text};")
    return lines, [names[formula] for formula in formulas]


def element(nest: Nest, n: int) -> str:
    return "product" if nest.factors and n == 0 else index_text.element(nest, n)


def count(axes: Sequence[int]) -> str:
    return " * ".join(f"n{axis}" for axis in axes) or "1"


def _combining(combine: Expr, terms: int) -> list[str]:
    """Define `Total` and `combine`. If one thread has too many terms, `Total` is wider."""
    dtype = DType(combine.dtype)
    work, (result,) = c_lines([combine], ["a", "b"])
    body = " ".join(work).replace(combine.dtype, "Total")
    return [
        f"typedef {dtype.accumulator if terms > MOST_TERMS else dtype} Total;",
        f"__device__ Total combine(Total a, Total b) {{ {body} return {result}; }}",
    ]


def function_source(nest: Nest, body: list[str], sharing: Sharing | None = None) -> str:
    """Return a whole program, whose `kernel` has this body. A sharing is its last parameters."""
    lines = [*TYPES, PRELUDE]
    if nest.start and nest.combine:
        terms = math.prod(nest.shape[axis] for axis in nest.folded)
        lines += _combining(nest.combine, math.ceil(terms / sharing.sharers) if sharing else terms)
    pointers = [f"{operand.dtype} *__restrict__ p{n}" for n, operand in enumerate(nest.operands)]
    numbers = [f"int64 {name}" for name in index_text.parameters(nest)]
    numbers += [f"int64 {name}" for name in Sharing._fields if sharing]
    lines += [f'extern "C" __global__ void __launch_bounds__({THREADS}, 2)']  # Room for 2 blocks.
    lines += [f"kernel({', '.join(pointers + numbers)}) {{", *indented(body), "}\n"]
    return "\n".join(lines)
