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
