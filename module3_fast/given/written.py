"""Tells which of module 3's tasks are written, so that each is used as soon as it can be."""

from functools import cache
from importlib.util import find_spec
from typing import Any

from module0_operators.given.stubs import stubs_in

# The functions that each task asks for. Whatever else its file holds is its author's own affair.
ASKED_FOR = {
    "merge_axes": {"merge_axes"},
    "cpu_map": {"map_kernel.kernel"},
    "cpu_reduce": {"reduce_kernel.kernel"},
    "cpu_matmul": {"naive_matmul", "streaming_matmul"},
    "register_tile": {"pack_panel", "multiply_tile"},
    "packed_matmul": {"multiply_block"},
    "few_rows": {"dot_products", "weighted_rows"},
    "online_softmax": {"streamed_average", "absorb"},
    "tiled_attention": {"add_product", "attend"},
    "attention_gradients": {"query_gradient", "key_and_value_gradients"},
    "cuda_tiles": {"tiled_kernel.kernel"},
    "cuda_registers": {"register_kernel.kernel"},
    "lazy_graph": {"LazyGraph.write", "LazyGraph.map", "LazyGraph.reduce"},
    "fold_views": {"index_at", "fold"},
    "simplify": {"live_nodes", "share_common"},
    "reach_through": {"split_axis", "split_at", "reach_through"},
    "fusion_costs": {"bytes_moved", "reads_once", "is_cheap"},
    "inlining": {"only_read", "with_layouts", "inline"},
    "epilogues": {"onto_matmul", "stays_with_matmul"},
    "storage_order": {
        *("stored_in_order", "past_the_copy", "skip_copies"),
        *("in_source_order", "framed_in_order"),
    },
    "product_order": {"with_axes_grouped", "stored_row_by_row", "with_columns_adjacent"},
    "lifetimes": {"last_uses", "Arena.take", "Arena.give_back"},
    "memory_plan": {"may_overwrite", "Planner.place_for_free", "Planner.place"},
    "lowering": {"operand", "lower"},
    "loop_order": {"can_share", "with_unit_axis", "arranged"},
    "traces": {"parts_used", "trace_of", "nodes_of"},
    "replay": {"sort_slots", "windows_for", "sharing", "Fresh.storage"},
    "wide_sums": {"would_drift", "wide_totals", "rounded_back"},
    "pipeline": {"optimised", "partition", "plan"},
    "split_sums": {"choose_split", "in_two_stages"},
    "window_sums": {"in_slices", "with_source_innermost"},
    "schedule": {"fuse", "schedule"},
    "render_numba": {"inside_loops", "render"},
    "jit": {"run_step"},
    "render_c": {"unravel", "statements", "render"},
    "shared_folds": {"choose_sharing", "render_shared"},
    "warp_patches": {"offsets", "transactions", "proposals"},
    "render_matmul": {"position", "fetch", "stash", "multiply", "main_loop", "finish"},
    "tensor_cores": {"multiply_on_tensor_cores"},
}


@cache
def is_written(*tasks: str) -> bool:
    """Return whether these files of module 3 have all that is asked of them. None is run."""
    for task in tasks:
        spec: Any = find_spec(f"module3_fast.{task}")
        if spec is None:
            return False
        if ASKED_FOR[task] & stubs_in(spec.loader.get_source(spec.name), spec.origin).keys():
            return False
    return True
