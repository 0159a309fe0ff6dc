"""Attention, without ever holding the square of scores.

    out = softmax(query @ key.T + mask) @ value

A sequence of 10,000 has a hundred million scores, for each head. Make a few hundred at a time, use
them while they are in the first-level cache, and forget them. `scaled_dot_product_attention` uses
this file once it and `attention_gradients.py` are written.

Read `given/panels.py` first. Here each lane of a vector belongs to one query, so everything is
transposed: a panel of scores has a row for each key.
"""

import numpy as np

from module3_fast.given.panels import (
    LOWEST,
    STEP,
    Matrix,
    band,
    hides_all,
    new_panel,
    pack,
    transposed,
    unpack,
)
from module3_fast.given.vector import ROWS, WIDTH, load, store
from module3_fast.online_softmax import absorb
from module3_fast.register_tile import multiply_tile


def add_product(out: np.ndarray, matrix: Matrix, panel: np.ndarray) -> None:
    """Add `matrix @ panel` to the panel `out`, with `multiply_tile`.

    The last tile may reach past the matrix's height: its tables and `new_panel` leave room for
    that. No step may go past its width.

    >>> from module3_fast.given.panels import as_matrix
    >>> out = new_panel(2)
    >>> add_product(out, as_matrix(np.float32([[1, 2], [3, 4]])), new_panel(2) + 1)
    >>> out[: 2 * WIDTH : WIDTH].tolist()
    [3.0, 7.0]
    """
    raise NotImplementedError("add_product")


def attend(
    out: Matrix, notes: Matrix, query: Matrix, key: Matrix, value: Matrix, mask: Matrix
) -> None:
    """Overwrite `out` with the attention of one head. The queries are scaled already.

    `mask` is (queries, keys), and is added to the scores. A query from which it hides every key
    gets zeros. `notes` is (queries, 2), for the backward pass: write each query's highest score,
    and 1 / its total. If it sees nothing, those are `LOWEST` and 0.

    Work on `WIDTH` queries and `STEP` keys at a time, in scratch space that does not grow with
    either length. Do not read the keys or the values of a block that is all hidden.

    >>> from module3_fast.given.panels import as_matrix
    >>> out, notes, same = np.zeros((3, 2, 2), "float32")
    >>> value, mask = np.float32([[2, 0], [4, 2]]), np.float32([[0, -np.inf], [0, 0]])
    >>> attend(*map(as_matrix, (out, notes, same, same, value, mask)))
    >>> out.tolist(), notes.tolist()
    ([[2.0, 0.0], [3.0, 1.0]], [[0.0, 1.0], [0.0, 0.5]])
    """
    raise NotImplementedError("attend")
