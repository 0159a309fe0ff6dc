"""Which nodes share a kernel? This is where fusion is decided.

Every kernel is a trip through memory, so a node should be computed by whoever reads it, and be
stored only if it must. A node's users are the kernels that have it among their `sources`.

Reductions and matmuls are not fused into their readers, which would repeat them for each element.
But a matmul can take its reader with it, to finish each block while that is still in the cache.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from module3_fast.given.graph import Node
from module3_fast.given.kernel import (
    Kernel,
    inline,
    is_cheap,
    kernel_for,
    onto_matmul,
    reads_once,
    stays_with_matmul,
)


def fuse(node: Node, users: Sequence[Kernel], is_output: bool) -> list[Kernel] | None:
    """Return the node's users, changed to compute it, or None if it needs a kernel of its own.

    The users come, and go back, in the order in which they will run, changed or not. Fuse whenever
    all of this can stay true:

    - An output is stored. So is any node that a user still loads, and before that user runs.
    - Work that is not cheap is done once for each element. Cheap work is repeated in preference to
      storing it.
    - What is stored is stored whole, even if the kernel that stores it reads only a part.
    - A node that `stays_with_matmul` waits for its matmul, unless it can be repeated.

    The trap is that `inline` or `onto_matmul` may return None, and for only one of several users.

    >>> fuse(Node("map", "float32", 1), [], is_output=True) is None
    True
    """
    raise NotImplementedError("fuse")


def schedule(nodes: Sequence[Node], outputs: Collection[Node]) -> list[Kernel]:
    """Return kernels that compute the outputs, in the order in which to run them.

    `nodes` are all live, with sources before their users. Inputs need no kernel, and any other node
    gets its own only if `fuse` declines it. The trap is that a kernel's `sources` change as it
    grows. A step can have thousands of nodes, so the time must not go as their square.

    >>> from module3_fast.given.graph import Layout, Read, input_number
    >>> row, same = Layout((4,), (1,)), input_number(0, "float32")
    >>> x = Node("input", "float32", 4)
    >>> y = Node("map", "float32", 4, row, same, (Read(x, row),))
    >>> z = Node("map", "float32", 4, row, same, (Read(y, row),))
    >>> [kernel.sources for kernel in schedule([x, y, z], {z})]
    [[<input 4>]]
    """
    raise NotImplementedError("schedule")
