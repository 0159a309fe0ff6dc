"""The matmul that `jit` writes for a GPU, in parts: load, multiply, and finish.

It must take a convolution's windows where they lie, and end with whatever was fused into it, so it
is generated. Each function here returns lines of C. Only `multiply` knows how products are made,
so tensor cores can take its place later, and the other parts stay as they are.

Read `given/gpu_tiles.py` first: it lists the names that your C may use. Put each part's own
variables inside braces, since a part may appear twice in one kernel.
"""

from module3_fast.given.gpu_text import THREADS, count
from module3_fast.given.gpu_tiles import Factor, Multiplier, Tiling
from module3_fast.given.source import indented
from module3_fast.render_c import statements, unravel


def position(factor: Factor, n: str) -> str:
    """Declare `along` and `depth`: where in a tile this thread's `held.at[n]` belongs.

    Count through the tile in the direction of the factor's memory. If the factor `is_wide`, each
    thread has RUN neighbours. If not, it is neighbouring threads that have neighbours, for each n.
    The text `n` may be any expression.
    """
    # SOLUTION
    number = f"(threadIdx.x * RUN + ({n}))"
    if not factor.is_wide:
        number = f"(threadIdx.x + {THREADS} * ({n}))"
    if factor.runs_along_depth:
        return f"int along = {number} / DEPTH, depth = {number} % DEPTH;"
    return f"int along = {number} % TILE, depth = {number} / TILE;"


def fetch(factor: Factor, start: str) -> list[str]:
    """Load this thread's share of the tile that begins at depth `start` into `{name}_held`.

    Beyond the factor's edges, read nothing and hold 0. A wide Run never crosses an edge, and must
    be loaded in one piece. `unravel` makes the indices that `factor.element` needs.
    """
    # SOLUTION
    held = f"{factor.name}_held"
    load = f"{held} = AS(Run, {factor.element});"
    if not factor.is_wide:
        load = f"{held}.at[n] = {factor.element};"
    one = [
        position(factor, "n"),
        f"Index outer = {factor.first} + along, k = {start} + depth;",
        *unravel("outer", factor.outer),
        *unravel("k", factor.inner),
        f"if (outer < {count(factor.outer)} && k < inner) {load}",
    ]
    times = "1" if factor.is_wide else "RUN"
    return [f"REPEAT(n, RUN) {held}.at[n] = 0;", f"REPEAT(n, {times}) {{", *indented(one), "}"]


def stash(factor: Factor, buffer: str) -> list[str]:
    """Store `{name}_held` in a tile: in one piece, if its elements are neighbours there too."""
    # SOLUTION
    held, place = f"{factor.name}_held", factor.tile(buffer, "along", "depth")
    if factor.is_wide and factor.runs_along_depth == factor.is_tile_depth_last:
        return [f"{{ {position(factor, '0')} AS(Run, {place}) = {held}; }}"]
    return ["REPEAT(n, RUN) {", *indented([position(factor, "n"), f"{place} = {held}.at[n];"]), "}"]


def multiply(tiling: Tiling) -> Multiplier:
    """Return the plain way to multiply tiles, in which each thread has EACH rows and EACH columns.

    At each depth, read those from the tiles a Strip at a time, with no bank conflict, and make all
    EACH x EACH products from registers. Nothing is fused unless you ask: use `fmaf(a, b, sum)`, or
    `fma` if `tiling.dtype` is float64. Which results a thread has is your choice.
    """

    # SOLUTION
    def spread(number: str, i: str) -> str:
        """Sixteen threads have a strip each, side by side. Then come their second strips."""
        return f"(({i}) / STRIP * 16 + {number}) * STRIP + ({i}) % STRIP"

    y, x = "threadIdx.x / 16", "threadIdx.x % 16"
    fused = "fma" if tiling.dtype == "float64" else "fmaf"
    a, b = "a[i / STRIP].at[i % STRIP]", "b[j / STRIP].at[j % STRIP]"
    lines = [
        "REPEAT(depth, DEPTH) {",
        "    Strip a[EACH / STRIP], b[EACH / STRIP];",
        "    REPEAT(s, EACH / STRIP) {",
        f"        a[s] = AS(Strip, {tiling.left.tile('now', spread(y, 's * STRIP'), 'depth')});",
        f"        b[s] = AS(Strip, {tiling.right.tile('now', spread(x, 's * STRIP'), 'depth')});",
        "    }",
        "    REPEAT(i, EACH) REPEAT(j, EACH)",
        f"        sums[i * EACH + j] = {fused}({a}, {b}, sums[i * EACH + j]);",
        "}",
    ]
    return Multiplier(lines, spread(y, "n / EACH"), spread(x, "n % EACH"))


def main_loop(tiling: Tiling, step: list[str]) -> list[str]:
    """Go along the whole inner axis, and run `step` on each pair of tiles, in the buffer `now`.

    The next pair must be on its way from memory while `step` runs, and there may be only one
    `__syncthreads()` for each pair. Declare `now` yourself.
    """
    # SOLUTION
    left, right = tiling.left, tiling.right
    body = [
        "int now = done / DEPTH % 2;",
        *stash(left, "now"),
        *stash(right, "now"),
        "__syncthreads();",
        *fetch(left, "done + DEPTH"),
        *fetch(right, "done + DEPTH"),
        *step,
    ]
    loop = "for (Index done = 0; done < inner; done += DEPTH) {"
    return [*fetch(left, "0"), *fetch(right, "0"), loop, *indented(body), "}"]


def finish(tiling: Tiling, multiplier: Multiplier) -> list[str]:
    """Run the nest's `statements` on each of this thread's sums that lies inside the result.

    They read it from a variable `product`, of the dtype of the nest's operand 0.
    """
    # SOLUTION
    nest, axes = tiling.nest, tiling.axes
    body = [
        f"Index row = top + {multiplier.row}, column = side + {multiplier.column};",
        f"if (row >= {count(axes.rows)} || column >= {count(axes.columns)}) continue;",
        *unravel("row", axes.rows),
        *unravel("column", axes.columns),
        f"{nest.operands[0].dtype} product = sums[n];",
        *statements(nest),
    ]
    return ["REPEAT(n, EACH * EACH) {", *indented(body), "}"]
