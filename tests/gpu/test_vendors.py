"""NVIDIA's and AMD's own compilers, bindings and headers. None of this needs a GPU."""

import ctypes.util
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import bowdrill as torch
from bowdrill import paths
from bowdrill.benchmarks.agreement import train
from bowdrill.benchmarks.plans import STEPS, kernels_of
from bowdrill.testing.conformance import _function, _integer_function
from bowdrill.testing.tiles import Case
from module0_operators.given.dtypes import DType
from module2_tensors.given import compute
from module3_fast.given.compiler import gpu_products
from module3_fast.given.cuda import compiler as cuda_compiler
from module3_fast.given.drivers import hip as hip_driver
from module3_fast.given.drivers.cuda import compile_cuda
from module3_fast.given.drivers.memory import GpuError

HERE = Path(__file__).parent
COMPILERS = {
    "sm_75": lambda source: compile_cuda(source, (7, 5)),
    "sm_90": lambda source: compile_cuda(source, (9, 0)),
    "gfx90a": lambda source: hip_driver.compile_hip(source, "gfx90a:sramecc+:xnack-"),
    "gfx1030": lambda source: hip_driver.compile_hip(source, "gfx1030"),  # 32 to a warp, not 64.
}


@pytest.fixture
def target(request, require):
    if request.param.startswith("sm"):
        require(cuda_compiler.is_installed(), 'the extra "cuda"')
    else:
        require(ctypes.util.find_library("amdhip64"), "AMD's libamdhip64")
    return request.param


@pytest.fixture
def unbuilt(host, sources, monkeypatch):
    """The sources of the kernels that are asked for, none of which is built or run."""
    monkeypatch.setattr(
        "module3_fast.given.compiler.gpu_runtime._kernel", lambda _, s: sources.append(s)
    )
    monkeypatch.setattr(host.pool.driver, "launch", lambda *launch: None)
    monkeypatch.setattr(host, "verify", lambda buffer, check: None)
    return sources


def as_one_program(sources):
    """Most of a compiler's time goes on starting up."""
    named = [s.replace("\nkernel(", f"\nkernel{n}(") for n, s in enumerate(sorted(set(sources)))]
    return "\n".join(f"namespace k{n} {{\n{s}}}" for n, s in enumerate(named))


def expect_compile(target, sources):
    image = COMPILERS[target](as_one_program(sources))
    assert image.startswith(b"\x7fELF")
    assert len(set(re.findall(rb"kernel\d+(?=\0)", image))) == len(set(sources))


@pytest.mark.parametrize("target", ["sm_90", "gfx90a"], indirect=True)
def test_the_demo_s_kernels_compile(target, unbuilt):
    train("demo", 50, "hip", torch.jit, steps=3)
    assert sum("EACH = " in source for source in set(unbuilt)) >= 6
    expect_compile(target, unbuilt)


@pytest.mark.parametrize("target", ["sm_75", "gfx1030"], indirect=True)
def test_every_function_atomic_and_tiling_compiles(target, unbuilt, monkeypatch):
    index = torch.tensor([0, 1], device="hip")
    compute.map(_integer_function, index, index, index)
    for dtype in DType:
        x = torch.tensor([1, 1], dtype=dtype, device="hip")
        compute.scatter_add(x, compute.gather(x, index, 0), index, 0)
        x.amax(), x.long(), x.bool()
        if dtype.is_floating_point:
            compute.map(_function, index, x, x)
    monkeypatch.setattr(gpu_products, "BUSY", 1)
    for dtype, size in (DType.float32, 99), (DType.float64, 40):
        square = torch.ones(size, size, dtype=dtype, device="hip")
        square @ square
    assert sum("EACH = 8" in source for source in unbuilt) == 1
    expect_compile(target, unbuilt)


def every_source():
    return sorted({kernel.source for name in STEPS for kernel in kernels_of(name)})


