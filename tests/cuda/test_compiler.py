"""Real compilation. It needs the `cuda` extra, but no GPU."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba import cuda

from bowdrill import paths
from bowdrill.kernelcheck import KernelFault, launch
from bowdrill.kernelcheck.backend import HostDriver
from bowdrill.testing.conformance import _choose, _function, _integer_function, _seven
from bowdrill.testing.kernels import plus
from module0_operators import arithmetic
from module0_operators.given.dtypes import DType
from module2_tensors.given import randomness
from module2_tensors.given.backend import identity
from module2_tensors.given.creation import tensor, zeros
from module2_tensors.given.devices import use_backend
from module2_tensors.given.view import View
from module2_tensors.layout import contiguous
from module3_fast.cuda_attention import causal_attention
from module3_fast.cuda_double_buffer import buffered_matmul
from module3_fast.cuda_softmax import softmax_rows
from module3_fast.cuda_transpose import transpose
from module3_fast.cuda_warp_reduce import fold_runs
from module3_fast.given.cuda import compiler as cuda_compiler
from module3_fast.given.cuda.backend import CudaBackend
from module3_fast.given.cuda.launcher import flatten
from module3_fast.given.drivers.memory import Pool

needs_compiler = pytest.mark.skipif(
    not cuda_compiler.is_installed(), reason="the extra `cuda` is not installed"
)
BOOL, INT, SINGLE, DOUBLE = DType.bool, DType.int64, DType.float32, DType.float64


def run_python(script, **variables):
    path = os.pathsep.join(map(str, (paths.REFERENCE, paths.PROJECT)))
    environment = {**os.environ, "PYTHONPATH": path, "BOWDRILL_TREE": "reference", **variables}
    return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)


def launches(work, matmul=None):
    """Return the kernels and arguments that some work launches. None of them runs."""
    found = []

    def record(kernel, grid, block, *arguments):
        found.append((kernel, arguments))

    backend = CudaBackend(matmul, Pool(HostDriver()), record)

    def view(dtype, *shape):
        return View(backend.allocate(int(np.prod(shape)), dtype), contiguous(shape))

    with use_backend(backend):
        work(backend, view)
    return found


def mapping(operator, out, *inputs, add=False):
    return lambda b, view: b.map(operator, view(out, 4), [view(x, 4) for x in inputs], add)


def folding(operator, dtype, out, source):
    return lambda b, view: b.reduce(operator, 0, view(dtype, *out), view(dtype, *source))


def product(dtype):
    return lambda b, view: b.matmul(*(view(dtype, 2, 2) for _ in range(3)), 0)


def lookups(dtype):
    def work(backend, view):
        for primitive in backend.gather, backend.scatter_add:
            primitive(view(dtype, 2, 2), view(dtype, 2, 2), view(INT, 2, 2), 1)

    return work


# Every kernel, for the oldest GPU and a recent one.
KERNELS = {
    "map": (mapping(arithmetic.add, SINGLE, SINGLE, SINGLE), None),
    "atomic map": (mapping(identity, SINGLE, SINGLE, add=True), None),
    "block and axis reduce": (folding(arithmetic.add, SINGLE, (1,), (10**5,)), None),
    "naive": (product(SINGLE), "naive"),
    "tiled": (product(SINGLE), "tiled"),
    "registers": (product(SINGLE), "registers"),
    "gather and scatter-add": (lookups(SINGLE), None),
    "scalar": (lambda backend, view: backend.scalar(0.5, SINGLE), None),
}
# Every function of an operator, and the other dtypes.
VARIANTS = {
    "functions in float32": (mapping(_function, SINGLE, INT, SINGLE, SINGLE), None),
    "functions in float64": (mapping(_function, DOUBLE, INT, DOUBLE, DOUBLE), None),
    "integers": (mapping(_integer_function, INT, INT, INT, INT), None),
    "mixed inputs": (mapping(_choose, BOOL, SINGLE, BOOL, SINGLE, INT), None),
    "no inputs": (mapping(_seven, DOUBLE, add=True), None),
    "random": (lambda backend, view: randomness.normal((2, 3), device="cuda"), None),
    "any": (folding(arithmetic.maximum, BOOL, (3, 1, 3), (3, 2, 3)), None),
    "boolean scatter-add": (lookups(BOOL), None),
    "indexing": (lambda b, view: zeros(3, 2, device="cuda")[tensor([1]).cuda()], None),
    "integer tiles": (product(INT), "tiled"),
    "float64 registers": (product(DOUBLE), "registers"),
}
CASES = [(name, cc) for name in KERNELS for cc in ((7, 5), (9, 0))]
CASES += [(name, (7, 5)) for name in VARIANTS]


@needs_compiler
@pytest.mark.parametrize(("name", "capability"), CASES, ids=str)
def test_a_kernel_compiles_and_takes_the_parameters_that_a_launch_passes(name, capability):
    found = launches(*(KERNELS | VARIANTS)[name])
    assert found
    for kernel, arguments in found:
        ptx = cuda_compiler.to_ptx(kernel, arguments, capability)
        assert ".target sm_{}{}".format(*capability) in ptx
        assert cuda_compiler.to_cubin(ptx, capability).startswith(b"\x7fELF")

        (declaration,) = re.findall(r"\.entry [^(]*\(([^)]*)\)", ptx)
        parameters = []
        flatten(arguments, parameters)
        bits = [int(n) for n in re.findall(r"\.param \.[a-z](\d+)", declaration)]
        assert bits == [8 * ctypes.sizeof(parameter) for parameter in parameters]
        if name in KERNELS:
            assert ".f64" not in ptx, "float32 work has been widened"
            assert ".local" not in ptx, "a local array is in memory, and not in registers"


@needs_compiler
@pytest.mark.parametrize("capability", [(7, 5), (9, 0)], ids=str)
def test_the_kernels_for_warps_compile_and_stay_in_float32(capability):
    compiled, (out, x) = [], np.zeros((2, 256), "float32")

    def compile_only(kernel, grid, block, *arguments):
        compiled.append(cuda_compiler.to_ptx(kernel, arguments, capability))

    transpose(compile_only, out, x, 16, 16)
    fold_runs(compile_only, plus, 0, out, x)
    softmax_rows(compile_only, out, x, 16)
    buffered_matmul(compile_only, *np.zeros((3, 32, 32), "float32"))
    causal_attention(compile_only, *np.zeros((4, 32, 16), "float32"))
    assert ["shfl.sync" in ptx for ptx in compiled] == [False, True, True, False, False]
    assert re.search(r"ld\.global[.\w]*\.v4\.[fb]32", compiled[3]), "its loads are not wide"
    for ptx in compiled:
        assert cuda_compiler.to_cubin(ptx, capability).startswith(b"\x7fELF")
        assert ".f64" not in ptx


@needs_compiler
def test_the_checker_catches_python_that_a_gpu_would_refuse():
    @cuda.jit
    def kernel(out):
        tile = cuda.shared.array(cuda.blockDim.x, np.float32)
        tile[0] = out[0]

    line = kernel.py_func.__code__.co_firstlineno + 2
    for _ in range(2):
        with pytest.raises(KernelFault, match=rf"a GPU would refuse test_compiler.py:{line}"):
            launch(kernel, 1, 1, np.zeros(1))


@needs_compiler
def test_compiled_code_comes_from_the_disk_the_second_time(tmp_path, monkeypatch):
    monkeypatch.setenv("BOWDRILL_CACHE", str(tmp_path))
    ((kernel, arguments),) = launches(*KERNELS["map"])
    cubin, name = cuda_compiler.compile_kernel(kernel, arguments, (7, 5))
    assert name.encode() + b"\0" in cubin
    monkeypatch.delattr(cuda_compiler, "to_ptx")
    assert cuda_compiler.compile_kernel(kernel, arguments, (7, 5)) == (cubin, name)


def test_a_subclass_of_tuple_is_typed_as_a_tuple():
    class Size(tuple):
        pass

    assert cuda_compiler.signature(Size((2, 3))) == cuda_compiler.signature((2, 3))


def test_a_fingerprint_changes_with_anything_that_a_kernel_uses():
    def make(step, helper_module):
        inner = cuda.jit(device=True)(lambda x: x + step)
        return cuda_compiler.fingerprint(cuda.jit(lambda x: inner(x) * helper_module.SCALE))

    helpers = type(sys)("helpers")
    helpers.SCALE = 2
    before = make(1, helpers)
    assert make(1, helpers) == before != make(2, helpers)
    helpers.SCALE = 3
    assert make(1, helpers) != before


def test_fingerprints_are_the_same_in_another_process():
    script = f"""
