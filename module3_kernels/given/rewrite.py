"""Rewrites that leave every value the same, but store it in a better order.

A node may write in whatever order suits it, so long as a copy follows that restores the order that
was asked for. Readers then fold that copy into their own layouts, and it vanishes. That is how a
convolution's result comes to be kept channels-last, without anything above the seam knowing.
"""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from module2_tensors.given.geometry import dense_in_order, overlaps_itself
from module2_tensors.layout import Layout
from module2_tensors.views import permute
from module3_kernels.given.folding import reach_through, split_axis
from module3_kernels.given.graph import Node, Read, input_number
from module3_kernels.given.loops import SHORT
from module3_kernels.given.tables import Product
from module3_kernels.simplify import with_sources

LONG_FOLD = 256  # A reduction this long is worth doing in two stages.
OFTEN = 4  # A matrix that so many products share is worth transposing, once for them all.


def _layouts(node: Node) -> tuple[Layout, ...]:
    return node.write, *(read.layout for read in node.reads)


def _with_layouts(node: Node, layouts: Sequence[Layout]) -> Node:
    reads = zip(node.reads, layouts[1:], strict=True)
    return replace(node, write=layouts[0], reads=tuple(Read(read.node, at) for read, at in reads))


def _is_copy(node: Node) -> bool:
    return node.is_elementwise and node.formula is input_number(0, node.dtype)


def _skip_copies(node: Node, outputs: Collection[Node]) -> Node:
    """Return the node reading past any copy. An output has to be made anyway, so it is read."""
    for n in range(node.kind == "gather", len(node.reads)):
        while _is_copy(copy := node.reads[n].node) and copy not in outputs:
            found = reach_through(_layouts(node), n + 1, copy.write, _layouts(copy)[1:2])
            if found is None:
                break
            node = _with_layouts(node, found[0])
            direct = Read(copy.reads[0].node, found[1][0])
            node = replace(node, reads=(*node.reads[:n], direct, *node.reads[n + 1 :]))
    return node


def _kept(write: Layout, layout: Layout) -> Layout:
    """Return a layout with size 1 on the axes that `write` folds."""
    shape = tuple(size if stride else 1 for size, stride in zip(write.shape, write.strides))
    return layout._replace(shape=shape)


def _dense(write: Layout, order: Sequence[int]) -> Layout:
    """Return a write that folds the same axes, and stores the others densely in this order."""
    shape, strides, _ = dense_in_order(_kept(write, write).shape, order)
    return Layout(write.shape, tuple(s * (n > 1) for n, s in zip(shape, strides, strict=True)))


def _stored_in_order(node: Node, order: Sequence[int]) -> Node:
    """Return a copy, to where the node was asked to write, of the node writing in this order."""
    write = _dense(node.write, order)
    size = _kept(node.write, write).size
    read = Read(replace(node, write=write, size=size, previous=None), _kept(node.write, write))
    asked, formula = _kept(node.write, node.write), input_number(0, node.dtype)
    return Node("map", node.dtype, node.size, asked, formula, (read,), node.previous)


def _by_stride(layout: Layout, axes: Sequence[int]) -> list[int]:
    return sorted(
        (axis for axis in axes if layout.shape[axis] > 1), key=lambda a: -layout.strides[a]
    )


def _with_columns_adjacent(node: Node) -> Node:
    """Let a matmul read its right factor from a copy that is quick to pack."""
    batch, _, inner, columns = Product(*_layouts(node)).axes()
    factor, layout = node.reads[1]
    if not columns or layout.strides[columns[-1]] == 1:
        return node
    order = batch + inner + columns
    stored = _dense(layout, order + [a for a in range(len(layout.shape)) if a not in order])
    write, read = _kept(layout, stored), Read(factor, _kept(layout, layout))
    copy = Node("map", node.dtype, write.size, write, input_number(0, node.dtype), (read,))
    return replace(node, reads=(node.reads[0], Read(copy, stored)))


