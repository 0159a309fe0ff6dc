"""Graphs for the autodiff engine's suites.

A graph is a list with an entry for each node: the numbers of the earlier nodes that are its inputs,
or None for a constant. The last node is the root, so [[], [0, 0], [0, 1]] is x + x * x.
"""

import itertools
from collections.abc import Iterator

from hypothesis import strategies as st

Graph = list[list[int | None]]

DEEP = 100_000


@st.composite
def graphs(draw: st.DrawFn) -> Graph:
    # Each input is drawn as a distance back, so that most nodes are behind the root.
    distances = draw(st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=3), max_size=8))
    later = [[max(n - d, 0) if d else None for d in row] for n, row in enumerate(distances, 1)]
    return [[], *later]


def small_graphs() -> Iterator[Graph]:
    """Yield every graph of up to four nodes with up to two inputs each, the smallest first."""
    choices = [
        [list(row) for size in range(3) for row in itertools.product(range(n), repeat=size)]
        for n in range(4)
    ]
    for count in range(1, 5):
        yield from map(list, itertools.product(*choices[:count]))


def paths_to(graph: Graph) -> list[int]:
    """Return the number of paths from the root to each node."""
    paths = [0] * (len(graph) - 1) + [1]
    for n in reversed(range(len(graph))):
        for source in graph[n]:
            if source is not None:
                paths[source] += paths[n]
    return paths
