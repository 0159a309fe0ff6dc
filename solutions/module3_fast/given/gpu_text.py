"""How generated GPU code spells its steps, and the function that goes round them.

Where C and the CPU back end would disagree, the CPU's meaning is spelled out: integers wrap and
divide downwards, and a float that no integer can hold becomes the lowest one.
"""

import math
import re
from collections.abc import Sequence
from ctypes import c_int32, c_int64
from typing import NamedTuple

from module0_operators.given.dtypes import DType
from module0_operators.given.expression import FUNCTIONS, Expr, steps
from module2_tensors.given.geometry import span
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
#define thread ((Index)blockIdx.x * (Index)blockDim.x + (Index)threadIdx.x)"""
THREADS, WARP = 256, 32  # In a block, and in each of its groups that run in step.
MOST_TERMS = 1024  # That one thread may add to a float32 total.
LARGE = 2**30  # Any number below this fits 32 bits, even after it is rounded up to whole blocks.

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


class Launchable(NamedTuple):
    """A kernel, and the nest whose `arguments` it takes."""

    nest: Nest
    source: str
    blocks: int
    sharing: Sharing | None = None

    @property
    def words(self) -> list[int]:
        return [*index_text.arguments(self.nest), *(self.sharing or ())]

    @property
    def parameters(self) -> list[c_int64 | c_int32]:
        pointers, index = len(self.nest.operands), c_int64 if is_large(self.nest) else c_int32
        return [(c_int64 if n < pointers else index)(word) for n, word in enumerate(self.words)]


def is_large(nest: Nest) -> bool:
    """Return whether a nest needs indices of 64 bits, which a GPU is slow to divide."""
    counts = nest.product.sizes() if nest.factors else [math.prod(nest.shape)]
    strides = [abs(stride) for layout in nest.layouts for stride in layout.strides]
    jump = nest.lookup.stride if nest.lookup else 0
    return max(*counts, *strides, jump, *map(span, nest.layouts)) >= LARGE


def fixed_sizes(nest: Nest, body: Sequence[str]) -> dict[str, int]:
    """Return the sizes that are worth a compilation each.

    A GPU has no instruction to divide, but a compiler can turn a constant divisor into a shift or a
    multiply. Windows and powers of two come in few sizes, so a step soon stops needing new code.
    """
    divisors = {int(axis) for axis in re.findall(r"[/%]=? *n(\d+)\b", " ".join(body))}
    sizes = {f"n{axis}": nest.shape[axis] for axis in sorted(divisors)}
    return {name: size for name, size in sizes.items() if size <= 7 or size.bit_count() == 1}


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


def function_source(
    nest: Nest, body: list[str], sharing: Sharing | None = None, definitions: Sequence[str] = (),
    blocks_in_a_core: int = 2, fixes_sizes: bool = False,
) -> str:  # fmt: skip
    """Return a whole program, whose `kernel` has this body. A sharing is its last parameters."""
    index = "int64" if is_large(nest) else "int"
    lines = [*TYPES, PRELUDE, f"typedef {index} Index;", *definitions]
    if nest.start and nest.combine:
        terms = math.prod(nest.shape[axis] for axis in nest.folded)
        lines += _combining(nest.combine, math.ceil(terms / sharing.sharers) if sharing else terms)
    fixed = fixed_sizes(nest, body) if fixes_sizes else {}
    body = [*(f"const Index {name} = {size};" for name, size in fixed.items()), *body]
    names = [*index_text.parameters(nest), *(Sharing._fields if sharing else ())]
    pointers = [f"{operand.dtype} *__restrict__ p{n}" for n, operand in enumerate(nest.operands)]
    numbers = [f"Index {'unused_' * (name in fixed)}{name}" for name in names]
    lines += [f'extern "C" __global__ void __launch_bounds__({THREADS}, {blocks_in_a_core})']
    lines += [f"kernel({', '.join(pointers + numbers)}) {{", *indented(body), "}\n"]
    return "\n".join(lines)
