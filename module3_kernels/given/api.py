"""`jit`, for callers that must also work before the compiler's tasks are done."""

import os
from collections.abc import Callable
from typing import Any

from module2_tensors.given.devices import devices_in_use
from module3_kernels.given.devices import has_cpu_kernels, has_packed_matmul
from module3_kernels.given.progress import is_written


def has_compiler() -> bool:
    """Return whether every function that `jit` needs, on the devices in use, is written."""
    from module3_kernels import fold_views, render_c, render_numba, schedule, simplify
    from module3_kernels.jit import run_step
    from module3_kernels.lazy_graph import LazyGraph

    functions: list[Callable[..., Any]] = [LazyGraph.write, LazyGraph.map, LazyGraph.reduce]
    functions += fold_views.index_at, fold_views.fold, simplify.live_nodes, simplify.share_common
    functions += schedule.fuse, schedule.schedule, render_numba.inside_loops, render_numba.render
    if devices_in_use() != ["cpu"]:
        functions += render_c.unravel, render_c.statements, render_c.render
    return has_cpu_kernels() and has_packed_matmul() and is_written(*functions, run_step)


def jit(step: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a step. With BOWDRILL_BACKEND=python it stays as it is, to be debugged."""
    from module3_kernels.jit import jit

    return step if os.environ.get("BOWDRILL_BACKEND") == "python" else jit(step)
