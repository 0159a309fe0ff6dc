"""Chooses, for each node, which of your rewrites to apply. All leave every value the same."""

from collections import Counter
from dataclasses import replace

from module0_operators.given.dtypes import DType
from module0_operators.given.expression import constant
from module0_operators.given.tracing import trace
from module2_tensors.given.backend import identity
from module3_fast import product_order, storage_order, wide_sums, window_sums
from module3_fast.given.compiler import sums
from module3_fast.given.compiler.runtime import Costs
from module3_fast.given.graph import Node, input_number, sum_of_two
from module3_fast.given.loops import Product
from module3_fast.given.orders import frame_of, order_of
from module3_fast.given.written import is_written
from module3_fast.simplify import live_nodes, with_sources


def rewrite(outputs: list[Node], costs: Costs) -> dict[Node, Node]:
    """Return the node that is to stand for each node on the way to some outputs."""
    nodes, wanted = live_nodes(outputs), set(outputs)
    as_right_factor = Counter(node.reads[1] for node in nodes if node.kind == "matmul")
    new: dict[Node, Node] = {}
    new_outputs: set[Node] = set()
    for old in nodes:
        if old.kind == "input":
            new[old] = old
        elif old.kind == "opaque":
            new[old] = with_sources(old, new)
        else:
            node = storage_order.skip_copies(with_sources(old, new), new_outputs)
            if node.kind == "matmul":
                node = _on_halves(node, costs, new_outputs)
                new[old] = _better_product(node, as_right_factor[old.reads[1]], costs)
            else:
                new[old] = _better(node, old in wanted, costs)
        if old in wanted:
            new_outputs.add(new[old])
    return new


def _widens(node: Node, halves: frozenset[DType]) -> DType | None:
    """Return the dtype of which a node is just a float32 copy, if that is one of these."""
    if not node.is_elementwise or len(node.reads) != 1:
        return None
    half = node.reads[0].node.dtype
    is_a_copy = half in halves and node.formula is trace(identity, (half,), DType.float32)
    return half if is_a_copy else None


def _on_halves(node: Node, costs: Costs, outputs: set[Node]) -> Node:
    """Let a matmul of widened halves read the halves, if the machine can multiply those."""
    left, right = (_widens(read.node, costs.narrow_factors) for read in node.reads)
    if left is None or left is not right:
        return node
    halfway = storage_order.past_the_copy(node, 0)
    direct = halfway and storage_order.past_the_copy(halfway, 1)
    return storage_order.skip_copies(direct, outputs) if direct else node


def _better_product(node: Node, uses_of_right_factor: int, costs: Costs) -> Node:
    if uses_of_right_factor >= costs.uses_worth_a_transpose:
        node = product_order.with_columns_adjacent(node)
    if costs.is_quicker_flipped(Product(*node.layouts)):  # As if most of a tile would be padding.
        node = replace(node, reads=node.reads[::-1])
    node = product_order.with_axes_grouped(node)
    return sums.shared_out(node, costs) or product_order.stored_row_by_row(node)


def _better(node: Node, is_output: bool, costs: Costs) -> Node:
    """Apply the first rewrite that fits a node other than a matmul."""
    if wide_sums.would_drift(node) and (costs.widens_long_sums or not node.start):
        totals = wide_sums.wide_totals(node)
        totals = totals if costs.widens_long_sums else _as_narrow_as(node, totals)
        return wide_sums.rounded_back(node, sums.shared_out(totals, costs) or totals)
    adds_windows = node.kind == "reduce" and not node.start and node.reads and node.previous
    if adds_windows and is_written("window_sums"):
        size = _slice_size(node.reads[0].node, costs)
        return window_sums.with_source_innermost(node, size) or window_sums.in_slices(node, size)
    if node.start and (in_parts := sums.shared_out(node, costs)):
        return in_parts
    if (node.start or node.is_elementwise) and not storage_order.is_copy(node) and not is_output:
        return storage_order.in_source_order(node)
    return _padding_in_source_order(node) if costs.reorders_padding and not is_output else node


def _padding_in_source_order(node: Node) -> Node:
    """Keep an image channels-last while it is padded."""
    border = node.previous
    if node.kind != "map" or len(node.reads) != 1 or not border or not border.is_elementwise:
        return node
    source, frame = node.reads[0].layout, frame_of(node.write, node.size)
    order = order_of(source)
    is_plain = not any(any(layout.strides) for layout in border.read_layouts)
    is_permuted = order != order_of(node.write) and sorted(order) == sorted(order_of(node.write))
    if frame and is_plain and is_permuted:
        return storage_order.framed_in_order(node, frame, order)
    return node


def _as_narrow_as(node: Node, totals: Node) -> Node:
    """Return a sum's own totals, from 0, but in its own dtype."""
    dtype, term = node.dtype, node.formula or input_number(0, node.dtype)
    combine, start = sum_of_two(dtype), constant(0, dtype)
    return replace(totals, dtype=dtype, formula=term, combine=combine, start=start)


def _slice_size(source: Node, costs: Costs) -> int:
    """Each slice of a product packs the right factor again, so it should be the larger."""
    packed = source.reads[1].node.size if source.kind == "matmul" else 0
    return max(costs.slice_size, 2 * packed)
