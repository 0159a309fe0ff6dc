"""Give each device the fastest back end that this tree's tasks allow, and `jit` if it has that."""

import os
from collections.abc import Callable
from importlib import import_module
from typing import Any

from module2_tensors.given.backend import Backend
from module2_tensors.given.devices import devices_in_use, register
from module2_tensors.given.python_backend import PythonBackend
from module3_fast.given.written import is_written

CPU_KERNELS = "merge_axes", "cpu_map", "cpu_reduce", "cpu_matmul"
PACKED_MATMUL = "register_tile", "packed_matmul"
TILED_ATTENTION = "register_tile", "online_softmax", "tiled_attention", "attention_gradients"
COMPILER = (
    *("lazy_graph", "fold_views", "reach_through", "simplify"),
    *("fusion_costs", "inlining", "epilogues", "schedule", "storage_order", "product_order"),
    *("wide_sums", "lifetimes", "memory_plan", "lowering", "loop_order", "render_numba"),
    *("traces", "pipeline", "replay", "jit"),
)


def has_compiler() -> bool:
    """Return whether all that `jit` needs, on the devices in use, is written."""
    for_gpus = [] if devices_in_use() == ["cpu"] else ["render_c", "render_matmul"]
    return is_written(*CPU_KERNELS, *PACKED_MATMUL, *COMPILER, *for_gpus)


def _is_plain() -> bool:
    """BOWDRILL_BACKEND=python keeps everything in plain Python, where it can be debugged."""
    if (choice := os.environ.get("BOWDRILL_BACKEND", "")) not in ("", "python"):
        raise ValueError(f"BOWDRILL_BACKEND is {choice!r}: set it to python, or leave it unset")
    return choice == "python"


def is_compiled() -> bool:
    return not _is_plain() and os.environ.get("NUMBA_DISABLE_JIT", "0") == "0"


def has_tiled_attention() -> bool:
    """The kernels are called by their addresses, which plain Python cannot do."""
    return is_compiled() and is_written(*TILED_ATTENTION)


def jit(step: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a step. With BOWDRILL_BACKEND=python it stays as it is."""
    if _is_plain():
        return step
    run_step = import_module("module3_fast.jit").run_step
    return import_module("module3_fast.given.replay.jitting").wrap(step, run_step)


def cpu_backend() -> Backend:
    if _is_plain() or not is_written(*CPU_KERNELS):
        return PythonBackend()
    from module3_fast.given.numba_backend import NumbaBackend

    return NumbaBackend(packed=is_written(*PACKED_MATMUL))


def cuda_backend() -> Backend:
    return import_module("module3_fast.given.cuda.backend").CudaBackend()


def hip_backend() -> Backend:
    from module3_fast.given.compiler import gpu_runtime
    from module3_fast.given.drivers import hip as hip_driver
    from module3_fast.given.drivers import memory as gpu_memory

    return gpu_runtime.OneNodeBackend(gpu_memory.Pool(hip_driver.HipDriver()))


def install() -> None:
    """Register the devices. A GPU's code is imported only when a tensor is first put there."""
    register("cpu", cpu_backend)
    register("cuda", cuda_backend)
    register("hip", hip_backend)
