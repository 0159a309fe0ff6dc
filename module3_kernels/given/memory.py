"""Give every stored node an address, using memory again as soon as its last reader has run."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from module0_operators.given.expression import substitute
from module2_tensors.layout import Layout, contiguous
from module3_kernels.given.graph import Node, input_number
from module3_kernels.given.kernel import Kernel
from module3_kernels.given.nest import Lookup, Nest, Operand


def _bytes(node: Node) -> int:
    return node.size * np.dtype(node.dtype).itemsize


def _operand(node: Node, address: int, layout: Layout) -> Operand:
    strides = tuple(stride * (size > 1) for size, stride in zip(*layout[:2], strict=True))
    address += layout.offset * np.dtype(node.dtype).itemsize
    return Operand(address, node.dtype, Layout(layout.shape, strides))


def _copy(node: Node, origin: int, target: int) -> Nest:
    operands = [_operand(node, address, contiguous((node.size,))) for address in (origin, target)]
    return Nest(tuple(operands), ((1, input_number(0, node.dtype)),))


def _nest(kernel: Kernel, address: dict[Node, int]) -> Nest:
    """What is updated in place becomes one operand, so no two operands of a nest ever meet."""
    loaded = [_operand(node, address.get(node, 0), layout) for node, layout in kernel.reads]
    stored = [_operand(node, address[node], layout) for node, layout, _ in kernel.stores]
    root, factors = kernel.root, kernel.matmul.reads if kernel.matmul else ()
    if factors:
        loaded[0] = loaded[0]._replace(address=0)
    looks_up = root.kind in ("gather", "scatter")
    operands = loaded + stored if looks_up else list(dict.fromkeys(loaded + stored))
    inputs = [input_number(operands.index(operand), operand.dtype) for operand in loaded]
    stores = tuple(
        (2 if looks_up else operands.index(operand), substitute(store.formula, inputs))
        for operand, store in zip(stored, kernel.stores, strict=True)
    )
    lookup = Lookup(0 if root.kind == "gather" else 2, 1, root.stride) if looks_up else None
    pair = tuple(_operand(node, address[node], layout) for node, layout in factors)
    return Nest(tuple(operands), stores, root.combine, root.start, lookup, pair)


def plan_memory(
    kernels: Sequence[Kernel],
    inputs: dict[Node, int],
    outputs: Sequence[tuple[Node, int]],
    allocate: Callable[[int], int],
) -> list[Nest]:
    """Return the kernels as nests. Inputs and outputs have addresses; `allocate(bytes)` gives more.

    An output is written straight to its place if nothing needs the old values any longer, which
    makes an optimiser's update truly in place. Otherwise it is copied there at the end.
    """
    last_use: dict[Node, float] = {s: n for n, kernel in enumerate(kernels) for s in kernel.sources}
    last_use |= {node: math.inf for node, _ in outputs}
    address, homes = dict(inputs), dict(outputs)
    tenant = {place: node for node, place in inputs.items()}
    capacity: dict[int, int] = {}
    free: list[int] = []
    nests = []

    def scratch(size: int) -> int:
        fitting = [place for place in reversed(free) if size <= capacity[place] <= 2 * size]
        if not fitting:
            place = allocate(size)
            capacity[place] = size
            return place
        place = min(fitting, key=capacity.__getitem__)  # The latest is likeliest to be cached.
        free.remove(place)
        return place

    def may_replace(old: Node | None, n: int, node: Node, layout: Layout) -> bool:
        """Return whether kernel n may store a node where `old` is, even while it reads that."""
        if old not in last_use or last_use[old] != n:
            return old not in last_use or last_use[old] < n
        kernel = kernels[n]
        reads = [read.layout for read in kernel.loads if read.node is old]
        is_factor = kernel.matmul and old in kernel.matmul.sources
        in_step = node.kind == "map" and not is_factor and all(at == layout for at in reads)
        return (in_step or not reads) and (node is kernel.root or kernel.root.previous is not old)

    for n, kernel in enumerate(kernels):
        for node, layout, _ in kernel.stores:
            home = None if node.previous else homes.get(node)
            if node.previous and may_replace(node.previous, n, node, layout):
                place = address[node.previous]
            elif home and may_replace(tenant.get(home), n, node, layout):
                place = home
            else:
                place = scratch(_bytes(node))
                if node.previous:
                    nests.append(_copy(node, address[node.previous], place))
            address[node], tenant[place] = place, node
        nests.append(_nest(kernel, address))
        for node in dict.fromkeys(kernel.sources):
            if last_use[node] == n and address[node] in capacity and tenant[address[node]] is node:
                free.append(address[node])
    away = [(node, home) for node, home in outputs if address[node] != home]
    return nests + [_copy(node, address[node], home) for node, home in away]
