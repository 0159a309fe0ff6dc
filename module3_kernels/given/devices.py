"""Give each device the fastest back end that this tree's tasks allow."""

import os

from module2_tensors.given.backend import Backend
from module2_tensors.given.devices import register
from module2_tensors.given.python_backend import PythonBackend
from module3_kernels.given.progress import is_written


def has_cpu_kernels() -> bool:
    from module3_kernels.given.numba_backend import map_kernel, reduce_kernel, streaming_matmul
    from module3_kernels.merge_axes import merge_axes

    return is_written(merge_axes, map_kernel, reduce_kernel, streaming_matmul)


def has_packed_matmul() -> bool:
    from module3_kernels.packed_matmul import multiply_block, multiply_tile, pack_panel

    return is_written(pack_panel, multiply_tile, multiply_block)


def cpu_backend() -> Backend:
    """Return the CPU's back end. BOWDRILL_BACKEND=python keeps it to plain Python."""
    choice = os.environ.get("BOWDRILL_BACKEND", "")
    if choice not in ("", "python"):
        raise ValueError(f"BOWDRILL_BACKEND is {choice!r}: set it to python, or leave it unset")
    if choice == "python" or not has_cpu_kernels():
        return PythonBackend()
    from module3_kernels.given.numba_backend import NumbaBackend

    return NumbaBackend(packed=has_packed_matmul())


def cuda_backend() -> Backend:
    from module3_kernels.given.cuda_backend import CudaBackend

    return CudaBackend()


def hip_backend() -> Backend:
    from module3_kernels.given import gpu_memory, gpu_runtime, hip_driver

    return gpu_runtime.OneNodeBackend(gpu_memory.Pool(hip_driver.HipDriver()))


def install() -> None:
    register("cpu", cpu_backend)
    register("cuda", cuda_backend)
    register("hip", hip_backend)
