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
    raise NotImplementedError("multiply_on_tensor_cores")
