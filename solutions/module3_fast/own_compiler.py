"""A blank page: write a lazy compiler that fuses and replays, to a design of your own.

Use no NumPy, none of the given code and none of your other tasks. The tests use only what follows.

An *array* is a matrix that the caller owns. It has a `shape` of two sizes, and `a[i, j]` reads or
writes one float. `allocate(shape)` returns a new one, whose elements are not yet set.

`jit(step, allocate)` returns a function of arrays. It calls `step` with a stand-in for each, and
`step` returns a stand-in or a tuple of them. The function returns a new array for each of those, in
the same way. It changes neither its arguments nor anything that it has returned before.

A stand-in has a `shape`, and makes others, as in NumPy. No test overflows, or divides by 0.

- by `+`, `-`, `*` and `/`, which broadcast axes of size 1, and take a plain number on either side;
- by `-x`, `x.exp()`, `x.relu()` and `x.T`;
- by `x.sum(0)` and `x.sum(1)`, which keep that axis with size 1, and by `@`.

Shapes that do not fit raise ValueError. A step may be 2,000 operations long. And it is compiled:

1. **Replay.** `step` is called just once for each combination of its arguments' shapes.
2. **Fusion.** Only a result, a sum, a product or a product's factor may have memory that grows with
   its size, and that comes from `allocate`.
3. **No work twice.** A sum or a product is worked out once, even if it is written twice. The work
   for one result shares its reads, so `x * x + x` reads each element of x once.
4. **No work in vain.** What leads to no result is never worked out.
"""

# SOLUTION
import math
from collections.abc import Callable
from typing import Any

Shape = tuple[int, int]
Index = tuple[str, str]  # The text of a row and of a column.
SPELLING = {"neg": "-{}", "exp": "exp({})", "relu": "max({}, 0.0)"}
SPELLING |= {sign: f"{{}} {sign} {{}}" for sign in "+-*/"}
FOLDS = "sum", "@"


class Lazy:
    """A node of the graph. Equal work is one object, which `known` finds."""

    def __init__(
        self, known: dict[object, "Lazy"], op: str, shape: Shape, sources: tuple["Lazy", ...],
        detail: Any,
    ) -> None:  # fmt: skip
        self.known, self.op, self.shape = known, op, shape
        self.sources, self.detail = sources, detail
        self.name = f"a{len(known)}"  # Of its array, if it gets one.

    def make(self, op: str, shape: Shape, *sources: "Lazy", detail: Any = None) -> "Lazy":
        return node(self.known, op, shape, sources, detail)

    def combine(self, sign: str, *operands: "Lazy | float") -> "Lazy":
        a, b = (
            x if isinstance(x, Lazy) else self.make("number", (1, 1), detail=repr(float(x)))
            for x in operands
        )
        if any(1 != m != n != 1 for m, n in zip(a.shape, b.shape)):
            raise ValueError(f"cannot broadcast shapes {a.shape} and {b.shape}")
        return self.make(sign, (max(a.shape[0], b.shape[0]), max(a.shape[1], b.shape[1])), a, b)

    def __add__(self, other: "Lazy | float") -> "Lazy":
        return self.combine("+", self, other)

    def __sub__(self, other: "Lazy | float") -> "Lazy":
        return self.combine("-", self, other)

    def __mul__(self, other: "Lazy | float") -> "Lazy":
        return self.combine("*", self, other)

    def __truediv__(self, other: "Lazy | float") -> "Lazy":
        return self.combine("/", self, other)

    def __rsub__(self, other: float) -> "Lazy":
        return self.combine("-", other, self)

    def __rtruediv__(self, other: float) -> "Lazy":
        return self.combine("/", other, self)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Lazy":
        return self.make("neg", self.shape, self)

    def exp(self) -> "Lazy":
        return self.make("exp", self.shape, self)

    def relu(self) -> "Lazy":
        return self.make("relu", self.shape, self)

    @property
    def T(self) -> "Lazy":
        return self.make("T", (self.shape[1], self.shape[0]), self)

    def sum(self, axis: int) -> "Lazy":
        shape = (self.shape[0], 1) if axis else (1, self.shape[1])
        return self.make("sum", shape, self, detail=axis)

    def __matmul__(self, other: "Lazy") -> "Lazy":
        if self.shape[1] != other.shape[0]:
            raise ValueError(f"cannot multiply shapes {self.shape} and {other.shape}")
        return self.make("@", (self.shape[0], other.shape[1]), self, other)


