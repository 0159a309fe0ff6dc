"""The steps that a machine can take: a nest, or the call of an opaque kernel."""

from collections.abc import Sequence
from typing import NamedTuple

from module2_tensors.given.opaque import Opaque
from module3_fast.given.fused import Kernel
from module3_fast.given.graph import Node
from module3_fast.given.nest import Nest, Operand
from module3_fast.lowering import lower


class Invocation(NamedTuple):
    """What an opaque node's formula holds. The kernel is given the node's write, then its reads."""

    kernel: Opaque
    settings: tuple[object, ...]
    serial: int  # So that no two calls look the same, and are shared.


class OpaqueCall(NamedTuple):
    """An invocation with its memory chosen. It stands among the nests of a program."""

    kernel: Opaque
    operands: tuple[Operand, ...]
    settings: tuple[object, ...]

    def __str__(self) -> str:
        return f"opaque {self.kernel.name}"


Step = Nest | OpaqueCall


def steps_for(kernels: Sequence[Kernel], address: dict[Node, int]) -> list[Step]:
    steps = (_step_for(kernel, address) for kernel in kernels)
    return [step for step in steps if step is not None]


def _step_for(kernel: Kernel, address: dict[Node, int]) -> Step | None:
    """Return a kernel's step, or None if all that it does is to claim memory for an opaque call."""
    if kernel.root.kind != "opaque":
        return lower(kernel, address)
    store = kernel.stores[0]
    invocation = store.formula.value
    if not isinstance(invocation, Invocation):
        return None
    operands = []
    for node, layout in (store.node, store.layout), *kernel.reads:
        start = address[node] + layout.offset * node.itemsize
        operands.append(Operand(start, node.dtype, layout._replace(offset=0)))
    return OpaqueCall(invocation.kernel, tuple(operands), invocation.settings)
