"""The conformance suite on generated GPU code: run on the CPU, and on a GPU if there is one."""

import pytest

from bowdrill.hostgpu.backend import HostBackend
from bowdrill.testing.conformance import Conformance
from module3_kernels.given import cuda_driver, devices
from module3_kernels.given.gpu_memory import GpuError, Pool
from module3_kernels.given.gpu_runtime import OneNodeBackend


@pytest.fixture(scope="class")
def backend(request):
    try:
        return request.cls.make()
    except GpuError as error:
        pytest.skip(str(error))


class TestOnHost(Conformance):
    make = HostBackend


class TestRealHip(Conformance):
    make = devices.hip_backend


class TestRealCuda(Conformance):
    @staticmethod
    def make():
        return OneNodeBackend(Pool(cuda_driver.driver()))
