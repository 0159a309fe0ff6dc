"""Give each device the fastest back end that this tree's tasks allow, and `jit` if it has that."""

import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from module0_operators.given.rebind import names_in
from module2_tensors.given.backend import Backend
from module2_tensors.given.devices import devices_in_use, register
from module2_tensors.given.python_backend import PythonBackend

CPU_KERNELS = "merge_axes", "cpu_map", "cpu_reduce", "cpu_matmul"
PACKED_MATMUL = "register_tile", "packed_matmul"
COMPILER = "lazy_graph", "fold_views", "simplify", "schedule", "render_numba", "jit"


@cache
def is_written(*tasks: str) -> bool:
    """Return whether no stub is left in any of these files of module 3."""
    modules: list[Any] = [import_module(f"module3_kernels.{task}") for task in tasks]
    codes = [module.__loader__.get_code(module.__name__) for module in modules]
    return not any("NotImplementedError" in names_in(code) for code in codes)


def has_compiler() -> bool:
    """Return whether all that `jit` needs, on the devices in use, is written."""
    for_gpus = [] if devices_in_use() == ["cpu"] else ["render_c"]
    return is_written(*CPU_KERNELS, *PACKED_MATMUL, *COMPILER, *for_gpus)


def _is_plain() -> bool:
    """BOWDRILL_BACKEND=python keeps everything in plain Python, where it can be debugged."""
    if (choice := os.environ.get("BOWDRILL_BACKEND", "")) not in ("", "python"):
        raise ValueError(f"BOWDRILL_BACKEND is {choice!r}: set it to python, or leave it unset")
    return choice == "python"


def jit(step: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a step. With BOWDRILL_BACKEND=python it stays as it is."""
    return step if _is_plain() else import_module("module3_kernels.jit").jit(step)


def cpu_backend() -> Backend:
    if _is_plain() or not is_written(*CPU_KERNELS):
        return PythonBackend()
    from module3_kernels.given.numba_backend import NumbaBackend

    return NumbaBackend(packed=is_written(*PACKED_MATMUL))


def cuda_backend() -> Backend:
    return import_module("module3_kernels.given.cuda_backend").CudaBackend()


def hip_backend() -> Backend:
    from module3_kernels.given import gpu_memory, gpu_runtime, hip_driver

    return gpu_runtime.OneNodeBackend(gpu_memory.Pool(hip_driver.HipDriver()))


def install() -> None:
    """Register the devices. A GPU's code is imported only when a tensor is first put there."""
    register("cpu", cpu_backend)
    register("cuda", cuda_backend)
    register("hip", hip_backend)
