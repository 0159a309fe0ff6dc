"""Another way to multiply two tiles: on tensor cores, where a whole warp makes one small product.

    mma(&sums[first], a, b);        with  unsigned a[4], b[2]

adds 16 x 8 results to `sums[first]` up to `sums[first + 3]` of the warp's 32 lanes, and goes 8
*words* along the depth. A word is 32 bits: two halves, or one TF32. Each lane brings a *fragment*
of each matrix. With g = lane / 4 and m = lane % 4:

    a[0]  row g,     word m          b[0]  column g, word m          sums  row    column
    a[1]  row g + 8, word m          b[1]  column g, word m + 4      0, 1  g      2m, 2m + 1
    a[2]  row g,     word m + 4                                      2, 3  g + 8  2m, 2m + 1
    a[3]  row g + 8, word m + 4

`factor.word(buffer, along, number)` reads a word of a tile, which is `DEPTH * 4 / RUN` words deep.
Your `fetch`, `stash`, `main_loop` and `finish` do all the rest. A GPU uses this file for products
of halves as soon as it is written.
"""

from module3_fast.given.gpu_tiles import Multiplier, Tiling


def multiply_on_tensor_cores(tiling: Tiling) -> Multiplier:
    """Return a Multiplier in which the block's 8 warps share the TILE x TILE results.

    Each warp has a patch of `EACH / 2` by `EACH / 2` of those small products, and may read each
    word that it needs only once. The trap is that all a warp's lanes must make every call.
    """
    # SOLUTION
    g, m, warp = "threadIdx.x % 32 / 4", "threadIdx.x % 4", "threadIdx.x / 32"
    row, column = f"{warp} / 4 * (TILE / 2)", f"{warp} % 4 * (TILE / 4)"  # Of the warp's patch.
    left = tiling.left.word("now", f"{row} + 16 * i + {g} + w % 2 * 8", f"{m} + w / 2 * 4 + 8 * d")
    right = tiling.right.word("now", f"{column} + 8 * j + {g}", f"{m} + w * 4 + 8 * d")
    lines = [
        "REPEAT(d, DEPTH * 4 / RUN / 8) {",
        "    unsigned a[4], b[EACH / 2][2];",
        f"    REPEAT(j, EACH / 2) REPEAT(w, 2) b[j][w] = {right};",
        "    REPEAT(i, EACH / 2) {",
        f"        REPEAT(w, 4) a[w] = {left};",
        "        REPEAT(j, EACH / 2) mma(&sums[(i * EACH / 2 + j) * 4], a, b[j]);",
        "    }",
        "}",
    ]
    return Multiplier(
        lines,
        f"{row} + n / (2 * EACH) * 16 + {g} + n % 4 / 2 * 8",
        f"{column} + n / 4 % (EACH / 2) * 8 + {m} * 2 + n % 2",
    )
