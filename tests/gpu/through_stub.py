"""Train through a real driver class, on the stub library that is first on LD_LIBRARY_PATH."""

import ctypes
import gc
import re
import sys
from pathlib import Path

import pytest

import bowdrill as torch
from bowdrill.benchmarks.agreement import expect_same_run, train
from bowdrill.hostgpu.backend import on_host
from bowdrill.hostgpu.compiler import compile_for_host
from module2_tensors.given.devices import use_backend
from module2_tensors.given.python_backend import PythonBackend
from module3_fast.given import cache
from module3_fast.given.compiler.gpu_runtime import OneNodeBackend
from module3_fast.given.drivers import cuda as cuda_driver
from module3_fast.given.drivers import hip as hip_driver
from module3_fast.given.drivers.memory import GpuError, OutOfMemoryError, Pool

stub = Path(sys.argv[1])
is_cuda, hip_driver.find_library = "cuda" in stub.name, lambda name: str(stub)
driver = cuda_driver.driver() if is_cuda else hip_driver.HipDriver()


def compile_for_stub(source):
    path = stub.with_name(cache.digest(source))
    path.write_bytes(compile_for_host(source))
    (parameters,) = re.findall(r"kernel\((.*)\)", source)
    return f"{parameters.count(',') + 1} {parameters.count('*')} {path}\0".encode()


def counter(name):
    return ctypes.c_int.in_dll(ctypes.CDLL(str(stub)), name).value


driver.compile = compile_for_stub
with on_host(OneNodeBackend(Pool(driver))), use_backend(PythonBackend()):
    wanted = train("tiny-mlp", 2, "cpu", lambda step: step)
    expect_same_run(train("tiny-mlp", 2, "hip", torch.jit), wanted)

    step, x = torch.jit(lambda x: (x * x).sum() * x), torch.ones(3, device="hip")
    for _ in range(3):
        step(x)
    before = counter("launches"), counter("replays")
    assert step(x).tolist() == [3, 3, 3]
    print(counter("launches") - before[0], "launches,", counter("replays") - before[1], "replays")
    del step
    gc.collect()
    assert counter("graphs") == 0, "graphs have leaked"

    with pytest.raises(OutOfMemoryError, match="no room"):
        torch.zeros(2**24, device="hip")
    kernel = driver.load(compile_for_stub("__global__ void kernel(int n) {}"), "kernel")
    with pytest.raises(GpuError, match="LaunchKernel"):
        driver.record([(kernel, [0] * 3, [1] * 3, [ctypes.c_int32()])])()  # An empty grid.
    assert (x + x).tolist() == [2, 2, 2], "the stream should still work"
    print(driver.target[0])