import runpy
tests = runpy.run_path({__file__!r})
for case in tests["KERNELS"].values():
    print([tests["cuda_compiler"].fingerprint(kernel) for kernel, _ in tests["launches"](*case)])
"""
    here = [[cuda_compiler.fingerprint(k) for k, _ in launches(*case)] for case in KERNELS.values()]
    assert run_python(script).splitlines() == list(map(str, here))


THROUGH_THE_BINDINGS = """
import numpy as np, pytest
from module0_operators.given.dtypes import DType
from module3_fast.given.cuda import backend as cuda_backend
from module3_fast.given.drivers import cuda as cuda_driver
from module3_fast.given.drivers import memory as gpu_memory

backend, card = cuda_backend.CudaBackend(), cuda_driver.driver()
array = backend.download(backend.upload(np.arange(3)))
with pytest.raises(gpu_memory.OutOfMemoryError):
    backend.allocate(2**20, DType.float32)
print(card.name, card.capability, array, backend.download(backend.scalar(1.5, DType.float32)))
"""


@needs_compiler
@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and cc")
def test_nvidia_s_bindings_accept_every_call_that_the_driver_makes(tmp_path):
    stub = Path(__file__).with_name("stub_driver.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", tmp_path / "libcuda.so.1", stub], check=True)
    printed = run_python(THROUGH_THE_BINDINGS, LD_LIBRARY_PATH=str(tmp_path))
    assert printed == "Stub (8, 6) [0 1 2] [1.5]\n"