def node(
    known: dict[object, Lazy], op: str, shape: Shape, sources: tuple[Lazy, ...], detail: Any
) -> Lazy:
    key = op, sources, detail
    if key not in known:
        known[key] = Lazy(known, op, shape, sources, detail)
    return known[key]


def at(x: Lazy, index: Index) -> tuple[Lazy, Index]:
    """Along an axis of size 1 the index is always 0, which is all that broadcasting is."""
    return x, (index[0] if x.shape[0] > 1 else "0", index[1] if x.shape[1] > 1 else "0")


def element_lines(
    wanted: list[tuple[Lazy, Index]], stored: set[Lazy]
) -> tuple[list[str], list[str]]:
    """Return lines that work out some elements from what is stored, and the names of those."""
    names: dict[tuple[Lazy, Index], str] = {}
    lines, stack = [], list(wanted)
    while stack:
        x, (i, j) = element = stack[-1]
        inner = (j, i) if x.op == "T" else (i, j)
        parts = [] if x in stored else [at(source, inner) for source in x.sources]
        if missing := [part for part in parts if part not in names]:
            stack += missing
            continue
        stack.pop()
        if element not in names:
            names[element] = f"v{len(names)}"
            if x in stored:
                text = f"{x.name}[{i}, {j}]"
            elif x.op == "number":
                text = x.detail
            else:
                text = SPELLING.get(x.op, "{}").format(*(names[part] for part in parts))
            lines.append(f"{names[element]} = {text}")
    return lines, [names[element] for element in wanted]


def kernel_lines(x: Lazy, target: str, stored: set[Lazy]) -> list[str]:
    """Return the loops that fill a new array with a node, and all that is fused into it."""
    if x in stored or x.op not in FOLDS:
        body, (value,) = element_lines([at(x, ("i", "j"))], stored)
    else:
        first = x.sources[0]
        if x.op == "@":
            length, terms = first.shape[1], [at(first, ("i", "k")), at(x.sources[1], ("k", "j"))]
        else:
            length, terms = (
                first.shape[x.detail],
                [at(first, ("i", "k") if x.detail else ("k", "j"))],
            )
        term, factors = element_lines(terms, stored)
        term.append(f"total += {' * '.join(factors)}")
        body, value = ["total = 0.0", f"for k in range({length}):", *indented(term)], "total"
    body.append(f"{target}[i, j] = {value}")
    loops = [f"for i in range({x.shape[0]}):", f"    for j in range({x.shape[1]}):"]
    return [f"{target} = allocate({x.shape})", *loops, *indented(indented(body))]


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def source_of(inputs: list[Lazy], results: list[Lazy]) -> str:
    graph = list(results[0].known.values())  # Sources come before their users.
    live = set(results)
    for x in reversed(graph):
        live.update(x.sources if x in live else ())

    lines, stored = [], set(inputs)
    for x in graph:
        if x in live and x not in stored and (x.op in FOLDS or x in results):
            lines += kernel_lines(x, x.name, stored)
            stored.add(x)
    returned, spoken_for = [], set(inputs)
    for n, x in enumerate(results):
        returned.append(f"copy{n}" if x in spoken_for else x.name)
        if x in spoken_for:
            lines += kernel_lines(x, returned[-1], stored)
        spoken_for.add(x)
    header = f"def program({', '.join(x.name for x in inputs)}):"
    return "\n".join([header, *indented([*lines, f"return {', '.join(returned)},"])])


def jit(step: Callable[..., Any], allocate: Callable[[Shape], Any]) -> Callable[..., Any]:
    programs: dict[tuple[Shape, ...], Callable[..., Any]] = {}

    def compile_for(shapes: tuple[Shape, ...]) -> Callable[..., Any]:
        known: dict[object, Lazy] = {}
        inputs = [node(known, "input", shape, (), n) for n, shape in enumerate(shapes)]
        result = step(*inputs)
        is_tuple = isinstance(result, tuple)
        scope: dict[str, Any] = {"allocate": allocate, **vars(math)}
        exec(source_of(inputs, list(result) if is_tuple else [result]), scope)
        program = scope["program"]
        return program if is_tuple else lambda *arrays: program(*arrays)[0]

    def jitted(*arrays: Any) -> Any:
        shapes = tuple(array.shape for array in arrays)
        if shapes not in programs:
            programs[shapes] = compile_for(shapes)
        return programs[shapes](*arrays)

    return jitted