def spills(target, sources):
    """Return the bytes that each kernel spills, from the assembler's own report."""
    from cuda.core import Program, ProgramOptions

    options, log = ProgramOptions(arch=target, fma=False, ptxas_options="-v"), io.StringIO()
    Program(as_one_program(sources), "c++", options).compile("cubin", logs=log)
    return [int(n) for n in re.findall(r"(\d+) bytes spill stores", log.getvalue())]


@pytest.mark.parametrize("target", ["sm_75", "sm_90"], indirect=True)
def test_no_kernel_of_the_six_steps_spills_a_register(target):
    sources = every_source()
    assert spills(target, sources) == [0] * len(sources)


@pytest.mark.parametrize("target", ["gfx90a"], indirect=True)
def test_the_six_steps_compile_for_amd(target):
    expect_compile(target, every_source())


@pytest.mark.parametrize("target", ["sm_75", "sm_90"], indirect=True)
def test_the_kernels_for_tensor_cores_compile_and_spill_nothing(target):
    capability = int(target[3]), int(target[4])
    cases = [
        Case((size, 32, size), each, transposed, dtype, on_tensor_cores=True)
        for dtype in gpu_products.for_tensor_cores(capability, allows_tf32=True)
        for size, each, transposed in [(8, 8, ""), (8, 8, "left right"), (5, 8, ""), (5, 2, "")]
    ]
    sources = [gpu_products.render(case.tiling, capability).source for case in cases]
    assert len(sources) == (4 if target == "sm_75" else 12)
    for source in sources:  # Their macros differ, so they cannot share a program.
        assert spills(target, [source]) == [0]


@pytest.mark.parametrize("target", ["sm_90", "gfx90a"], indirect=True)
def test_a_multiply_is_never_fused_with_an_add(target):
    def build(value):
        source = f'extern "C" __global__ void kernel(float *p) {{ p[0] = {value}; }}'
        return COMPILERS[target](source)

    # With fusing allowed, these two give the very same bytes.
    assert build("p[1] * p[2] + p[3]") != build("fmaf(p[1], p[2], p[3])")


@pytest.mark.parametrize("target", ["sm_90", "gfx90a"], indirect=True)
def test_a_mistake_in_the_source_is_shown(target):
    with pytest.raises(Exception, match="undeclared_name"):
        COMPILERS[target]('extern "C" __global__ void kernel(float *p) { *p = undeclared_name; }')


@pytest.mark.parametrize(
    ("target", "name", "printed"),
    [
        ("sm_90", "libcuda.so.1", "0 launches, 1 replays\n(8, 8)\n"),
        ("gfx90a", "libamdhip64.so", "2 launches, 0 replays\ngfx90a:sramecc+:xnack-\n"),
    ],
    indirect=["target"],
    ids=["cuda", "hip"],
)
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_a_step_trains_through_the_driver_on_a_stub_library(target, name, printed, tmp_path):
    stub = tmp_path / name
    options = ["-shared", "-fPIC", *["-DCUDA"] * (target == "sm_90")]
    subprocess.run(["cc", *options, "-o", stub, HERE / "stub_driver.c", "-ldl"], check=True)
    variables = {
        "LD_LIBRARY_PATH": tmp_path,
        "BOWDRILL_CACHE": tmp_path,
        "PYTHONPATH": paths.PROJECT,
    }
    variables |= {"BOWDRILL_TREE": "reference"}
    command = [sys.executable, HERE / "through_stub.py", stub]
    assert subprocess.check_output(command, env=os.environ | variables, text=True) == printed


@pytest.mark.parametrize("target", ["gfx90a"], indirect=True)
@pytest.mark.skipif(Path("/dev/kfd").exists(), reason="there is an AMD GPU")
def test_amd_s_real_runtime_with_no_gpu_is_a_clear_error(target):
    with pytest.raises(GpuError, match="found no AMD GPU.*ROCm"):
        hip_driver.HipDriver()


def test_with_no_hip_library_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setattr(hip_driver, "find_library", lambda name: None)
    monkeypatch.setattr("module2_tensors.given.devices._backends", {})
    with pytest.raises(GpuError, match="install AMD's ROCm"):
        torch.tensor([1.0]).to("hip")
