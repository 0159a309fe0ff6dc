"""AMD's runtime and compiler, through ctypes. HIP's calls are CUDA's, under other names."""

import re
from collections.abc import Callable, Sequence
from ctypes import CDLL, byref, c_char_p, c_int, c_size_t, c_void_p, create_string_buffer
from ctypes.util import find_library
from typing import Any

from module3_fast.given.drivers.cuda import CudaDriver
from module3_fast.given.drivers.memory import GpuError, OutOfMemoryError

INSTALL = "install AMD's ROCm on Linux, and put its lib folder on LD_LIBRARY_PATH"
RENAMED = {"cuMemAlloc": "hipMalloc", "cuMemFree": "hipFree"}
MAKERS = "hipMalloc", "hipStreamCreateWithFlags", "hipModuleLoadData", "hipModuleGetFunction"


def library(name: str) -> CDLL:
    if not (path := find_library(name) or find_library("amdhip64")):  # Once it held hiprtc too.
        raise GpuError(f"device 'hip' needs the library {name}: {INSTALL}")
    return CDLL(path)


def compile_hip(source: str, architecture: str) -> bytes:
    """Return machine code for a kind of GPU, such as gfx90a. This needs no GPU."""
    rtc, program, size = library("hiprtc"), c_void_p(), c_size_t()
    options = f"--offload-arch={architecture}".encode(), b"-ffp-contract=off"
    rtc.hiprtcCreateProgram(byref(program), source.encode(), b"kernel.hip", 0, None, None)
    status = rtc.hiprtcCompileProgram(program, 2, (c_char_p * 2)(*options))
    getter = "hiprtcGetProgramLog" if status else "hiprtcGetCode"
    rtc[getter + "Size"](program, byref(size))
    rtc[getter](program, result := create_string_buffer(size.value + 1))
    rtc.hiprtcDestroyProgram(byref(program))
    if status:
        raise GpuError(f"hiprtc failed with error {status}:\n{result.value.decode()}")
    return result.raw[:-1]


class HipDriver(CudaDriver):
    """The first GPU that HIP_VISIBLE_DEVICES allows, and one stream on it."""

    def __init__(self) -> None:
        self.hip, properties, version = library("amdhip64"), create_string_buffer(8192), c_int()
        if self.hip.hipInit(0) or self.hip.hipGetDeviceProperties(properties, 0):
            raise GpuError(f"found no AMD GPU with a working driver. If you have one, {INSTALL}")
        self.call("hipRuntimeGetVersion", byref(version))
        # Where the architecture's name lies among the properties differs between releases.
        self.architecture = re.findall(rb"gfx[\w:+-]+", properties.raw)[-1].decode()
        self.target, self.capability = (self.architecture, version.value), (0, 0)
        self.stream = self.call("hipStreamCreateWithFlags", 1)  # It waits for no other stream.

    def call(self, name: str, *arguments: Any) -> Any:
        name, result = RENAMED.get(name) or re.sub("^cu", "hip", name), c_void_p()
        words = [c_void_p(x) if isinstance(x, int) else x for x in arguments]
        if status := self.hip[name](*[byref(result)] * (name in MAKERS), *words):
            raise (OutOfMemoryError if status == 2 else GpuError)(f"{name} gave error {status}")
        return result.value

    def compile(self, source: str) -> bytes:
        return compile_hip(source, self.architecture)

    def launch(self, kernel: Any, grid: Any, block: Any, parameters: Sequence[Any]) -> None:
        packed = b"".join(map(bytes, parameters))  # The longest come first, so none is padded.
        marked: Any = 1, packed, 2, bytes(c_size_t(len(packed))), 3  # The data, its size, the end.
        extra = (c_char_p * 5)(*marked)
        self.call("hipModuleLaunchKernel", kernel, *grid, *block, 0, self.stream, None, extra)

    def record(self, launches: Sequence[Any]) -> Callable[[], None]:
        return lambda: self.launch_all(launches)
