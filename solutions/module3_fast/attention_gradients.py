"""The backward pass of tiled attention. The weights were never kept, so it makes them again.

With the forward pass's notes, any one weight comes from its own score alone:

    weight[q, k] = exp(query[q] . key[k] + mask[q, k] - highest[q]) * share[q]
    slope[q, k]  = weight[q, k] * (grad[q] . value[k] - drift[q])       the gradient of that score

`grad` is the gradient of `out`. `notes` is (queries, 3), and holds `highest`, `share` (which is
1 / total) and `drift` (which is `grad[q] . out[q]`).

A query's gradient is a sum over keys, and a key's is a sum over queries. So there are two passes.
In each, a lane owns the gradient that it adds up, and threads can share the work with no race. As
in `attend`, scratch space must not grow with either length, and a hidden block costs no product.
"""

from module3_fast.given.panels import (
    STEP,
    Matrix,
    band,
    exponentiate,
    hides_all,
    new_panel,
    pack,
    splat_at,
    transposed,
    unpack,
)
from module3_fast.given.vector import WIDTH, load, store
from module3_fast.tiled_attention import add_product


def query_gradient(
    out: Matrix, grad: Matrix, notes: Matrix, query: Matrix, key: Matrix, value: Matrix,
    mask: Matrix,
) -> None:  # fmt: skip
    """Overwrite `out` with `slope @ key`. Give each lane a query, and take `STEP` keys at a time.

    >>> import numpy as np
    >>> from module3_fast.given.panels import as_matrix
    >>> out, ramp = np.zeros((1, 1), "float32"), np.float32([[0], [4]])
    >>> given = [[1]], [[0, 0.5, 2]], [[0]], ramp, ramp, [[0, 0]]
    >>> query_gradient(as_matrix(out), *(as_matrix(np.float32(x)) for x in given))
    >>> out.tolist()
    [[4.0]]
    """
    # SOLUTION
    queries, grads, own = new_panel(query.width), new_panel(grad.width), new_panel(3)
    powers, slopes, sums = new_panel(STEP), new_panel(STEP), new_panel(key.width)
    for first in range(0, query.height, WIDTH):
        pack(queries, transposed(band(query, first, WIDTH)))
        pack(grads, transposed(band(grad, first, WIDTH)))
        pack(own, transposed(band(notes, first, WIDTH)))
        highest, share, drift = load(own, 0), load(own, WIDTH), load(own, 2 * WIDTH)
        own_mask = transposed(band(mask, first, WIDTH))
        sums.fill(0)
        for k in range(0, key.height, STEP):
            keys = band(key, k, STEP)
            pack(powers, band(own_mask, k, STEP))
            if hides_all(powers, keys.height):
                continue
            add_product(powers, keys, queries)
            for at in range(0, keys.height * WIDTH, WIDTH):
                store(powers, at, load(powers, at) - highest)
            exponentiate(powers[: keys.height * WIDTH])
            slopes.fill(0)
            add_product(slopes, band(value, k, STEP), grads)
            for at in range(0, keys.height * WIDTH, WIDTH):
                store(slopes, at, load(powers, at) * share * (load(slopes, at) - drift))
            add_product(sums, transposed(keys), slopes)
        unpack(transposed(band(out, first, WIDTH)), sums)


def key_and_value_gradients(
    key_out: Matrix, value_out: Matrix, grad: Matrix, notes: Matrix, query: Matrix, key: Matrix,
    value: Matrix, mask: Matrix,
) -> None:  # fmt: skip
    """Overwrite `key_out` with `slope.T @ query`, and `value_out` with `weight.T @ grad`.

    Give each lane a key, and take `STEP` queries at a time. One set of weights must serve both.

    >>> import numpy as np
    >>> from module3_fast.given.panels import as_matrix
    >>> outs = np.zeros((2, 2, 1), "float32")
    >>> given = [[1]], [[0, 0.5, 2]], [[3]], [[0], [0]], [[0], [4]], [[0, 0]]
    >>> key_and_value_gradients(*map(as_matrix, outs), *(as_matrix(np.float32(x)) for x in given))
    >>> outs.tolist()
    [[[-3.0], [3.0]], [[0.5], [0.5]]]
    """
    # SOLUTION
    keys, values = new_panel(key.width), new_panel(value.width)
    key_sums, value_sums = new_panel(key.width), new_panel(value.width)
    weights, slopes = new_panel(STEP), new_panel(STEP)
    for first in range(0, key.height, WIDTH):
        pack(keys, transposed(band(key, first, WIDTH)))
        pack(values, transposed(band(value, first, WIDTH)))
        own_mask = transposed(band(transposed(mask), first, WIDTH))
        key_sums.fill(0)
        value_sums.fill(0)
        for q in range(0, query.height, STEP):
            queries, grads, own = band(query, q, STEP), band(grad, q, STEP), band(notes, q, STEP)
            pack(weights, band(own_mask, q, STEP))
            if hides_all(weights, queries.height):
                continue
            add_product(weights, queries, keys)
            for i in range(queries.height):
                store(weights, i * WIDTH, load(weights, i * WIDTH) - splat_at(own, i, 0))
            exponentiate(weights[: queries.height * WIDTH])
            slopes.fill(0)
            add_product(slopes, grads, values)
            for i in range(queries.height):
                weight = load(weights, i * WIDTH) * splat_at(own, i, 1)
                store(weights, i * WIDTH, weight)
                store(slopes, i * WIDTH, weight * (load(slopes, i * WIDTH) - splat_at(own, i, 2)))
            add_product(value_sums, transposed(grads), weights)
            add_product(key_sums, transposed(queries), slopes)
        unpack(transposed(band(key_out, first, WIDTH)), key_sums)
        unpack(transposed(band(value_out, first, WIDTH)), value_sums)
