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
    raise NotImplementedError("query_gradient")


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
    raise NotImplementedError("key_and_value_gradients")