def _orient(node: Node) -> Node:
    """Let a matmul go the cheaper way round, and store batch by batch and row by row."""
    product = Product(*_layouts(node))
    if product.flipped().cost() < product.cost():
        node, product = replace(node, reads=node.reads[::-1]), product.flipped()
    guides = product.out, product.out, product.left, product.out
    *others, columns = map(_by_stride, guides, product.axes())
    columns.sort(key=lambda axis: node.write.shape[axis] >= SHORT)
    order = tuple(itertools.chain(*others, columns))
    node = _with_layouts(node, [permute(layout, order) for layout in _layouts(node)])
    return _stored_in_order(node, range(len(order)))


def _follow_source_onto(fill: Node, node: Node) -> Node:
    """Let windows that are added onto a constant have the same axis innermost as their source."""
    along = _by_stride(node.reads[0].layout, range(len(node.write.shape)))[-1]
    axes = range(len(fill.write.shape))
    order = sorted(axes, key=lambda axis: fill.write.strides[axis] == node.write.strides[along])
    stored = dense_in_order(fill.write.shape, order)
    found = reach_through(_layouts(node), 0, fill.write, (stored,))
    if found is None or any(read.node.size > 1 for read in fill.reads):
        return node
    read = Read(_with_layouts(node, [*found[1], *found[0][1:]]), stored)
    return Node("map", node.dtype, node.size, fill.write, input_number(0, node.dtype), (read,))


def _follow_sources(node: Node) -> Node:
    """Let a map or a reduction store in the order in which a full-sized source is stored."""
    kept = [axis for axis, stride in enumerate(node.write.strides) if stride]
    for _, layout in node.reads:
        order = _by_stride(layout, kept)
        if not overlaps_itself(layout) and order != _by_stride(node.write, kept):
            return _stored_in_order(
                node, order + [a for a in range(len(layout.shape)) if a not in order]
            )
    return node


def _in_two_stages(node: Node, threads: int) -> Node:
    """Split a long reduction with too few results to share out, so each thread can take a part."""
    write, source = _layouts(node)[:2]
    axes = _by_stride(source, range(len(write.shape)))
    folded = [axis for axis in axes if not write.strides[axis]]
    length = math.prod(write.shape[axis] for axis in folded)
    shared = math.prod(write.shape[axis] for axis in axes[:-1] if write.strides[axis])
    if length < LONG_FOLD or shared >= threads or write.size < 1 << 14:
        return node
    axis, most = folded[0], min(threads // shared, length // 32)
    parts = max(count for count in range(1, max(most, 1) + 1) if write.shape[axis] % count == 0)
    if parts == 1:
        return node
    asked, *reads = split_axis(_layouts(node), axis, write.shape[axis] // parts)
    apart = asked._replace(strides=(*asked.strides[:axis], 1, *asked.strides[axis + 1 :]))
    others = sorted(set(range(len(asked.shape))) - {axis}, key=lambda a: -asked.strides[a])
    partial = _dense(apart, [axis, *others])
    first = _with_layouts(
        replace(node, size=_kept(apart, apart).size, previous=None), [partial, *reads]
    )
    read = Read(first, _kept(apart, partial))
    return replace(
        node, write=_kept(apart, asked), formula=input_number(0, node.dtype), reads=(read,)
    )


def rewrite(nodes: Sequence[Node], outputs: Collection[Node], threads: int) -> dict[Node, Node]:
    """Return the node to stand for each. A reduction is cut into at most `threads` parts."""
    new: dict[Node, Node] = {}
    new_outputs: set[Node] = set()
    uses = Counter(node.reads[1] for node in nodes if node.kind == "matmul")
    for old in nodes:
        node = old if old.kind == "input" else _skip_copies(with_sources(old, new), new_outputs)
        if node.kind == "matmul":
            node = _orient(_with_columns_adjacent(node) if uses[old.reads[1]] >= OFTEN else node)
        elif node.kind == "reduce" and not node.start and node.reads and node.previous:
            node = (
                _follow_source_onto(node.previous, node) if node.previous.is_elementwise else node
            )
        elif node.start and (split := _in_two_stages(node, threads)) is not node:
            node = split
        elif (node.start or node.is_elementwise) and not _is_copy(node) and old not in outputs:
            node = _follow_sources(node)
        new[old] = node
        if old in outputs:
            new_outputs.add(node)
    return new
