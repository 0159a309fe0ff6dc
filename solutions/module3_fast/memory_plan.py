"""Give every stored node an address, with as little memory and as few copies as can be.

In the graph nothing is ever changed: an updated weight is a new node. Yet it must end up in the old
weight's memory, its *home*. To store it straight there makes the update truly in place, and is
wrong if anything still needs the old values. Then it goes to scratch memory, and is copied home.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from module2_tensors.layout import contiguous
from module3_fast.given.fused import Kernel, Store, kernel_for
from module3_fast.given.graph import Node, Read, copy_of
from module3_fast.lifetimes import Arena, last_uses


class Output(NamedTuple):
    """A node, and an address at which it must end up. It may have several.

    If it was made by changing a part of an input, then that input's address is among them.
    """

    node: Node
    home: int


def may_overwrite(kernel: Kernel, store: Store, old: Node) -> bool:
    """Return whether the last kernel to need `old` may make one of its stores over that node.

    The kernel goes through its indices in any order, and at each it loads before it stores. So a
    map may store over what it loads only by that very layout. Nothing else may store over what it
    loads, and a matmul's factors are loaded again and again. Values that the root starts from, its
    `previous`, are for the root alone to store over.
    """
    # SOLUTION
    if kernel.root.previous is old and store.node is not kernel.root:
        return False
    loads = [read.layout for read in kernel.loads if read.node is old]
    if not loads:
        return True
    is_a_factor = kernel.matmul is not None and old in kernel.matmul.sources
    is_in_step = all(layout == store.layout for layout in loads)
    return store.node.kind == "map" and is_in_step and not is_a_factor


class Planner:
    """Give it all its kernels to `place`, in order, in one call or several.

    `address` then has the address of each node. Those from `scratch` on are the arena's.
    """

    def __init__(
        self, kernels: Sequence[Kernel], inputs: dict[Node, int], outputs: Sequence[Output],
        scratch: int,
    ) -> None:  # fmt: skip
        self.outputs, self.homes = outputs, dict(outputs)
        self.address = dict(inputs)
        self.tenant = {address: node for node, address in inputs.items()}  # Who was put there last.
        self.arena, self.last_use = Arena(scratch), last_uses(kernels, self.homes)
        self.now = 0  # The number of the kernel that is being placed.

    def copy(self, node: Node, place: int) -> Kernel:
        """Return a kernel that copies all of a node to some place. This is done for you."""
        whole = contiguous((node.size,))
        twin = copy_of(Read(node, whole), whole, node.size)
        self.address[twin] = place
        return kernel_for(twin)

    def scratch_for(self, kernel: Kernel, store: Store) -> int:
        """Return scratch memory for a store. This is done for you.

        It is that of a source like it, if that dies here and you say that it may be
        overwritten. Otherwise it comes from the arena.
        """
        node = store.node
        for old in [] if node.previous else kernel.sources:
            place, is_dying = self.address[old], self.last_use[old] == self.now
            is_spare = is_dying and place >= self.arena.start and self.tenant[place] is old
            is_alike = (old.size, old.dtype) == (node.size, node.dtype)
            if is_spare and is_alike and may_overwrite(kernel, store, old):
                return place
        return self.arena.take(node.size * node.itemsize)

    def place_for_free(
        self, kernel: Kernel, store: Store, may_change: Collection[int]
    ) -> int | None:
        """Return the address at which a store needs no new memory and no copy, if it may go there.

        For a node with a `previous` that is where those values lie, and for any other its home.
        It may go there if the place is scratch or is in `may_change`, and no value is lost that
        this kernel or a later one needs.
        """
        # SOLUTION
        node = store.node
        place = self.address[node.previous] if node.previous else self.homes.get(node)
        if place is None or (place < self.arena.start and place not in may_change):
            return None
        old = node.previous or self.tenant.get(place)
        if old is None or self.last_use.get(old, -1) < self.now:
            return place
        is_the_last_user = self.last_use[old] == self.now
        return place if is_the_last_user and may_overwrite(kernel, store, old) else None

    def place(self, kernels: Sequence[Kernel], may_change: Collection[int]) -> list[Kernel]:
        """Give these kernels' stores their addresses, and return the kernels with any copies.

        A store with no `place_for_free` gets `scratch_for` it. That must hold any `previous` values
        before the kernel runs. Scratch is given back as soon as the last kernel to need it has run.
        At the end, each home in `may_change` must hold its output, which some kernel has stored by
        then, and no other home may have changed. Keep `tenant` and `now` up to date. The trap is
        that a node can take over the memory of one that is dying.
        """
        # SOLUTION
        work: list[Kernel] = []
        for kernel in kernels:
            for store in kernel.stores:
                node = store.node
                place = self.place_for_free(kernel, store, may_change)
                if place is None:
                    place = self.scratch_for(kernel, store)
                    if node.previous:
                        work.append(self.copy(node.previous, place))
                self.address[node], self.tenant[place] = place, node
            work.append(kernel)
            for source in kernel.sources:
                place = self.address[source]
                if self.last_use[source] == self.now and self.tenant[place] is source:
                    self.arena.give_back(place)
            self.now += 1
        for node, home in self.outputs:
            if home in may_change and self.address[node] != home:
                work.append(self.copy(node, home))
        return work
