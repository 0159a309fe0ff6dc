"""Which thread touches which cell, and at what cost, as the kernel checker sees it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bowdrill.pictures.canvas import Picture, blank
from bowdrill.pictures.cells import grids


def threads(title: str, run: Callable[[Any], object], **arrays: np.ndarray) -> Picture:
    """Call `run(launch)`, and draw who wrote each cell of the named arrays, or else first read it.

    A cell shows "block:thread", each counted along x first, in the colour of its block; or of its
    thread, if there is only one block. Pass a flat buffer reshaped, to see it as a table.
    """
    from bowdrill.kernelcheck import Checker

    checker, extents = Checker(compile=False), []

    def launch(kernel: Any, grid: Any, block: Any, *arguments: Any) -> None:
        before = len(checker._history)
        checker.launch(kernel, grid, block, *arguments)
        extents.extend([(grid, block)] * (len(checker._history) - before))

    run(launch)
    tables, groups = {}, {}
    for name, array in arrays.items():
        readers: dict[int, tuple[int, int]] = {}
        writers: dict[int, tuple[int, int]] = {}
        for (_, memory), (grid, block) in zip(checker._history, extents):
            if np.shares_memory(memory.data, array):
                start = (memory.data.ctypes.data - array.ctypes.data) // array.itemsize
                for log, found in (
                    (memory.reads, readers),
                    (memory.updates | memory.writes, writers),
                ):
                    for at, event in log.items():
                        thread = event.thread
                        found[start + at] = _count(thread.block, grid), _count(thread.place, block)
        touched = writers or readers
        several = any(block for block, _ in touched.values())
        cells: list[Any] = [touched.get(at) for at in range(array.size)]
        texts = [
            ":".join(map(str, cell if several else cell[1:])) if cell else "" for cell in cells
        ]
        who = "block:thread" if several else "thread"
        caption = f"{name}: {who} that {'writes' if writers else 'reads'}"
        tables[caption] = np.reshape(texts, array.shape)
        colours = [(cell[0] if several else cell[1]) if cell else -1 for cell in cells]
        groups[caption] = np.reshape(colours, array.shape)
    wide = sum(array.shape[-1] for array in arrays.values()) > 14 or len(tables) > 2
    return grids(title, tables, groups=groups, stacked=wide)


def warps(title: str, run: Callable[[Any], object]) -> Picture:
    """Call `run(launch)`, and draw what each line of its kernels would cost a GPU."""
    from bowdrill.kernelcheck import Checker

    checker = Checker(compile=False, hardware=True)
    run(checker.launch)
    return costs_by_line(title, checker.lines, ("conflicts", "divergences", "shuffles"))


def costs_by_line(title: str, found: dict[Any, Any], others: Sequence[str]) -> Picture:
    """Draw the transactions of each of a checker's `lines`, and some other costs beside them."""
    lines, names = sorted(found.items()), ("transactions", *others)
    picture, panels = blank(title, 1, len(names), height=1.5 + 0.4 * len(lines), sharey=True)
    places = range(len(lines))
    for axes, cost in zip(panels, names):
        counts = [getattr(costs, cost) for _, costs in lines]
        axes.bar_label(axes.barh(places, counts), padding=2, fontsize=8)
        axes.set(xticks=[], xlim=(0, 1.5 * max([1, *counts])))
        axes.set_title(cost, fontsize=9)
    fewest = [costs.fewest_transactions for _, costs in lines]
    panels[0].barh(places, fewest, height=0.3, label="the fewest that could do")
    # Only numbers: on the site, the lines' text would be the reference's solution.
    panels[0].set_yticks(places, [f"line {line.number}" for line, _ in lines])
    panels[0].invert_yaxis()
    picture.legend(fontsize=8, loc="outside lower center", frameon=False)
    return picture


def _count(point: tuple[int, int, int], extent: Any) -> int:
    width, height = np.append(extent, 1)[:2].tolist()
    return point[0] + width * (point[1] + height * point[2])
