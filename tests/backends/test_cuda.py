"""The conformance suite on the CUDA back end: under the checker, and on a GPU if there is one."""

import pytest

from bowdrill.kernelcheck.backend import CheckedCudaBackend
from bowdrill.testing.conformance import Conformance
from module3_kernels.given.cuda_backend import CudaBackend
from module3_kernels.given.gpu_memory import GpuError


class TestCheckedCuda(Conformance):
    large = False

    @pytest.fixture(scope="class")
    def backend(self):
        return CheckedCudaBackend()


class TestRealCuda(Conformance):
    @pytest.fixture(scope="class")
    def backend(self):
        try:
            return CudaBackend()
        except GpuError as error:
            pytest.skip(str(error))
