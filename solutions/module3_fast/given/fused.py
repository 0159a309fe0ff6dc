"""A kernel: several nodes worked out in one pass over memory."""

from dataclasses import dataclass
from typing import NamedTuple

from module0_operators.given.expression import Expr, steps
from module2_tensors.layout import Layout
from module3_fast.given.graph import Node, Read, input_number
from module3_fast.given.loops import Product, restricted

MOST_OPERANDS = 16  # With more, a kernel runs out of registers.
MOST_STEPS = 250  # With more, it is slow to compile.


class Store(NamedTuple):
    node: Node
    layout: Layout
    formula: Expr


@dataclass(frozen=True)
class Kernel:
    """At each index of one shape: load every read, work out the formulas, and make every store.

    Input n of the formulas is `reads[n]`. The last store is the `root`, the only one that may be
    other than a map. With a `matmul`, read 0 is its result, which never goes through memory.
    """

    reads: tuple[Read, ...]
    stores: tuple[Store, ...]
    matmul: Node | None = None

    @property
    def root(self) -> Node:
        return self.stores[-1].node

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stores[-1].layout.shape

    @property
    def layouts(self) -> tuple[Layout, ...]:
        return (*(read.layout for read in self.reads), *(store.layout for store in self.stores))

    @property
    def loads(self) -> tuple[Read, ...]:
        """What it really takes from memory."""
        return (*self.matmul.reads, *self.reads[1:]) if self.matmul else self.reads

    @property
    def sources(self) -> list[Node]:
        """The nodes that must be in memory before it runs."""
        previous = self.root.previous
        return [read.node for read in self.loads] + ([previous] if previous else [])


def kernel_for(node: Node) -> Kernel:
    """Return the kernel that computes just this node."""
    if node.formula is None:
        store = Store(node, node.write, input_number(0, node.dtype))
        return Kernel((Read(node, node.write),), (store,), node)
    return Kernel(node.reads, (Store(node, node.write, node.formula),))


def is_small_enough(kernel: Kernel) -> bool:
    work = steps(store.formula for store in kernel.stores)
    return len(work) <= MOST_STEPS and len(kernel.layouts) <= MOST_OPERANDS


def is_blockwise(kernel: Kernel) -> bool:
    """Return whether a block of the kernel's matmul is a plain matrix in each of its operands."""
    if kernel.matmul is None:
        return True
    if any(read.node is kernel.matmul for read in kernel.reads[1:]):
        return False  # That read may want another block.
    axes = Product(*kernel.matmul.layouts).axes()
    down, across = restricted(kernel.layouts, axes.rows), restricted(kernel.layouts, axes.columns)
    return len(down[0].shape) <= 1 and len(across[0].shape) <= 1
