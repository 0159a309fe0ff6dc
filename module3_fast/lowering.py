"""From a kernel, which names nodes, to a nest, which names only memory.

Nodes that were different may now be one place: an updated weight lies where the old one did. The
renderers promise their compilers that no two operands overlap, which lets those use vectors. So
what is both loaded and stored must become one operand. Read `given/nest.py` first.
"""

from module0_operators.given.expression import substitute
from module2_tensors.layout import Layout
from module3_fast.given.fused import Kernel
from module3_fast.given.graph import Node, input_number
from module3_fast.given.nest import Lookup, Nest, Operand


def operand(node: Node, layout: Layout, address: int) -> Operand:
    """Return the operand for a layout over a node, whose buffer begins at `address`.

    Addresses count bytes. The layout's offset goes into the address. Any two layouts of one shape
    that meet the same positions in the same order must give equal operands.

    >>> operand(Node("input", "float32", 9), Layout((1, 3), (7, 2), 1), 1000)
    Operand(address=1004, dtype='float32', layout=Layout(shape=(1, 3), strides=(0, 2), offset=0))
    """
    raise NotImplementedError("operand")


def lower(kernel: Kernel, address: dict[Node, int]) -> Nest:
    """Return the nest that does a kernel's work, given each stored node's address.

    Its operands are the kernel's reads and then its stores, with each that equals an earlier one
    left out. Its `combine` and `start` are the root's.

    With a `matmul`, the nest's `factors` are that node's two reads. Operand 0 is then the product,
    which has no memory: give it the address 0.

    A "gather" or a "scatter" keeps all three of its operands, and has a `Lookup` with the root's
    `stride`. Read 1 is the index. It moves a gather's read 0, and a scatter's store.
    """
    raise NotImplementedError("lower")
